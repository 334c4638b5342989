/* Scaling rows down to a norm, in training and in prediction alike. */
#ifndef SF_DATASET_SHRINK_H
#define SF_DATASET_SHRINK_H

#include <math.h>

#include "linalg/design.h"

typedef struct sf_row_limit {
    double norm;           /* R; 0 for no limit */
    bool counts_intercept; /* the row is (x, 1) */
} sf_row_limit;

/* The factor for a row with |x|^2 = square. */
static inline double sf_row_shrink(sf_row_limit limit, double square) {
    const double norm = sqrt(square + limit.counts_intercept);
    return norm > limit.norm ? limit.norm / norm : 1;
}

/* Points a design without centers or scales at a copy of its rows, each scaled down to the norm.
 * An intercept becomes the copy's last column. Rows that need neither are not copied. */
steadfit_status sf_design_shrink(sf_design *design, double norm, sf_arena *memory);

#endif
