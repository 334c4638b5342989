#include "dataset/shrink.h"

#include <stdint.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/specialise.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/parallel.h"

typedef struct copy {
    bool intercept;
    double *values; /* NULL if they are all 1 */
    int64_t *offsets;
    int32_t *indices;
} copy;

SF_INLINE void dense_copy_row(const sf_matrix *x, int64_t row, double factor, const copy *to) {
    double *out = to->values + row * (x->columns + to->intercept);
    for (int64_t j = 0; j < x->columns; j++) {
        out[j] = factor * sf_matrix_value(x, row * x->columns + j);
    }
    if (to->intercept) {
        out[x->columns] = factor;
    }
}

SF_INLINE void sparse_copy_row(const sf_matrix *x, int64_t row, double factor, const copy *to) {
    const int64_t first = sf_matrix_start(x, row);
    const int64_t count = sf_matrix_start(x, row + 1) - first;
    const int64_t at = first - sf_matrix_start(x, 0) + row * to->intercept;
    for (int64_t k = 0; k < count; k++) {
        to->indices[at + k] = (int32_t)sf_matrix_index(x, first + k);
    }
    for (int64_t k = 0; k < count && to->values != NULL; k++) {
        to->values[at + k] = factor * sf_matrix_value(x, first + k);
    }
    if (to->intercept) {
        to->indices[at + count] = (int32_t)x->columns;
    }
    if (to->intercept && to->values != NULL) {
        to->values[at + count] = factor;
    }
    to->offsets[row + 1] = at + count + to->intercept;
}

static bool any_too_long(const sf_design *design, sf_row_limit limit) {
    double largest = 0;
    for (int64_t i = 0; i < design->x->rows; i++) {
        largest = sf_max(largest, design->row_squares[i]);
    }
    return sf_row_shrink(limit, largest) < 1;
}

typedef struct shrinking {
    const sf_design *design;
    double norm;
    const copy *to;
    int parts;
    double *squares;
} shrinking;

static void shrink_part(const void *context, int64_t part) {
    const shrinking *job = context;
    const sf_design *design = job->design;
    const sf_matrix *x = design->x;
    const sf_row_limit limit = {job->norm, design->intercept};
    const sf_range rows = sf_part_of_rows(x, (int)part, job->parts);
    SF_FOR_EACH_ROW (i, x, rows) {
        const double factor = sf_row_shrink(limit, design->row_squares[i]);
        if (sf_matrix_is_sparse(x)) {
            SF_SPECIALISE_SPARSE(sparse_copy_row, x, i, factor, job->to);
        } else {
            SF_SPECIALISE_DENSE(dense_copy_row, x, i, factor, job->to);
        }
        job->squares[i] =
            factor < 1 ? job->norm * job->norm : design->row_squares[i] + design->intercept;
    }
}

steadfit_status sf_design_shrink(sf_design *design, double norm, sf_arena *memory) {
    const sf_matrix *x = design->x;
    const sf_row_limit limit = {norm, design->intercept};
    const bool shrinks = any_too_long(design, limit);
    if (!shrinks && !design->intercept) {
        return STEADFIT_OK;
    }
    const bool sparse = sf_matrix_is_sparse(x);
    if (sparse && x->columns >= INT32_MAX) {
        return SF_FAIL(design->run->error, STEADFIT_BAD_DATA,
                       "--certify takes fewer than %d columns", INT32_MAX);
    }
    const bool only_ones = x->value_type == SF_ONES && !shrinks;
    const int64_t entries = sf_matrix_entries(x) + x->rows * design->intercept;
    const copy to = {
        .intercept = design->intercept,
        .values = only_ones ? NULL : SF_NEW_SPILLED(memory, sf_spill_of(x), double, entries),
        .offsets = sparse ? SF_NEW(memory, int64_t, x->rows + 1) : NULL,
        .indices = sparse ? SF_NEW_SPILLED(memory, sf_spill_of(x), int32_t, entries) : NULL};
    double *squares = SF_NEW(memory, double, x->rows);
    sf_matrix *shrunk = SF_NEW(memory, sf_matrix, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const int parts = sf_run_threads_for(design->run, sf_product_work(x));
    sf_for_each_part(parts, shrink_part, &(shrinking){design, norm, &to, parts, squares});
    *shrunk = (sf_matrix){.rows = x->rows,
                          .columns = x->columns + to.intercept,
                          .value_type = only_ones ? SF_ONES : SF_DOUBLES,
                          .values = to.values,
                          .offsets = to.offsets,
                          .indices = to.indices,
                          .wide_offsets = true,
                          .paged = x->paged};
    *design = (sf_design){
        .run = design->run, .x = shrunk, .row_squares = squares, .holds_intercept = to.intercept};
    return STEADFIT_OK;
}
