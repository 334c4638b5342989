#include "linalg/narrow.h"

bool sf_is_worth_narrowing(const sf_matrix *x) {
    return sf_matrix_is_sparse(x) && x->whole == NULL && x->paged == NULL &&
           x->columns <= INT32_MAX && 2 * sf_matrix_entries(x) < x->columns;
}

sf_matrix sf_narrow(const sf_matrix *x, sf_arena *memory, const int64_t **positions) {
    const int64_t end = sf_matrix_start(x, x->rows);
    int32_t *places = SF_NEW(memory, int32_t, x->columns);
    int32_t *indices = SF_NEW(memory, int32_t, end);
    int64_t *stored = SF_NEW(memory, int64_t, sf_matrix_entries(x));
    if (memory->failed) {
        return *x;
    }
    for (int64_t entry = sf_matrix_start(x, 0); entry < end; entry++) {
        places[sf_matrix_index(x, entry)] = 1;
    }
    sf_matrix narrow = *x;
    narrow.columns = 0;
    for (int64_t j = 0; j < x->columns; j++) {
        if (places[j] != 0) {
            places[j] = (int32_t)narrow.columns;
            stored[narrow.columns++] = j;
        }
    }
    for (int64_t entry = sf_matrix_start(x, 0); entry < end; entry++) {
        indices[entry] = places[sf_matrix_index(x, entry)];
    }
    narrow.indices = indices;
    narrow.wide_indices = false;
    *positions = stored;
    return narrow;
}
