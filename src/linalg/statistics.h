/* Estimates from a sample of rows, with 95% intervals. */
#ifndef SF_LINALG_STATISTICS_H
#define SF_LINALG_STATISTICS_H

#include <stddef.h>

#include "base/arena.h"
#include "steadfit.h"

#define SF_CONFIDENCE 0.95

/* NaN stands for whatever the sample cannot give, and infinity for an end that is open. */
typedef struct sf_estimate {
    double value;
    double low;
    double high;
} sf_estimate;

/* A count of k is k independent rows. A weight of k is one row that matters k times as much, so
 * scaling all weights changes no interval. Rows whose value is NaN are left out. */
typedef struct sf_sample {
    int64_t rows;
    const double *weights;     /* NULL for all 1 */
    const double *counts;      /* the independent rows that share each weight; NULL for all 1 */
    const struct sf_matrix *x; /* NULL, or whose local rows these are: means and rates are global */
    /* Held-out values are not independent, since each row helps to predict the others. Variances
     * are raised by this share of themselves. */
    double dependence;

    const int32_t *groups; /* NULL if the rows are independent */
    int32_t group_count;
    double *group_sums; /* scratch */
} sf_sample;

/* Makes the groups the independent units, so that intervals are cluster-robust. `groups` may be
 * NULL, and no group may span processes. Check `memory` afterwards. */
void sf_sample_group(sf_sample *sample, const int32_t *groups, int32_t count, sf_arena *memory);

static inline double sf_sample_weight(const sf_sample *sample, int64_t row) {
    return sample->weights == NULL ? 1 : sample->weights[row];
}

/* The mean of some values, and how it varies from one sample to the next. */
typedef struct sf_moments {
    double mean;
    double variance; /* of the mean; NaN for a single unit */
    double skewness; /* of the mean */
    double units;    /* how many of equal weight would do as well (Kish), a group counting as one */
    double carriers; /* the same for their shares of the variance: few under a heavy tail */
} sf_moments;

sf_moments sf_moments_of(const sf_sample *sample, const double *values);

/* The mean alone. */
double sf_weighted_mean(const sf_sample *sample, const double *values);

/* How far values that are never negative reach, row by row whatever the groups. */
typedef struct sf_extremes {
    double mean;
    double rows; /* Kish's number */
    /* They spread far more than squares of normal values do, and a few rows carry that spread. The
     * sample then says little of how large the next may be. */
    bool is_heavy;
    double largest;       /* if so */
    double largest_share; /* and the most that one row has of their sum */
} sf_extremes;

sf_extremes sf_extremes_of(const sf_sample *sample, const double *values);

/* Falls from 1 to 0 between 150 and 500 units: the weight of what is allowed only to few. */
double sf_fewness(double units);

/* Student's quantile for SF_CONFIDENCE, for a variance that so many units gave. */
double sf_student_quantile(double units);

/* The chance that Student's statistic lies further from 0 than `t`. */
double sf_student_tails(double t, double freedom);

/* With the normal interval. */
sf_estimate sf_normal_mean(const sf_sample *sample, const double *values);

/* With Student's. */
sf_estimate sf_mean(const sf_sample *sample, const double *values);

/* For losses, which are never negative, and are skewed: a sample that lacks its share of large ones
 * understates both their mean and their spread. `dependence` is as in sf_sample, for moments that
 * were taken without it. */
sf_estimate sf_loss_interval(const sf_moments *losses, double dependence);

static inline sf_estimate sf_mean_loss(const sf_sample *sample, const double *losses) {
    const sf_moments moments = sf_moments_of(sample, losses);
    return sf_loss_interval(&moments, 0);
}

/* Wilson's interval, for a rate that is as well known as from so many independent rows. */
sf_estimate sf_rate_interval(double rate, double rows);

/* That number, for values that are 0 or 1. Groups count as in Korn and Graubard (1998). */
double sf_rate_rows(const sf_sample *sample, const double *events, double *rate);

static inline sf_estimate sf_rate(const sf_sample *sample, const double *events) {
    double rate = 0;
    const double rows = sf_rate_rows(sample, events, &rate);
    return sf_rate_interval(rate, rows);
}

/* With Woodruff's interval, which holds whatever the tails. */
steadfit_status sf_median(const sf_sample *sample, const double *values, sf_estimate *median,
                          steadfit_error *error);

/* Root mean squared error, and R^2 with the delta method's interval for log(1 - R^2). Under
 * a heavy tail, which the errors or the caller may tell of, the worse end of each is open. */
steadfit_status sf_rmse_and_r2(const sf_sample *sample, bool is_heavy, const double *predictions,
                               const double *targets, sf_estimate *rmse, sf_estimate *r2,
                               steadfit_error *error);

#endif
