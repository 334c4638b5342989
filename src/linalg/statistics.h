/* Estimates from a sample of rows, with 95% intervals. */
#ifndef SF_LINALG_STATISTICS_H
#define SF_LINALG_STATISTICS_H

#include <stddef.h>

#include "steadfit.h"

#define SF_CONFIDENCE 0.95

/* NaN stands for whatever the sample cannot give. */
typedef struct sf_estimate {
    double value;
    double low;
    double high;
} sf_estimate;

/* A count of k is k independent rows. A weight of k is one row that matters k times as much, so
 * scaling all weights changes no interval. */
typedef struct sf_sample {
    int64_t rows;
    const double *weights;     /* NULL for all 1 */
    const double *counts;      /* the independent rows that share each weight; NULL for all 1 */
    const struct sf_matrix *x; /* NULL, or whose local rows these are: means and rates are global */
} sf_sample;

static inline double sf_sample_weight(const sf_sample *sample, int64_t row) {
    return sample->weights == NULL ? 1 : sample->weights[row];
}

/* With the normal interval. */
sf_estimate sf_mean(const sf_sample *sample, const double *values);

/* The same for losses, which are never negative. */
sf_estimate sf_mean_loss(const sf_sample *sample, const double *losses);

/* The standard error behind such an interval. */
double sf_standard_error(sf_estimate mean);

/* The mean of values that are 0 or 1, with Wilson's interval. */
sf_estimate sf_rate(const sf_sample *sample, const double *events);

/* The area under the ROC curve, ties counting half, with DeLong's interval on the logit scale.
 * Rows with a label above 0 are positive. */
steadfit_status sf_auc(const sf_sample *sample, const double *scores, const double *labels,
                       sf_estimate *auc, steadfit_error *error);

/* Root mean squared error, and R^2 with the delta method's interval for log(1 - R^2). */
steadfit_status sf_rmse_and_r2(const sf_sample *sample, const double *predictions,
                               const double *targets, sf_estimate *rmse, sf_estimate *r2,
                               steadfit_error *error);

#endif
