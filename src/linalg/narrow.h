/* Sparse rows without the columns that none of them stores. */
#ifndef SF_LINALG_NARROW_H
#define SF_LINALG_NARROW_H

#include "base/arena.h"
#include "kernels/matrix.h"

/* True if the columns so outnumber the entries that work for each column is the main cost. */
bool sf_is_worth_narrowing(const sf_matrix *x);

/* Borrows the values and offsets. `positions` gets each column's place in `x`. Check `memory`
 * afterwards. */
sf_matrix sf_narrow(const sf_matrix *x, sf_arena *memory, const int64_t **positions);

#endif
