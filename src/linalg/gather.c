#include "linalg/gather.h"

#include <string.h>

#include "kernels/prefetch.h"
#include "linalg/paging.h"

enum { ROWS_AHEAD = 8 };

/* One of a matrix's arrays, which has `bytes` for each entry, or 0 if it is absent. */
typedef struct copying {
    const char *from;
    char *to;
    size_t bytes;
} copying;

static size_t value_bytes(const sf_matrix *x) {
    static const size_t BYTES[] = {
        [SF_DOUBLES] = sizeof(double), [SF_FLOATS] = sizeof(float), [SF_ONES] = 0};
    return BYTES[x->value_type];
}

sf_matrix sf_gather_rows(const sf_matrix *x, int64_t count, const int64_t *rows, sf_arena *memory) {
    sf_matrix copy = *x;
    copy.rows = count;
    int64_t *offsets = SF_NEW(memory, int64_t, count + 1);
    if (memory->failed) {
        return copy;
    }
    for (int64_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + sf_matrix_start(x, rows[i] + 1) - sf_matrix_start(x, rows[i]);
    }
    const size_t index_bytes = x->wide_indices ? sizeof(int64_t) : sizeof(int32_t);
    copying arrays[] = {{x->values, NULL, value_bytes(x)},
                        {x->indices, NULL, sf_matrix_is_sparse(x) ? index_bytes : 0}};
    for (int k = 0; k < 2; k++) {
        arrays[k].to = arrays[k].bytes > 0
                           ? sf_arena_spill(memory, sf_spill_of(x), offsets[count], arrays[k].bytes)
                           : NULL;
    }
    for (int64_t i = 0; i < count && !memory->failed; i++) {
        sf_prefetch_row(x, rows[sf_min_count(i + ROWS_AHEAD, count - 1)]);
        const int64_t entries = offsets[i + 1] - offsets[i];
        for (const copying *array = arrays; array < arrays + 2 && entries > 0; array++) {
            if (array->to != NULL) {
                memcpy(array->to + offsets[i] * array->bytes,
                       array->from + sf_matrix_start(x, rows[i]) * array->bytes,
                       entries * array->bytes);
            }
        }
        if (i > 0 && rows[i] > rows[i - 1]) {
            sf_listed_row_passed(x, rows, i);
        }
    }
    copy.values = arrays[0].to;
    if (sf_matrix_is_sparse(x)) {
        copy.indices = arrays[1].to;
        copy.offsets = offsets;
        copy.wide_offsets = true;
    }
    return copy;
}
