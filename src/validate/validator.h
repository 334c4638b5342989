/* What the held-out estimators share.
 *
 * H is the Hessian of the objective at its optimum, z a row of the design, and q = z' H^-1 z the
 * row's "form". Its leverage is q times the curvature that leaves with it. Approximate
 * leave-one-out (ALO) takes one Newton step from the optimum towards the fit without a unit. */
#ifndef SF_VALIDATE_VALIDATOR_H
#define SF_VALIDATE_VALIDATOR_H

#include "solvers/smooth/inverse_hessian.h"
#include "solvers/smooth/kernel_form.h"
#include "validate/dropped_levels.h"

struct sf_validator {
    sf_held_out_request request;
    sf_arena memory;
    sf_units units;
    sf_level_drops drops;

    /* Decided once. */
    sf_dimensions shape; /* of `problem` */
    sf_kernel_form span;
    int64_t *beside; /* the request's columns that follow the kernel form's */
    int64_t beside_count;
    sf_effort effort;
    bool factored;     /* the Hessian is factored */
    bool kernel_form;  /* `problem` is the request's in the kernel form */
    bool shares_ridge; /* instead of a factor or that form, it has the request's `shared` */
    bool tiny;         /* it is factored, and full accuracy costs nothing worth saving */

    /* The penalty in hand, and the optimum there. */
    sf_problem problem;
    sf_passes passes;
    sf_point point;
    double *slopes;
    double *losses;
    sf_hessian hessian;
    double condition;
    double *forms;           /* q for each row; one output */
    const int64_t *far_rows; /* that no sample may miss; NULL until one is drawn */
    int64_t far_count;
    double *fold_starts; /* each fold's last coefficients */
    sf_folds folds;
    bool strongly_convex;  /* the quadratic penalty reaches every direction but a free intercept */
    bool has_optimum;      /* otherwise the point is only a start */
    bool well_conditioned; /* there is a factor, and leverages from it keep five digits */

    bool surveying; /* a search's last word on squared loss is thorough, whatever the effort */
    sf_held_out result;
    double train_loss; /* of the fit or fits behind the result */
};

/* ---- The estimators ---------------------------------------------------------------------- */

typedef enum sf_factor_use { SF_IGNORES_FACTOR, SF_MAY_USE_FACTOR, SF_NEEDS_FACTOR } sf_factor_use;

struct sf_estimator {
    const char *name;
    sf_factor_use factor; /* one that needs it is refused where the Hessian cannot be factored */
    bool takes_learner;   /* it can judge a gradient method */
    bool skips_rows;      /* some rows are meant to have no held-out score */

    /* What else it needs and the problem lacks, or NULL. The function may be NULL too. */
    const char *(*refusal)(const sf_validator *validator);

    /* Whether it is tried without being forced. NULL for never. */
    bool (*is_chosen)(const sf_validator *validator);

    /* Starts the result and fills in its scores. It may clear `done`, to leave the work to the
     * next in the table. */
    steadfit_status (*estimate)(sf_validator *validator, bool *done);
};

extern const sf_estimator sf_exact_refits, sf_refined_alo, sf_sampled_alo, sf_plain_alo,
    sf_hutchinson_alo, sf_k_fold;

/* Fails, naming the estimators that would work, if the request forces one that cannot.
 * `unfactorable` is what factoring the Hessian would need, or NULL if it can be done. */
steadfit_status sf_check_forced_estimator(const sf_validator *validator, const char *unfactorable);

/* Leaves every unit without scores. Rows of weight 0 get the optimum's own, if `scored`. */
void sf_start_result(sf_validator *validator, sf_held_out_method method, const char *how,
                     bool scored);

/* Whether some unit of some process has none. */
bool sf_lacks_scores(const sf_validator *validator);

/* For a checkpoint of a validator that has measured. */
void sf_serialise_measured(sf_state *state, void *context);

static inline bool sf_is_forced(const sf_validator *validator) {
    return validator->request.estimator != NULL;
}

/* Each unit has one score: a single row, with one output. */
static inline bool sf_has_scalar_units(const sf_validator *validator) {
    return validator->problem.loss.outputs == 1 && validator->units.largest <= 1;
}

/* Two classes: the score above which the row is predicted to be positive. */
static inline double sf_row_cut(const sf_validator *validator, int64_t row) {
    return validator->request.cut - sf_problem_offset(&validator->problem, row);
}

/* A refusal, for estimators that need that. */
const char *sf_needs_scalar_units(const sf_validator *validator);

/* ---- flattery.c -------------------------------------------------------------------------- */

/* Moves the result's scores away from their targets, by the request's flattery. */
steadfit_status sf_allow_for_flattery(sf_validator *validator);

/* ---- optimum.c --------------------------------------------------------------------------- */

/* Changes the penalty, and with it the factor. The point becomes a start. */
steadfit_status sf_optimum_repenalise(sf_validator *validator, double lambda);

/* Moves the point to the optimum, unless it is there, and factors the Hessian if the validator
 * does. `loosely` is less exact in both, as suits a survey. */
steadfit_status sf_optimum_find(sf_validator *validator, bool loosely);

/* After finding it, takes the coefficients to the last digits. */
void sf_optimum_polish(sf_validator *validator);

/* Takes the point's scores for the optimum's, and computes what follows from them. */
steadfit_status sf_optimum_accept(sf_validator *validator, bool loosely);

/* ---- kernel_form.c ----------------------------------------------------------------------- */

/* At most so many columns stay out of the kernel form, and follow it as they are. */
int64_t sf_count_beside_kernel(const sf_validator *validator);

