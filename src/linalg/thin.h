/* Samples of rows. A draw goes by a row's place in the whole, however that is shared out. */
#ifndef SF_LINALG_THIN_H
#define SF_LINALG_THIN_H

#include "kernels/matrix.h"

/* Some rows in their order, each with a factor. */
typedef struct sf_row_sample {
    int64_t count;
    int64_t *rows;
    double *factors;
} sf_row_sample;

/* Keeps at most about `size` rows, each with a chance in proportion to its factor. A kept factor is
 * raised to match, so that sums stay unbiased. On entry the sample's count and factors are those of
 * the `candidates`, or of all rows if that is NULL. */
void sf_thin_sample(const sf_matrix *x, const int64_t *candidates, double size, uint64_t key,
                    sf_row_sample *sample);

/* The same for a factor of each row. Those of the rows that are not kept become 0. */
void sf_thin_rows(const sf_matrix *x, double size, uint64_t key, double *factors);

/* Lists the rows whose factor is positive, and counts them. `listed` has room for rows + 1. */
int64_t sf_list_positive(int64_t rows, const double *factors, int64_t *listed);

/* Lists one row from each stretch of `stride`, so that a sorted file is covered evenly. `listed`
 * has room for rows / stride + 3. */
int64_t sf_list_evenly(const sf_matrix *x, int64_t stride, int64_t *listed);

#endif
