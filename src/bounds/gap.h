/* From stability to the gap: the loss on new rows minus the training loss. */
#ifndef SF_BOUNDS_GAP_H
#define SF_BOUNDS_GAP_H

#include <jansson.h>

#include "bounds/premises.h"

/* Replacing row i changes the loss at any point by at most gamma_i. */
typedef struct sf_stability {
    const char *obstacle; /* why nothing is known, or NULL */
    double largest;       /* of the gamma_i */
    double mean;
    double mean_square;
    double over_orders;     /* a bound on their mean over random orders; infinite for none */
    double distance;        /* the most that the coefficients move */
    double weight_norm;     /* B, for every data set */
    sf_constants constants; /* within B */
} sf_stability;

/* The smaller of the two bounds that hold with probability 1 - sf_delta_share(premises). */
double sf_likely_gap(const sf_premises *premises, const sf_stability *stability);

/* The entry for uniform stability itself. */
json_t *sf_stability_guarantee(const char *name, const sf_premises *premises,
                               const sf_stability *stability);

/* Appends `expected-gap`, `gap-mcdiarmid` and `gap-moments`. */
void sf_gap_guarantees(const sf_premises *premises, const sf_stability *stability,
                       double training_loss, json_t **list);

#endif
