#include "linalg/column_store.h"

#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/specialise.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/parallel.h"

enum { DENSE_TILE = 16, RUN = 1024, GROUP = 4, AHEAD = 8 };

int64_t sf_column_entries_before(const sf_column_copy *column, int64_t row) {
    if (column->rows == NULL) {
        return row;
    }
    int64_t low = 0;
    for (int64_t high = column->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        low = column->rows[middle] < row ? middle + 1 : low;
        high = column->rows[middle] < row ? high : middle;
    }
    return low;
}

/* A sparse column's entries as a matrix of one row, which the kernels take. */
static sf_matrix as_row(const sf_column_copy *column, const int64_t ends[2]) {
    return (sf_matrix){.rows = 1,
                       .values = column->values,
                       .offsets = ends,
                       .indices = column->rows,
                       .wide_offsets = true};
}

double sf_column_dot(const sf_run *run, const sf_column_copy *column, const double *vector) {
    if (column->rows == NULL) {
        return run->kernels->dot(column->count, column->values, vector);
    }
    const int64_t ends[2] = {0, column->count};
    const sf_matrix row = as_row(column, ends);
    return run->kernels->row_dot(&row, 0, vector);
}

void sf_column_add(const sf_run *run, const sf_column_copy *column, sf_range entries,
                   double multiplier, double *vector) {
    if (column->rows == NULL) {
        run->kernels->add(entries.count, multiplier, column->values + entries.first,
                          vector + entries.first);
        return;
    }
    const int64_t ends[2] = {entries.first, entries.first + entries.count};
    const sf_matrix row = as_row(column, ends);
    run->kernels->row_add(&row, 0, multiplier, vector);
}

/* The columns that are being copied. A thread writes column c's next entry at cursors[c]. */
typedef struct batch {
    const sf_column_store *store;
    int64_t count;
    const int64_t *columns;
    sf_column_copy *copies;
    int32_t *rows;
    double *values;
    int64_t *cursors; /* parts x count */
    double *global_counts;
} batch;

/* Where one thread puts a sparse batch. */
typedef struct writer {
    const int32_t *places;
    int64_t *cursors;
    int32_t *rows;
    double *values;
} writer;

SF_INLINE void count_entries(const sf_matrix *x, sf_range rows, int32_t *counts) {
    SF_FOR_EACH_BLOCK (block, x, rows, SF_BLOCK_ROWS) {
        const int64_t end = sf_matrix_start(x, block.first + block.count);
        for (int64_t entry = sf_matrix_start(x, block.first); entry < end; entry++) {
            counts[sf_matrix_index(x, entry)]++;
        }
    }
}

/* Lists the wanted entries without a branch that could not be predicted. Here and below a group's
 * loads come first, since a load may have to wait to learn where the store before it goes. */
SF_INLINE int list_wanted(const sf_matrix *x, sf_range entries, const bool *wanted,
                          int32_t *listed) {
    int found = 0;
    int k = 0;
    for (; k + 2 * GROUP <= entries.count; k += 2 * GROUP) {
        int flags[2 * GROUP];
        for (int g = 0; g < 2 * GROUP; g++) {
            flags[g] = wanted[sf_matrix_index(x, entries.first + k + g)];
        }
        for (int g = 0; g < 2 * GROUP; g++) {
            listed[found] = k + g;
            found += flags[g];
        }
    }
    for (; k < entries.count; k++) {
        listed[found] = k;
        found += wanted[sf_matrix_index(x, entries.first + k)];
    }
    return found;
}

/* The processor's own prefetching cannot follow so many columns. */
SF_INLINE void copy_group(const sf_matrix *x, int64_t row, int64_t first, const int32_t *listed,
                          int count, const writer *to) {
    int64_t *cursors[GROUP];
    int64_t targets[GROUP];
    double values[GROUP];
    for (int g = 0; g < count; g++) {
        cursors[g] = to->cursors + to->places[sf_matrix_index(x, first + listed[g])];
        targets[g] = *cursors[g];
        values[g] = sf_matrix_value(x, first + listed[g]);
    }
    for (int g = 0; g < count; g++) {
        *cursors[g] = targets[g] + 1;
        to->rows[targets[g]] = (int32_t)row;
        to->values[targets[g]] = values[g];
        __builtin_prefetch(to->rows + targets[g] + AHEAD, 1);
        __builtin_prefetch(to->values + targets[g] + AHEAD / 2, 1);
    }
}

SF_INLINE void copy_sparse(const sf_matrix *x, sf_range rows, const bool *wanted, writer to) {
    int32_t listed[RUN] = {0};
    SF_FOR_EACH_ROW (i, x, rows) {
        const int64_t start = sf_matrix_start(x, i);
        const sf_range row = {start, sf_matrix_start(x, i + 1) - start};
        for (int64_t done = 0; done < row.count; done += RUN) {
            const sf_range entries = sf_block_at(row, done, RUN);
            const int found = list_wanted(x, entries, wanted, listed);
            int k = 0;
            for (; k + GROUP <= found; k += GROUP) {
                copy_group(x, i, entries.first, listed + k, GROUP, &to);
            }
            for (; k < found; k++) {
                copy_group(x, i, entries.first, listed + k, 1, &to);
            }
        }
    }
}

