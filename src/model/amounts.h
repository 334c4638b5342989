/* What is said of a model with a log link: its totals, and how the targets scatter around it. */
#ifndef SF_MODEL_AMOUNTS_H
#define SF_MODEL_AMOUNTS_H

#include "linalg/statistics.h"
#include "objective/problem.h"

/* Rows whose score is NaN are left out. */
typedef struct sf_scored_amounts {
    const sf_loss *loss;
    const sf_sample *sample;
    const double *targets;
    const double *scores;
    const double *offsets; /* still to be added to the scores; NULL for none */
} sf_scored_amounts;

/* The weighted sums of the targets, and of their predictions. */
typedef struct sf_amounts {
    double observed;
    double expected;
} sf_amounts;

sf_amounts sf_total_amounts(const sf_scored_amounts *rows);

/* Pearson's estimate of the variance over the mean to the loss's power. */
typedef struct sf_dispersion {
    double value;
    bool is_excessive; /* for counts under Poisson loss: above 1, clearly and by enough to matter */
} sf_dispersion;

sf_dispersion sf_dispersion_of(const sf_scored_amounts *rows);

enum { SF_MOST_BANDS = 5 };

/* For the rows of one process that took no part in the fit. */
typedef struct sf_amount_metrics {
    sf_amounts total;
    sf_estimate ratio; /* of observed to expected */
    double deviance_explained;
    sf_dispersion dispersion;
    /* From the lowest predicted rate up, with about equal exposure. Equal rates share a band. */
    sf_amounts bands[SF_MOST_BANDS];
    int band_count;
} sf_amount_metrics;

/* `scores` hold the offsets, which are given too. `mean_loss` is theirs. */
steadfit_status sf_measure_amounts(const sf_loss *loss, const sf_sample *sample,
                                   const double *targets, const double *scores,
                                   const double *offsets, double mean_loss,
                                   sf_amount_metrics *metrics, steadfit_error *error);

/* What the targets of a regression look like. */
typedef enum sf_amount_kind {
    SF_ANY_AMOUNTS,
    SF_COUNTS,       /* whole numbers that start near 0 and thin out */
    SF_MOSTLY_ZEROS, /* and otherwise positive */
} sf_amount_kind;

sf_amount_kind sf_amount_kind_of(const sf_problem *problem);

#endif
