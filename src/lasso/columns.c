#include "lasso/columns.h"

#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "data/blocks.h"
#include "data/paging.h"
#include "kernels/specialise.h"

enum { DENSE_TILE = 16, RUN = 256 };

/* The columns that are being copied. A thread writes column c's next entry at cursors[c]. */
typedef struct batch {
    int64_t count;
    const int64_t *columns;
    sf_column_copy *copies;
    int32_t *rows;
    double *values;
    int64_t *cursors; /* parts x count */
    double *whole_counts;
} batch;

SF_INLINE void count_entries(const sf_matrix *x, sf_range rows, int32_t *counts) {
    for (int64_t done = 0; done < rows.count; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at(rows, done, SF_BLOCK_ROWS);
        const int64_t end = sf_matrix_start(x, block.first + block.count);
        for (int64_t entry = sf_matrix_start(x, block.first); entry < end; entry++) {
            counts[sf_matrix_index(x, entry)]++;
        }
        sf_rows_passed(x, block);
    }
}

/* Lists the wanted entries first, without a branch that could not be predicted. */
SF_INLINE void copy_sparse(const sf_matrix *x, sf_range rows, const int32_t *places,
                           const batch *job, int64_t *cursors) {
    int32_t *copied_rows = job->rows;
    double *values = job->values;
    int64_t wanted[RUN] = {0};
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const int64_t row_end = sf_matrix_start(x, i + 1);
        for (int64_t entry = sf_matrix_start(x, i); entry < row_end;) {
            int found = 0;
            for (const int64_t end = sf_min_count(entry + RUN, row_end); entry < end; entry++) {
                wanted[found] = entry;
                found += places[sf_matrix_index(x, entry)] != 0;
            }
            for (int k = 0; k < found; k++) {
                const int64_t at = cursors[places[sf_matrix_index(x, wanted[k])] - 1]++;
                copied_rows[at] = (int32_t)i;
                values[at] = sf_matrix_value(x, wanted[k]);
            }
        }
        sf_rows_passed(x, (sf_range){i, 1});
    }
}

SF_INLINE void copy_dense(const sf_matrix *x, sf_range rows, const batch *job) {
    for (int64_t done = 0; done < rows.count; done += DENSE_TILE) {
        const sf_range tile = sf_block_at(rows, done, DENSE_TILE);
        for (int64_t c = 0; c < job->count; c++) {
            for (int64_t i = tile.first; i < tile.first + tile.count; i++) {
                job->copies[c].values[i] = sf_matrix_value(x, i * x->columns + job->columns[c]);
            }
        }
        sf_rows_passed(x, tile);
    }
}

static void copy_share(const sf_column_store *store, const batch *job, int part) {
    const sf_matrix *x = store->design->x;
    const sf_range rows = sf_share_of_rows(x, part, store->parts);
    if (sf_matrix_is_sparse(x)) {
        int64_t *cursors = job->cursors + part * job->count;
        SF_SPECIALISE_SPARSE(copy_sparse, x, rows, store->places, job, cursors);
    } else {
        SF_SPECIALISE_DENSE(copy_dense, x, rows, job);
    }
}

/* Only a full column can lie far from 0 beside its spread, and it can be centred for good. */
static void apply_view(const sf_design *design, int64_t column, sf_column_copy *copy) {
    const bool full = copy->whole_count == sf_whole_rows(design->x);
    const double scale = sf_design_scale(design, column);
    const double center = full ? sf_design_center(design, column) : 0;
    for (int64_t k = 0; k < copy->count && (scale != 1 || center != 0); k++) {
        copy->values[k] = (copy->values[k] - center) * scale;
    }
    copy->offset = (sf_design_center(design, column) - center) * scale;
    copy->rows = full ? NULL : copy->rows;
}

