/* What the model would have said of each row, had it not seen it.
 *
 * Dropping rows keeps the view of the data and n lambda fixed. A weighted row goes whole, a
 * counted row one copy at a time, and a group all at once. A level that is left with too few rows
 * goes with them (dropped_levels.h). */
#ifndef SF_VALIDATE_HELD_OUT_H
#define SF_VALIDATE_HELD_OUT_H

#include "resample/folds.h"
#include "validate/policy.h"

/* From the strongest claim to the weakest. */
typedef enum sf_held_out_method {
    SF_HELD_OUT_EXACT,
    SF_HELD_OUT_BRACKETED, /* every row's class is decided, and the loss lies in a proven range */
    SF_HELD_OUT_APPROXIMATE,
    SF_HELD_OUT_K_FOLD
} sf_held_out_method;

/* One way to hold rows out: an entry of the table in estimators.c. */
typedef struct sf_estimator sf_estimator;

/* An unknown name fails, with a list of those that there are. */
steadfit_status sf_estimator_find(const char *name, const sf_estimator **estimator,
                                  steadfit_error *error);

extern const sf_estimator sf_support_alo, sf_forward;

#define SF_FORWARD_HOW "each period predicted from those before it"

typedef struct sf_held_out_request {
    const sf_problem *problem;
    sf_sampling sampling;
    double cut;          /* two classes: the score above which the positive one is predicted */
    sf_learner *learner; /* NULL for the exact solver; any other is judged by folds */
    const void *learner_context;
    const sf_estimator *estimator; /* forced; NULL leaves the choice to policy.h */
    double flattery;               /* degrees of freedom that the problem took from the targets */
    const double
        *shifts; /* what real refits would add to the scores; NULL if there is no flattery either */
    struct sf_shared_ridge *shared; /* with the fits of other targets, or NULL */
} sf_held_out_request;

/* The arrays have an entry for each row, and NaN where there is nothing to say. */
typedef struct sf_held_out {
    sf_held_out_method method;
    const char *estimator; /* its name in the table */
    const char *how;       /* what it did, in a few words that are only for showing */
    double *scores;        /* rows x outputs. A row of weight 0 has the model's own. */
    double *losses;        /* NaN where `alone`, or where the row was in no fold */
    double *leverages;
    double *influences; /* what the summed objective of all rows rises by, fitted without it */
    const bool *alone;  /* its class would leave with it, so it has no held-out fit */

    double loss_low; /* if bracketed, of the mean loss */
    double loss_high;
    int64_t refitted; /* rows or groups that were iterated to the end or refitted */
    int32_t rescaled; /* rows refitted with scales that lack them (fit/rescaling.h) */
    int32_t folds;
    int32_t folds_fitted;    /* all of them, or a single split */
    int64_t checked;         /* rows or groups refitted to check an estimate, */
    double check_score_rms;  /* the estimate's error in their scores, */
    double check_loss_error; /* and its mean loss on them less theirs */
} sf_held_out;

/* For a checkpoint: the figures, the scores and the losses. */
void sf_held_out_serialise(sf_state *state, const sf_problem *problem, sf_held_out *result);

/* Keeps what can be reused from one lambda to the next. */
typedef struct sf_validator sf_validator;

/* The request's problem must outlive the validator. A forced estimator that cannot take the
 * problem is refused here. */
steadfit_status sf_validator_create(const sf_held_out_request *request, sf_effort effort,
                                    sf_validator **validator);
void sf_validator_free(sf_validator *validator);

static inline void sf_validator_release(sf_validator **validator) {
    sf_validator_free(*validator);
}

typedef sf_validator *sf_validator_handle;
#define SF_SCOPED_VALIDATOR(name)                                                                  \
    sf_validator_handle name __attribute__((cleanup(sf_validator_release))) = NULL

/* The figures of the last call below, until the next. */
const sf_held_out *sf_validator_result(const sf_validator *validator);

/* Surveys another lambda, starting from the last. `train_loss` is that of the fit or fits. */
steadfit_status sf_validator_survey(sf_validator *validator, double lambda, double *train_loss);

/* Surveys the request's problem at the penalty that it has now, around this solution of it. */
steadfit_status sf_validator_survey_at(sf_validator *validator, const sf_solution *solution);

/* Leaves the last survey's coefficients and factor in the solution, as a start, if it has any. */
steadfit_status sf_validator_warm_start(sf_validator *validator, sf_solution *solution);

/* For a checkpoint between surveys: what the next starts from, and the solution's warm start. */
void sf_validator_serialise(sf_state *state, sf_validator *validator, sf_solution *solution);

/* Holds out rows around a solution of the request's problem, at the validator's effort. */
steadfit_status sf_validator_measure(sf_validator *validator, const sf_solution *solution);

/* After measuring: if it has a sound, plain factor of the request's own Hessian, that, and the
 * optimum in `coefficients`. Otherwise NULL. */
const struct sf_hessian *sf_validator_optimum(const sf_validator *validator, double *coefficients);

/* After measuring: how the coefficients of the problem's view change when each row, or its group,
 * leaves. One Newton step where there is a factor, and otherwise a refit. The rows are
 * global, as in linalg/rows.h, have a held-out fit, and `changes` has a line for each. */
steadfit_status sf_validator_coefficient_changes(sf_validator *validator, int count,
                                                 const int64_t *rows, double *changes);

#endif
