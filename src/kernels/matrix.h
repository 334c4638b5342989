/* A borrowed matrix of rows, in any of the storages that the kernels read. */
#ifndef SF_KERNELS_MATRIX_H
#define SF_KERNELS_MATRIX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum sf_value_type {
    SF_DOUBLES,
    SF_FLOATS,
    SF_ONES /* sparse only: every stored value is 1, and `values` is never read */
} sf_value_type;

/* Dense and row-major when `offsets` is NULL; otherwise CSR with increasing indices in a row. */
typedef struct sf_matrix {
    int64_t rows;
    int64_t columns;
    sf_value_type value_type;
    const void *values;
    const void *offsets;
    const void *indices;
    bool wide_offsets; /* int64_t rather than int32_t */
    bool wide_indices;
    const struct sf_row_files *paged; /* NULL unless it is larger than memory: linalg/paging.h */
    const struct sf_global *global;   /* NULL unless the rows are a shard; see linalg/rows.h */
} sf_matrix;

static inline bool sf_matrix_is_sparse(const sf_matrix *x) {
    return x->offsets != NULL;
}

/* In bytes. */
static inline int64_t sf_value_size(const sf_matrix *x) {
    return x->value_type == SF_DOUBLES ? 8 : x->value_type == SF_FLOATS ? 4 : 0;
}

/* Row i has the entries from sf_matrix_start(x, i) up to sf_matrix_start(x, i + 1). */
static inline int64_t sf_matrix_start(const sf_matrix *x, int64_t row) {
    if (x->offsets == NULL) {
        return row * x->columns;
    }
    return x->wide_offsets ? ((const int64_t *)x->offsets)[row]
                           : ((const int32_t *)x->offsets)[row];
}

static inline int64_t sf_matrix_entries(const sf_matrix *x) {
    return sf_matrix_start(x, x->rows) - sf_matrix_start(x, 0);
}

/* The next two branch on the storage. Hot loops get them without the branches by way of
 * SF_SPECIALISE in kernels/specialise.h. */
static inline double sf_matrix_value(const sf_matrix *x, int64_t entry) {
    switch (x->value_type) {
    case SF_DOUBLES:
        return ((const double *)x->values)[entry];
    case SF_FLOATS:
        return ((const float *)x->values)[entry];
    default:
        return 1;
    }
}

/* The column of a sparse matrix's entry. */
static inline int64_t sf_matrix_index(const sf_matrix *x, int64_t entry) {
    return x->wide_indices ? ((const int64_t *)x->indices)[entry]
                           : ((const int32_t *)x->indices)[entry];
}

#endif
