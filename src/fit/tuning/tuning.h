/* Choosing a fit's penalty. Each way gives the tuner (tuner.h) a path and a criterion.
 *
 *   what is chosen    path                            criterion
 *   lambda            a search (lambda_search.h)      held-out loss
 *   l1                geometric, from the empty model held-out loss
 *   both              the search                      the least held-out loss of an l1 path
 *   a certified run   a grid of lambdas and epochs    training loss plus bound */
#ifndef SF_FIT_TUNING_TUNING_H
#define SF_FIT_TUNING_TUNING_H

#include "fit/tuning/tuner.h"
#include "fit/validation.h"

/* Each of these three leaves its curve in the fit, and solves once at the choice. For a report, the
 * first two also set `held_out`. The second keeps the lambda of a fit that has a `tuning`. */
steadfit_status sf_tune_lambda(sf_fit *fit, sf_purpose purpose);
steadfit_status sf_tune_l1(sf_fit *fit, sf_purpose purpose);
steadfit_status sf_tune_by_bound(sf_fit *fit, sf_purpose purpose);

/* ---- lambda.c -------------------------------------------------------------------------- */

/* Only sets `tuning`, to the curve of the search with `given` among its points if that is not 0. */
steadfit_status sf_trace_lambda(sf_fit *fit, double given);

/* Sets a candidate's risk and standard error from the rows' held-out losses. */
steadfit_status sf_score_candidate(const sf_fit *fit, const sf_held_out *rows,
                                   sf_candidate *candidate);

/* ---- l1_path.c ------------------------------------------------------------------------- */

/* The solution at one l1. */
typedef struct sf_l1_point {
    double objective;
    double gap;
    bool converged;
    int64_t support; /* columns with a weight that is not 0 */
    double error;    /* the held-out error rate; NaN if there is none */

    int64_t count; /* the coefficients that are not 0 */
    int64_t *places;
    double *values;
} sf_l1_point;

typedef struct sf_l1_path {
    sf_curve *curve;     /* from the empty model down */
    sf_l1_point *points; /* beside the curve's */
    sf_path_check check;
    int32_t folds;
    int32_t folds_left_out; /* those of them without which there is no minimum */
} sf_l1_path;

/* Only sets `l1_path`, the stopping rule, and the effort in the solution. */
steadfit_status sf_trace_l1_path(sf_fit *fit, const sf_path_spec *plan);

/* How many of the data's columns have a weight that is not 0. */
int64_t sf_support_of(const sf_fit *fit, const double *coefficients);

/* Writes all of a point's coefficients. */
void sf_l1_point_expand(const sf_l1_point *point, int64_t size, double *coefficients);

/* ---- l1_folds.c ------------------------------------------------------------------------ */

/* Sets the path's held-out figures by cross-validation. */
steadfit_status sf_fold_l1_path(const sf_fit *fit, sf_l1_path *path);

/* Sets the fit's `held_out` by the same folds, at its own l1. */
steadfit_status sf_fold_l1_choice(sf_fit *fit);

/* ---- by_bound.c ------------------------------------------------------------------------ */

/* Both are infinite for a run that has no bound. */
typedef struct sf_run_bound {
    double gamma; /* the largest gamma_i */
    double gap;   /* with high probability */
} sf_run_bound;

typedef struct sf_selection {
    int count; /* the runs that share delta */
    const sf_curve *curve;
    sf_run_bound *bounds; /* beside the curve's points */
    int chosen;
} sf_selection;

#endif
