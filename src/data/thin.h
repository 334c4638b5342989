/* Importance sampling of rows. */
#ifndef SF_DATA_THIN_H
#define SF_DATA_THIN_H

#include "kernels/matrix.h"

/* Keeps at most about `sample` rows, each with a chance in proportion to its factor. A kept
 * factor is raised to match, so that sums stay unbiased, and the others become 0. */
void sf_thin_rows(const sf_matrix *x, double sample, uint64_t key, double *factors);

/* Lists the rows whose factor is positive, and counts them. `listed` has room for rows + 1. */
int64_t sf_list_positive(int64_t rows, const double *factors, int64_t *listed);

#endif
