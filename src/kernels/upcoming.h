/* A row that a loop will want soon. Asking for all of it at once stalls, as a core can wait for
 * only so many lines; asking piece by piece, during other work, hides the wait. */
#ifndef SF_KERNELS_UPCOMING_H
#define SF_KERNELS_UPCOMING_H

#include "kernels/prefetch.h"

/* A list of rows may be read this far past its end. */
enum { SF_LOOKAHEAD = 16 };

/* The entries that one request covers: a line of doubles. */
enum { SF_PIECE = 8 };

typedef struct sf_upcoming {
    const char *values;
    const char *indices;
    int64_t value_size; /* 0 where there is no such array */
    int64_t index_size;
    int64_t count;
} sf_upcoming;

/* The row of a list that is due, while its first is at work. */
SF_INLINE sf_upcoming sf_upcoming_row(const sf_matrix *x, const int64_t *rows) {
    enum { LONG_ROW = 256, CACHED_ENTRIES = 1 << 19 };
    const bool sparse = sf_matrix_is_sparse(x);
    const int64_t row = rows[sparse ? 4 : x->columns < LONG_ROW ? 8 : 2];
    const int64_t start = sf_matrix_start(x, row);
    const int64_t value_size = sf_value_size(x);
    const int64_t index_size = !sparse ? 0 : x->wide_indices ? 8 : 4;
    /* The hardware fetches a long row from the cache faster by itself. */
    const bool needless =
        !sparse && x->columns >= LONG_ROW && x->rows * x->columns < CACHED_ENTRIES;
    sf_prefetch_offset(x, rows[SF_LOOKAHEAD]);
    return (sf_upcoming){value_size > 0 ? (const char *)x->values + start * value_size : "",
                         sparse ? (const char *)x->indices + start * index_size : "", value_size,
                         index_size, needless ? 0 : sf_matrix_start(x, row + 1) - start};
}

SF_INLINE void sf_ask_for_piece(sf_upcoming upcoming, int64_t entry) {
    __builtin_prefetch(upcoming.values + entry * upcoming.value_size);
    __builtin_prefetch(upcoming.indices + entry * upcoming.index_size);
}

SF_INLINE void sf_ask_for_rest(sf_upcoming upcoming, int64_t entry) {
    for (; entry < upcoming.count; entry += SF_PIECE) {
        sf_ask_for_piece(upcoming, entry);
    }
    sf_ask_for_piece(upcoming, upcoming.count);
}

#endif
