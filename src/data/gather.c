#include "data/gather.h"

#include <string.h>

#include "data/paging.h"

/* Copies each row's stretch of an array that has `bytes` for each entry. */
static const void *gather_entries(const sf_matrix *x, int64_t count, const int64_t *rows,
                                  const int64_t *offsets, const char *from, size_t bytes,
                                  sf_arena *memory) {
    char *to = sf_arena_spill(memory, sf_spill_of(x), offsets[count], bytes);
    for (int64_t i = 0; i < count && to != NULL && offsets[count] > 0; i++) {
        memcpy(to + offsets[i] * bytes, from + sf_matrix_start(x, rows[i]) * bytes,
               (offsets[i + 1] - offsets[i]) * bytes);
        sf_listed_row_passed(x, rows, i);
    }
    return to;
}

sf_matrix sf_gather_rows(const sf_matrix *x, int64_t count, const int64_t *rows, sf_arena *memory) {
    sf_matrix copy = *x;
    copy.rows = count;
    int64_t *offsets = SF_NEW(memory, int64_t, count + 1);
    if (offsets == NULL) {
        return copy;
    }
    for (int64_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + sf_matrix_start(x, rows[i] + 1) - sf_matrix_start(x, rows[i]);
    }
    if (x->value_type != SF_ONES) {
        const size_t bytes = x->value_type == SF_DOUBLES ? sizeof(double) : sizeof(float);
        copy.values = gather_entries(x, count, rows, offsets, x->values, bytes, memory);
    }
    if (sf_matrix_is_sparse(x)) {
        const size_t bytes = x->wide_indices ? sizeof(int64_t) : sizeof(int32_t);
        copy.indices = gather_entries(x, count, rows, offsets, x->indices, bytes, memory);
        copy.offsets = offsets;
        copy.wide_offsets = true;
    }
    return copy;
}
