/* What the parts of a validator share, and the parts. Each writes held-out scores. */
#ifndef SF_VALIDATE_VALIDATOR_H
#define SF_VALIDATE_VALIDATOR_H

#include "solvers/smooth/hessian.h"
#include "solvers/smooth/kernel_form.h"
#include "validate/dropped_levels.h"
#include "validate/factor.h"

struct sf_validator {
    sf_held_out_request request;
    sf_effort effort;
    sf_arena memory;
    sf_units units;
    sf_level_drops drops;
    sf_held_out result;

    bool factored;    /* the Hessian is small enough; otherwise folds or probes */
    bool kernel_form; /* the work is done in the n x n form */
    double survey_cost;
    sf_kernel_form span;
    int64_t *beside;    /* the request's columns that follow the span's */
    sf_problem problem; /* the request's or the span's, at the lambda in hand */
    sf_passes passes;
    sf_point point; /* its optimum */
    double *slopes;
    double *losses;
    sf_hessian hessian;
    double condition;
    bool well_conditioned; /* it is at hand, and well enough conditioned */
    double *forms;         /* z' H^-1 z; one output */
    double *fold_starts;   /* each fold's last coefficients */
    sf_folds folds;
};

/* Beyond this, 1 - leverage has too few digits left, and the row is refitted. */
#define SF_LEVERAGE_LIMIT (1 - 1e-8)

/* reduced.c: poses the validator's problem in the n x n form. A sketch, in `span`, is for costs. */
void sf_sketch_kernel_form(sf_validator *validator);
steadfit_status sf_pose_kernel_form(sf_validator *validator);
/* The request's coefficients that give the same scores as these, which it spoils. */
steadfit_status sf_expand_kernel_form(const sf_validator *validator, double *reduced,
                                      double *coefficients);

/* steps.c: one Newton step for each row, from the factor. NaN where it cannot be trusted. With
 * `sampled`, large data has only some rows' leverages computed. */
steadfit_status sf_alo_rows(sf_validator *validator, bool sampled);
double sf_alo_rows_cost(const sf_problem *problem, bool sampled);
/* One row's step, given its form z' H^-1 z without the row in H. */
void sf_alo_row(sf_validator *validator, int64_t row, double held_out_form);

/* fall_steps.c: takes that step anew for the rows that make levels fall. */
steadfit_status sf_alo_dropping_rows(sf_validator *validator);
double sf_alo_dropping_cost(const sf_problem *problem, const sf_level_drops *drops);
/* One such row's, given its root and those of all levels that fall. */
void sf_alo_dropping_row(sf_validator *validator, int64_t row, const sf_root *own,
                         const sf_root *levels, double largest_form, double *room);
int64_t sf_alo_dropping_room(const sf_level_drops *drops);

/* unit_steps.c: the same for groups, and for several outputs. */
steadfit_status sf_alo_blocks(sf_validator *validator);
double sf_alo_blocks_cost(const sf_problem *problem, const sf_validator *validator);

/* probes.c: the step from leverages estimated at random, with no factor. */
steadfit_status sf_alo_hutchinson(sf_validator *validator);

/* risky.c: after a survey's steps, refits the units of high leverage where that matters. */
steadfit_status sf_refit_high_leverage(sf_validator *validator, double train_loss);
/* The least that it takes where some levels have few rows, and otherwise 0. */
double sf_refit_high_leverage_cost(const sf_validator *validator);

/* settle.c: after the steps, finishes the units that they leave in doubt, and names the method. */
steadfit_status sf_refine(sf_validator *validator);

/* finish.c: iterates single rows to their held-out optima, many at a time, until each score is
 * known within its `allowed` error and its class is settled. `errors` gets a bound on each
 * score's error, which is proven for logistic, and is infinite where iterating failed. */
typedef struct sf_chord_request {
    int64_t count;
    const int64_t *units;
    const double *allowed;
    double largest_form;
    double *errors;
} sf_chord_request;

steadfit_status sf_chord_iterate(sf_validator *validator, const sf_chord_request *finishing);
double sf_chord_row_cost(const sf_problem *problem);

/* refits.c: real refits. `scores` gets the listed units' rows, and `converged` may be cleared. */
typedef struct sf_refitting {
    int64_t count;
    const int64_t *units;
    double tolerance;
    double *scores;
    double *influences;   /* may be NULL */
    double *coefficients; /* may be NULL; a line for each unit */
    bool converged;
} sf_refitting;

steadfit_status sf_refit_units(const sf_validator *validator, sf_refitting *refitting);
double sf_refit_cost(const sf_validator *validator);
/* What platform/jobs.h is to be told of fits that would cost the exact solver so much. */
double sf_refit_job_cost(const sf_validator *validator, double exact_cost);
/* The tolerance at which a refit counts as exact. */
double sf_refit_tolerance(const sf_problem *problem);
/* One at which it still shows the effect of a single row. */
double sf_check_tolerance(const sf_validator *validator);

/* Fits the validator's problem on the job's run with these weights. With `may_fall`, it leaves out
 * the levels that they make fall. */
steadfit_status sf_fit_reweighted(const sf_validator *validator, const sf_run *run,
                                  const double *weights, bool may_fall, double tolerance,
                                  sf_solution *solution);

enum { SF_MOST_FOLDS = 10 };

/* folds.c: cross-validation. Only the first `used` folds are fitted. */
steadfit_status sf_k_fold(sf_validator *validator, int32_t folds, int32_t used, double tolerance,
                          double *train_loss);

/* Deals the folds, and gives each its start. */
steadfit_status sf_start_folds(sf_validator *validator, int32_t folds);

/* keep.c: for a checkpoint of a validator that has measured. */
void sf_serialise_measured(sf_state *state, void *context);

/* check.c: refits a sample of units, and records how far the estimate was from them. */
steadfit_status sf_check_sample(sf_validator *validator);

/* Refits that a thorough result may always spend, in processor cycles: a few seconds. */
#define SF_REFIT_BUDGET 2e10

/* Without a penalty a refit may have many minimisers, among them the fit that saw the rows. Under
 * one too weak to condition the Hessian, that fit would pass for the minimiser. */
static inline bool sf_starts_warm(const sf_validator *validator) {
    return (validator->problem.penalty.lambda > 0 || validator->problem.penalty.l1 > 0) &&
           (validator->well_conditioned || !validator->factored);
}

/* The column in the validator's problem of a level that falls. */
static inline int64_t sf_dropped_column(const sf_validator *validator, int64_t level) {
    return sf_level_column(&validator->request.sampling.levels, validator->drops.features[level]);
}

/* By its number in a list. False if another process has it. */
static inline bool sf_unit_drops_level(const sf_validator *validator, int64_t listed) {
    return sf_drops_level(&validator->drops, sf_unit_first_row(&validator->units, listed));
}

static inline bool sf_has_scalar_units(const sf_validator *validator) {
    return validator->problem.loss.outputs == 1 && validator->units.largest <= 1;
}

#endif
