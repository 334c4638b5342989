/* For loops that take one listed row at a time. Each update is joined to the next row's score. */
#ifndef SF_KERNELS_ISA_ADVANCE_H
#define SF_KERNELS_ISA_ADVANCE_H

#include "kernels/isa/lazy.h"

typedef enum row_kind { DENSE_ROWS, SHORT_ROWS, LONG_ROWS } row_kind;

/* Calls body(x, kind, ...), compiled for each storage and kind of row. */
#define FOR_KIND_OF_ROW(body, x, ...)                                                              \
    (!sf_matrix_is_sparse(x) ? SF_SPECIALISE_DENSE(body, x, DENSE_ROWS, __VA_ARGS__)               \
     : sf_matrix_entries(x) < SHORT_ROW * (x)->rows                                                \
         ? SF_SPECIALISE_SPARSE(body, x, SHORT_ROWS, __VA_ARGS__)                                  \
         : SF_SPECIALISE_SPARSE(body, x, LONG_ROWS, __VA_ARGS__))

SF_INLINE double first_product(const sf_matrix *x, row_kind kind, int64_t row, const double *w) {
    return kind == DENSE_ROWS ? dense_row_dot(x, row, w) : sparse_row_dot(x, row, w);
}

/* w += multiplier * rows[0]; returns w . rows[1]. */
SF_INLINE double advance(const sf_matrix *x, row_kind kind, const int64_t *rows, double multiplier,
                         double *w) {
    const sf_upcoming upcoming = sf_upcoming_row(x, rows);
    if (kind == DENSE_ROWS) {
        return multiplier == 0 ? dense_dot(x, rows[1], w, false, 0, upcoming)
                               : dense_sweep(x, rows[1], w, false, 0, upcoming,
                                             (owed_add){true, w, rows[0], multiplier});
    }
    /* Asking first fills the wait for the multiplier. */
    if (kind == SHORT_ROWS) {
        sf_ask_for_rest(upcoming, 0);
    }
    if (multiplier != 0) {
        sparse_row_add(x, rows[0], multiplier, w);
    }
    return kind == SHORT_ROWS ? sparse_row_dot(x, rows[1], w)
                              : sparse_dot(x, rows[1], w, false, 0, upcoming);
}

#endif
