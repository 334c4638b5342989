/* How far a gradient method's output can move when one row is replaced, for this very seed:
 * Hardt, Recht and Singer 2016, row by row. It needs the config alone, and O(n) memory.
 *
 * Step t is eta_t-expansive, and a use of the replaced row adds 2 step_t L / m_t. Within an epoch
 * the products of eta run backwards; between epochs each row carries the bound for the iterate
 * and for the weighted sum of iterates. */
#ifndef SF_BOUNDS_RECURRENCE_H
#define SF_BOUNDS_RECURRENCE_H

#include "base/arena.h"
#include "bounds/guarantee.h"
#include "solvers/stochastic/config.h"

typedef struct sf_recurrence {
    const sf_hypotheses *hypotheses;
    const sf_sgd_config *config;
    int64_t epochs;      /* done so far */
    double weight_norm;  /* B: no iterate so far is longer, on any data set */
    double last_norm;    /* the same for the last iterate */
    double total_weight; /* of the average so far */
    double drift;        /* with a kink: the squared distance that every step adds to */

    int64_t tracked; /* 1 if every step takes every row */
    struct sf_row_bounds *bounds;
    int64_t *order;
    double *steps; /* of one epoch */
    double *weights;
} sf_recurrence;

/* Why no theorem covers the run, and why this one does not; or NULL. Neither needs R or Y. */
const char *sf_gradient_obstacle(const sf_hypotheses *hypotheses, const sf_sgd_config *config);
const char *sf_recurrence_obstacle(const sf_hypotheses *hypotheses, const sf_sgd_config *config);

/* For a run without an obstacle, before its first epoch. It borrows both arguments. */
sf_recurrence sf_recurrence_create(const sf_hypotheses *hypotheses, const sf_sgd_config *config,
                                   sf_arena *memory);

/* One more epoch. */
void sf_recurrence_advance(sf_recurrence *recurrence);

/* d_i: the bound for the output, if the run ended here. */
double sf_recurrence_distance(const sf_recurrence *recurrence, int64_t row);

sf_stability sf_recurrence_stability(const sf_recurrence *recurrence);

#endif
