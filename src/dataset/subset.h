/* Some rows of a data set, as a data set of their own. */
#ifndef SF_DATASET_SUBSET_H
#define SF_DATASET_SUBSET_H

#include "dataset/dataset.h"

/* Copies the listed local rows, which increase. They keep their positions in the source, and the
 * rest is borrowed. Merged copies are only weights there.
 * Every process must call it. Check `memory`. */
steadfit_data sf_data_of_rows(const steadfit_data *data, int64_t count, const int64_t *rows,
                              sf_arena *memory);

/* What --hold-back draws from. The arrays are for this process's rows. */
typedef struct sf_pool {
    steadfit_cluster *cluster;
    int64_t rows;
    const double *counts;  /* or NULL */
    const int32_t *groups; /* numbered in order of appearance, or NULL */
    int32_t group_count;
} sf_pool;

sf_pool sf_pool_of(const steadfit_data *data);

/* The share of each row that is held back: 0 or 1, but for counted rows, whose copies are drawn one
 * by one. A group goes whole. The draw never depends on what a row holds, nor on the number of
 * processes. Check `memory`. */
double *sf_draw_held_back(const sf_pool *pool, double share, uint64_t seed, sf_arena *memory);

#endif
