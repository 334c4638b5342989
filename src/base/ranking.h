/* Putting numbers in order. Ties go by position, so the order is the same everywhere. */
#ifndef SF_BASE_RANKING_H
#define SF_BASE_RANKING_H

#include "base/arena.h"

typedef struct sf_ranked {
    double value;
    int64_t position;
} sf_ranked;

/* The values, none of them NaN, from the least up. NULL when memory runs out. */
sf_ranked *sf_rank(int64_t count, const double *values, sf_arena *memory);

/* Finds the `wanted` largest values above `floor`, from the largest down, and returns how many
 * there are. It suits a short list. */
int sf_largest(int64_t count, const double *values, double floor, int wanted, sf_ranked *largest);

#endif
