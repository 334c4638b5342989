/* Data sets that are the shares of one file. */
#ifndef SF_DATASET_SHARES_H
#define SF_DATASET_SHARES_H

#include "dataset/dataset.h"
#include "linalg/rows.h"

/* The last step of reading a share. Its matrix must not change afterwards. */
steadfit_status sf_data_join(steadfit_data *data, steadfit_error *error);

/* All processes' numbers for their rows of `x`, `per_row` of each. NULL stays NULL. Check `memory`.
 */
double *sf_gather_by_row(const sf_matrix *x, const double *values, int64_t per_row,
                         sf_arena *memory);

/* All that is known of each row of the whole, but for its features: the matrix has only a shape.
 * The result borrows from the share. Check `memory`. */
steadfit_data sf_data_outline(const steadfit_data *share, sf_arena *memory);

#endif