steadfit_status sf_pose_kernel_form(sf_validator *validator);

/* The request's coefficients that give the same scores as these, which it spoils. */
steadfit_status sf_expand_kernel_form(const sf_validator *validator, double *reduced,
                                      double *coefficients);

/* ---- shared_ridge.c ---------------------------------------------------------------------- */

/* Sets `shares_ridge` if the problem suits. The first that does is decomposed. */
steadfit_status sf_join_shared_ridge(sf_validator *validator, bool is_wide);

/* At the penalty in hand: the optimum's scores, and the result. */
steadfit_status sf_shared_ridge_hold_out(sf_validator *validator);

/* ---- alo.c, alo_blocks.c, high_leverage.c ------------------------------------------------ */

/* Beyond this, 1 - leverage has too few digits left, and the row is refitted. */
#define SF_LEVERAGE_LIMIT (1 - 1e-8)

/* Starts the result, and takes every unit's Newton step from the optimum and its factor. Scores are
 * NaN where the step cannot be trusted. `sample` rows have their leverages computed, if it is
 * finite, which needs single rows. */
steadfit_status sf_alo(sf_validator *validator, double sample);

/* Its part for groups, and for several outputs. `wanted` is NULL for all units. Otherwise it has a
 * number for each row, and a unit at 0 is passed over unless it drops a level. */
steadfit_status sf_alo_blocks(sf_validator *validator, const double *wanted);

/* One row's step, given its form without the row in H. Several outputs all get that form. */
void sf_alo_row(sf_validator *validator, int64_t row, double held_out_form);

/* Every row's, from `forms`. */
void sf_alo_rows_from_forms(sf_validator *validator);

/* That of a row that drops levels, given its root and those of all levels that are dropped. */
void sf_alo_dropping_row(sf_validator *validator, int64_t row, const sf_root *own,
                         const sf_root *levels, double largest_form, double *room);
int64_t sf_alo_dropping_room(const sf_level_drops *drops);

/* After the steps, refits the units of high leverage where that matters. */
steadfit_status sf_refit_high_leverage(sf_validator *validator);

/* The column in the validator's problem of a level that is dropped. */
static inline int64_t sf_dropped_column(const sf_validator *validator, int64_t level) {
    return sf_level_column(&validator->request.sampling.levels, validator->drops.features[level]);
}

/* By its number in a list. False if another process has it. */
static inline bool sf_unit_drops_level(const sf_validator *validator, int64_t listed) {
    return sf_drops_level(&validator->drops, sf_unit_first_row(&validator->units, listed));
}

/* ---- refine.c, chord.c ------------------------------------------------------------------- */

/* Carries every unit from its Newton step to its optimum. Clears `done` if that is too much. */
steadfit_status sf_refine_all(sf_validator *validator, bool *done);

/* Iterates single rows towards their held-out optima, many at a time, until each score is known
 * within its `allowed` error and its class is decided. `errors` gets a bound on each score's error,
 * which is proven for a self-concordant loss, and is infinite where iterating failed. */
typedef struct sf_chord_request {
    int64_t count;
    const int64_t *units;
    const double *allowed;
    double largest_form;
    double *errors;
} sf_chord_request;

steadfit_status sf_chord_iterate(sf_validator *validator, const sf_chord_request *request);

/* ---- refits.c ---------------------------------------------------------------------------- */

/* Real refits. `scores` gets the listed units' rows, and `converged` may be cleared. */
typedef struct sf_refitting {
    int64_t count;
    const int64_t *units;
    double tolerance;
    double *scores;       /* may be NULL */
    double *influences;   /* may be NULL */
    double *coefficients; /* may be NULL; a line for each unit */
    bool converged;
} sf_refitting;

steadfit_status sf_refit_units(const sf_validator *validator, sf_refitting *refitting);

/* How many refits the policy allows for this purpose. */
double sf_affordable_refits(const sf_validator *validator, sf_budget budget);

/* The tolerance at which a refit counts as exact. */
double sf_refit_tolerance(const sf_problem *problem);

/* One at which it still shows the effect of a single row. */
double sf_check_tolerance(const sf_validator *validator);

/* The validator's problem with other weights, and when a solver is to stop on it. */
sf_refit sf_validator_refit(const sf_validator *validator, const sf_run *run, const double *weights,
                            bool drops_levels);
sf_stopping sf_validator_stopping(const sf_validator *validator, double tolerance);

/* Refits a sample of units, and records how far the estimate was from them. */
steadfit_status sf_check_sample(sf_validator *validator);

/* Where a column has no penalty a refit may have many minimisers, among them the fit that saw the
 * rows. Under one too weak to condition the Hessian, that fit would pass for the minimiser. */
static inline bool sf_starts_warm(const sf_validator *validator) {
    return (validator->strongly_convex || validator->problem.penalty.l1 > 0) &&
           (validator->well_conditioned || !validator->factored);
}

/* A penalty factor of 0, or a block that leaves a direction free. Without some unit the problem may
 * then have many optima, or none, and a refit cannot tell. */
static inline bool sf_is_partly_penalised(const sf_validator *validator) {
    const sf_penalty *penalty = &validator->problem.penalty;
    return penalty->lambda > 0 && penalty->l1 == 0 && !validator->strongly_convex;
}

/* ---- k_fold.c ---------------------------------------------------------------------------- */

/* Deals the folds, and gives each its start. */
steadfit_status sf_start_folds(sf_validator *validator, int32_t folds);

#endif