SF_INLINE void copy_dense(const sf_matrix *x, sf_range rows, const batch *job) {
    SF_FOR_EACH_BLOCK (tile, x, rows, DENSE_TILE) {
        for (int64_t c = 0; c < job->count; c++) {
            for (int64_t i = tile.first; i < tile.first + tile.count; i++) {
                job->copies[c].values[i] = sf_matrix_value(x, i * x->columns + job->columns[c]);
            }
        }
    }
}

static void copy_part(const void *context, int64_t part) {
    const batch *job = context;
    const sf_column_store *store = job->store;
    const sf_matrix *x = store->design->x;
    const sf_range rows = store->ranges[part];
    if (sf_matrix_is_sparse(x)) {
        const writer to = {store->places, job->cursors + part * job->count, job->rows, job->values};
        SF_SPECIALISE_SPARSE(copy_sparse, x, rows, store->wanted, to);
    } else {
        SF_SPECIALISE_DENSE(copy_dense, x, rows, job);
    }
}

/* Only a full column can lie far from 0 beside its spread, and it can be centred for good. */
static void apply_view(const sf_design *design, int64_t column, sf_column_copy *copy) {
    const bool full = copy->global_count == sf_global_rows(design->x);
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
        job->global_counts[c] = (double)count;
        total += count;
    }
    sf_rows_sum_array(x, job->count, job->global_counts);
    for (int64_t c = 0; c < job->count; c++) {
        job->copies[c].global_count = (int64_t)job->global_counts[c];
    }
    return total;
}

sf_range sf_column_store_part(const sf_column_store *store, int64_t column, int part) {
    if (store->copies[column]->rows == NULL) {
        return store->ranges[part];
    }
    sf_range entries = {0, store->counts[part][column]};
    for (int earlier = 0; earlier < part; earlier++) {
        entries.first += store->counts[earlier][column];
    }
    return entries;
}

static void finish_column(const void *context, int64_t c) {
    const batch *job = context;
    apply_view(job->store->design, job->columns[c], &job->copies[c]);
    job->store->wanted[job->columns[c]] = false;
}

steadfit_status sf_column_store_add(sf_column_store *store, int64_t count, const int64_t *columns) {
    SF_SCOPED_ARENA(scratch);
    const sf_design *design = store->design;
    const bool sparse = sf_matrix_is_sparse(design->x);
    batch job = {.store = store,
                 .count = count,
                 .columns = columns,
                 .copies = SF_NEW(&store->memory, sf_column_copy, count),
                 .cursors = SF_NEW(&scratch, int64_t, store->parts * count),
                 .global_counts = SF_NEW(&scratch, double, count)};
    if (scratch.failed || store->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const int64_t entries = lay_out(store, &job);
    job.values = SF_NEW_SPILLED(&store->memory, sf_spill_of(design->x), double, entries + AHEAD);
    job.rows = SF_NEW_SPILLED(&store->memory, sf_spill_of(design->x), int32_t,
                              sparse ? entries + AHEAD : 0);
    if (store->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t c = 0, first = 0; c < count; first += job.copies[c++].count) {
        job.copies[c].values = job.values + first;
        job.copies[c].rows = sparse ? job.rows + first : NULL;
        store->copies[columns[c]] = &job.copies[c];
        store->places[columns[c]] = (int32_t)c;
        store->wanted[columns[c]] = true;
    }
    sf_for_each_part(store->parts, copy_part, &job);
    sf_for_each(store->parts, count, 8, finish_column, &job);
    return STEADFIT_OK;
}

static void count_part(const void *context, int64_t part) {
    const sf_column_store *store = context;
    SF_SPECIALISE_SPARSE(count_entries, store->design->x, store->ranges[part], store->counts[part]);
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
    store->wanted = SF_NEW(memory, bool, x->columns);
    store->counts = SF_NEW(memory, int32_t *, store->parts);
    store->ranges = SF_NEW(memory, sf_range, store->parts);
    for (int part = 0; part < store->parts && !memory->failed; part++) {
        store->ranges[part] = sf_part_of_rows(x, part, store->parts);
        store->counts[part] = SF_NEW(memory, int32_t, sparse ? x->columns : 0);
    }
    sf_column_copy *ones = SF_NEW(memory, sf_column_copy, 1);
    double *values = SF_NEW(memory, double, x->rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t i = 0; i < x->rows; i++) {
        values[i] = 1;
    }
    *ones = (sf_column_copy){.count = x->rows, .global_count = sf_global_rows(x), .values = values};
    store->copies[x->columns] = ones;
    if (sparse) {
        sf_for_each_part(store->parts, count_part, store);
    }
    return STEADFIT_OK;
}
