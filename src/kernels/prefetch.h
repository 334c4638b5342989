/* For loops that visit rows in a random order, which the hardware cannot foresee.
 * Whatever calls these must be inlined or have other effects: GCC drops calls that only prefetch.
 */
#ifndef SF_KERNELS_PREFETCH_H
#define SF_KERNELS_PREFETCH_H

#include "base/scalar.h"
#include "kernels/specialise.h"

/* Once the head of a long row is read, the hardware follows the rest by itself. */
enum { SF_PREFETCH_LINE = 64, SF_PREFETCH_MOST_BYTES = 2048 };

SF_INLINE void sf_prefetch_items(const void *array, int64_t item_size, int64_t first, int64_t end) {
    const char *start = (const char *)array + first * item_size;
    const int64_t bytes = sf_min_count((end - first) * item_size, SF_PREFETCH_MOST_BYTES);
    for (int64_t at = 0; at < bytes; at += SF_PREFETCH_LINE) {
        __builtin_prefetch(start + at);
    }
    __builtin_prefetch(start + bytes);
}

/* Call it a few rows before sf_prefetch_row. */
SF_INLINE void sf_prefetch_offset(const sf_matrix *x, int64_t row) {
    if (sf_matrix_is_sparse(x)) {
        __builtin_prefetch((const char *)x->offsets + row * (x->wide_offsets ? 8 : 4));
    }
}

SF_INLINE void sf_prefetch_row(const sf_matrix *x, int64_t row) {
    const int64_t first = sf_matrix_start(x, row);
    const int64_t end = sf_matrix_start(x, row + 1);
    if (sf_matrix_is_sparse(x)) {
        sf_prefetch_items(x->indices, x->wide_indices ? 8 : 4, first, end);
    }
    if (x->value_type != SF_ONES) {
        sf_prefetch_items(x->values, sf_value_size(x), first, end);
    }
}

/* For a walk through a list of short rows, at this place of it. */
SF_INLINE void sf_prefetch_listed(const sf_matrix *x, const int64_t *rows, int64_t place,
                                  int64_t count) {
    enum { AHEAD = 8 };
    if (place + AHEAD + AHEAD < count) {
        sf_prefetch_offset(x, rows[place + AHEAD + AHEAD]);
        sf_prefetch_row(x, rows[place + AHEAD]);
    }
}

#endif
