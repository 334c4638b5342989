/* An interval or a set for each prediction, from quantiles of how strange held-out rows were.
 * docs/predictions.md has the formulas, and fit/conformal.c learns the numbers. */
#ifndef SF_MODEL_CONFORMAL_H
#define SF_MODEL_CONFORMAL_H

#include "dataset/task.h"
#include "linalg/statistics.h"

/* Stands for infinity, which a file cannot hold. */
#define SF_OPEN_END 1e300

enum { SF_LEVELS = 72, SF_MOST_KNOTS = 16, SF_RIDGE_STEPS = 32, SF_WIDEST_LEVERAGE = 301 };

/* The levels that have a quantile, rising to 0.999. Any other is rounded up to one. */
double sf_level_at(int position);

/* Where the residuals of rows with this score lie, and how far they spread to each side. */
typedef struct sf_knot {
    double score, center, below, above;
} sf_knot;

typedef struct sf_conformal {
    /* Of SF_LEVELS quantiles each: one list, or one for each class, or for each of ridge's steps
     * of leverage. 0 if no row was held out. */
    int32_t lists;
    double *quantiles;

    /* The rest is for a regression. Ridge's proven interval has no knots. */
    int32_t knot_count;
    double *knots;     /* as sf_knot */
    double zero_up_to; /* with a log link, the score up to which intervals start at 0 */

    /* A row's distance is z' (L L')^-1 z, for z = ((x - centers) * scales, 1). Without the packed
     * triangle L it is `per_square` |z|^2, in the model's own scaling if it has one. */
    double *centers, *scales, *factor;
    bool has_intercept;
    double per_square;
    double usual_distance; /* rows beyond it get wider intervals; for ridge, the mean leverage */
} sf_conformal;

/* ---- A row's strangeness, which a quantile bounds --------------------------------------- */

/* How far its score falls short of its best rival. */
double sf_class_strangeness(const sf_task *task, const double *scores, int32_t class);

/* In units that take out what the loss expects of the noise. */
double sf_pearson_residual(const sf_loss *loss, double score, double target);

double sf_residual_strangeness(const sf_conformal *conformal, double score, double residual);

/* For the rows of a model's features. */
steadfit_status sf_row_distances(const sf_run *run, const steadfit_model *model,
                                 const steadfit_data *data, double *distances);

/* What a residual's spread is multiplied by at this distance. */
double sf_widening(const sf_conformal *conformal, double distance);

/* The largest root of a distance that one of ridge's lists serves. */
double sf_ridge_reach(const sf_conformal *conformal, int32_t list);

/* ---- New rows ---------------------------------------------------------------------------- */

static inline int32_t sf_interval_width(const sf_task *task) {
    return task->classes.count > 0 ? task->classes.count : 2;
}

/* Fails, saying how to refit, if the model has no quantiles. */
steadfit_status sf_require_quantiles(const steadfit_model *model, steadfit_error *error);

/* Whether too few rows were held out for this level: of one class, or for list 0 of a regression.
 */
bool sf_is_always_open(const sf_conformal *conformal, int32_t list, double level);

/* From the rows' scores and predictions: each one's two ends, or for each class 1 if it is in the
 * set. A row's numbers start `stride` after the last one's. */
steadfit_status sf_predict_intervals(const sf_run *run, const steadfit_model *model,
                                     const steadfit_data *data, double level, const double *scores,
                                     const double *predictions, int64_t stride, double *intervals);

/* How they do on labelled rows. */
typedef struct sf_coverage {
    double level;
    sf_estimate covered;
    double size;      /* the mean width, or number of classes */
    double *by_class; /* the share covered; NaN for a class that does not occur */
} sf_coverage;

/* ---- In the model's file ------------------------------------------------------------------ */

enum { SF_CONFORMAL_ARRAYS = 5 };

typedef struct sf_named_array {
    const char *key;
    double **numbers;
    int64_t count;
} sf_named_array;

sf_named_array sf_conformal_array(sf_conformal *conformal, int64_t columns, int position);

#endif
