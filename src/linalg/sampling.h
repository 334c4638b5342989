/* Samples of rows. A draw goes by a row's global number, however the rows are sharded. */
#ifndef SF_LINALG_SAMPLING_H
#define SF_LINALG_SAMPLING_H

#include "base/run.h"
#include "kernels/matrix.h"

/* Some rows in their order, each with a weight. */
typedef struct sf_weighted_rows {
    int64_t count;
    int64_t *rows;
    double *weights;
} sf_weighted_rows;

/* Importance sampling: keeps at most about `size` rows, each with a chance in proportion to its
 * weight. A kept weight is raised to match, so that sums stay unbiased. On entry the sample's count
 * and weights are those of the `candidates`, or of all rows if that is NULL. */
void sf_importance_sample(const sf_run *run, const sf_matrix *x, const int64_t *candidates,
                          double size, uint64_t key, sf_weighted_rows *sample);

/* The same for a weight of each row. Those of the rows that are not kept become 0. */
void sf_importance_weights(const sf_run *run, const sf_matrix *x, double size, uint64_t key,
                           double *weights);

/* Lists the rows whose weight is positive, and counts them. `listed` has room for rows + 1. */
int64_t sf_list_positive(int64_t rows, const double *weights, int64_t *listed);

/* Lists one row from each stretch of `stride`, so that a sorted file is covered evenly. `listed`
 * has room for rows / stride + 3. */
int64_t sf_list_evenly(const sf_matrix *x, int64_t stride, int64_t *listed);

#endif