/* Sets the counts and cursors, and returns the number of entries. */
static int64_t lay_out(const sf_column_store *store, const batch *job) {
    const sf_matrix *x = store->design->x;
    int64_t total = 0;
    for (int64_t c = 0; c < job->count; c++) {
        int64_t count = sf_matrix_is_sparse(x) ? 0 : x->rows;
        for (int part = 0; part < store->parts && sf_matrix_is_sparse(x); part++) {
            job->cursors[part * job->count + c] = total + count;
            count += store->counts[part][job->columns[c]];
        }
        job->copies[c].count = count;
        job->whole_counts[c] = (double)count;
        total += count;
    }
    sf_sum_across(sf_cluster_of(x), job->count, job->whole_counts);
    for (int64_t c = 0; c < job->count; c++) {
        job->copies[c].whole_count = (int64_t)job->whole_counts[c];
    }
    return total;
}

steadfit_status sf_column_store_add(sf_column_store *store, int64_t count, const int64_t *columns) {
    SF_SCOPED_ARENA(scratch);
    const sf_design *design = store->design;
    const bool sparse = sf_matrix_is_sparse(design->x);
    batch job = {.count = count,
                 .columns = columns,
                 .copies = SF_NEW(&store->memory, sf_column_copy, count),
                 .cursors = SF_NEW(&scratch, int64_t, store->parts * count),
                 .whole_counts = SF_NEW(&scratch, double, count)};
    if (scratch.failed || store->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const int64_t entries = lay_out(store, &job);
    job.values = SF_NEW_SPILLED(&store->memory, sf_spill_of(design->x), double, entries);
    job.rows =
        SF_NEW_SPILLED(&store->memory, sf_spill_of(design->x), int32_t, sparse ? entries : 0);
    if (store->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t c = 0, first = 0; c < count; first += job.copies[c++].count) {
        job.copies[c].values = job.values + first;
        job.copies[c].rows = sparse ? job.rows + first : NULL;
        store->copies[columns[c]] = &job.copies[c];
        store->places[columns[c]] = (int32_t)(c + 1);
    }
#pragma omp parallel num_threads(store->parts) if (store->parts > 1)
    {
#pragma omp for schedule(static, 1)
        for (int part = 0; part < store->parts; part++) {
            copy_share(store, &job, part);
        }
#pragma omp for schedule(static, 8)
        for (int64_t c = 0; c < count; c++) {
            apply_view(design, columns[c], &job.copies[c]);
            store->places[columns[c]] = 0;
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_column_store_start(sf_column_store *store, const sf_design *design) {
    const sf_matrix *x = design->x;
    const bool sparse = sf_matrix_is_sparse(x);
    sf_arena *memory = &store->memory;
    *store = (sf_column_store){.design = design,
                               .parts = sf_run_threads_for(design->run, sf_product_work(x) / 4)};
    if (sparse && (x->rows > INT32_MAX || x->columns >= INT32_MAX)) {
        return SF_FAIL(design->run->error, STEADFIT_FIT_FAILED,
                       "a wide sparse lasso is limited to 2^31 - 2 rows and columns");
    }
    store->copies = SF_NEW(memory, sf_column_copy *, x->columns + 1);
    store->places = SF_NEW(memory, int32_t, x->columns);
    store->counts = SF_NEW(memory, int32_t *, store->parts);
    for (int part = 0; part < store->parts && sparse && !memory->failed; part++) {
        store->counts[part] = SF_NEW(memory, int32_t, x->columns);
    }
    sf_column_copy *ones = SF_NEW(memory, sf_column_copy, 1);
    double *values = SF_NEW(memory, double, x->rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t i = 0; i < x->rows; i++) {
        values[i] = 1;
    }
    *ones = (sf_column_copy){.count = x->rows, .whole_count = sf_whole_rows(x), .values = values};
    store->copies[x->columns] = ones;
    if (sparse) {
#pragma omp parallel for num_threads(store->parts) schedule(static, 1) if (store->parts > 1)
        for (int part = 0; part < store->parts; part++) {
            SF_SPECIALISE_SPARSE(count_entries, x, sf_share_of_rows(x, part, store->parts),
                                 store->counts[part]);
        }
    }
    return STEADFIT_OK;
}
