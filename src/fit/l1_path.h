/* A fit's path over l1, with held-out figures, and the choice that --l1 auto makes on it. */
#ifndef SF_FIT_L1_PATH_H
#define SF_FIT_L1_PATH_H

#include "fit/fit.h"
#include "resample/units.h"

typedef struct sf_l1_point {
    double l1;
    double objective;
    double gap;
    bool converged;
    int64_t support; /* columns with a weight that is not 0 */
    double train_loss;
    double loss; /* held out; NaN if it was not found */
    double standard_error;
    double error;

    int64_t count; /* the coefficients that are not 0 */
    int64_t *places;
    double *values;
} sf_l1_point;

typedef struct sf_l1_path {
    int64_t count;
    sf_l1_point *points; /* from the empty model down */
    sf_path_check check;
    int32_t folds;
    int32_t folds_left_out; /* those of them without which there is no minimum */
    int64_t best;           /* -1 without a held-out loss */
    int64_t within_one_se;
} sf_l1_path;

/* Sets the fit's `l1_path` and goal, and the effort in its solution.  */
steadfit_status sf_trace_l1_path(sf_fit *fit, const sf_path_spec *plan);

/* Sets the fit's l1 and `held_out` from its path, and then solves. */
steadfit_status sf_choose_l1(sf_fit *fit, sf_purpose purpose);

/* How many of the data's columns have a weight that is not 0. */
int64_t sf_support_of(const sf_fit *fit, const double *coefficients);

/* Writes all of a point's coefficients. */
void sf_l1_point_expand(const sf_l1_point *point, int64_t size, double *coefficients);

/* ---- l1_folds.c ---- */

/* Sets the points' held-out figures by cross-validation, with a path for each fold. If `rows` is
 * not NULL, its scores and losses get each row's at the last point. */
steadfit_status sf_fold_l1_path(const sf_fit *fit, const sf_units *units, sf_l1_path *path,
                                sf_held_out *rows);

/* The weighted share of wrong classes among rows with a score; NaN for regression. */
double sf_l1_error_rate(const sf_fit *fit, const double *weights, const double *scores);

/* ---- l1_report.c ---- */

/* The report's "path", or NULL when memory runs out. */
json_t *sf_l1_path_json(const sf_fit *fit, bool with_weights);

/* Adds a sentence to the report's notes if the fit's path left folds out. */
void sf_note_folds_left_out(const sf_fit *fit, json_t **summary);

/* Adds a fit's "l1", its "support" if that is positive, and the path that it was chosen on. */
void sf_describe_sparsity(const sf_fit *fit, json_t **summary);

#endif
