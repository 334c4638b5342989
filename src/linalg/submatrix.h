/* Some of the rows or columns, as a matrix of their own. */
#ifndef SF_LINALG_SUBMATRIX_H
#define SF_LINALG_SUBMATRIX_H

#include "base/arena.h"
#include "kernels/matrix.h"
#include "linalg/design.h"

/* A row's first entry in a column from `column` on, or the end of the row. */
int64_t sf_entry_from(const sf_matrix *x, int64_t row, int64_t column);

static inline int64_t sf_entry_column(const sf_matrix *x, int64_t row, int64_t entry) {
    return sf_matrix_is_sparse(x) ? sf_matrix_index(x, entry) : entry - row * x->columns;
}

double sf_matrix_at(const sf_matrix *x, int64_t row, int64_t column);

/* A copy of the listed rows, in the same storage. Check `memory` afterwards. */
sf_matrix sf_gather_rows(int threads, const sf_matrix *x, int64_t count, const int64_t *rows,
                         sf_arena *memory);

/* Sparse rows in this process's memory. */
bool sf_can_narrow(const sf_matrix *x);

/* True if it can, and the columns so outnumber the entries that work for each column is the main
 * cost. */
bool sf_is_worth_narrowing(const sf_matrix *x);

/* Sparse rows without the columns that none of them stores. It borrows the values and offsets.
 * `positions` gets each column's place in `x`. Check `memory` afterwards. */
sf_matrix sf_narrow(const sf_matrix *x, sf_arena *memory, const int64_t **positions);

/* Copies the columns, given in increasing order, into `memory`. They keep their centres and
 * scales, and dense or sparse storage. */
steadfit_status sf_design_subset(const sf_design *design, int64_t count, const int64_t *columns,
                                 sf_arena *memory, sf_design *subset);

#endif
