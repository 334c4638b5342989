#include "linalg/submatrix.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "kernels/prefetch.h"
#include "kernels/specialise.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/parallel.h"

enum { ROWS_AHEAD = 8 };

/* One of a matrix's arrays, which has `bytes` for each entry, or 0 if it is absent. */
typedef struct copying {
    const char *from;
    char *to;
    size_t bytes;
} copying;

typedef struct gathering {
    const sf_matrix *x;
    int64_t count;
    const int64_t *rows;
    const int64_t *offsets;
    const copying *arrays;
    int parts;
} gathering;

static void gather_part(const void *context, int64_t part) {
    const gathering job = *(const gathering *)context;
    const sf_range places = sf_even_part(job.count, (int)part, job.parts);
    SF_FOR_EACH_LISTED (i, job.x, job.rows, places) {
        sf_prefetch_row(job.x, job.rows[sf_min_count(i + ROWS_AHEAD, job.count - 1)]);
        const int64_t entries = job.offsets[i + 1] - job.offsets[i];
        for (const copying *array = job.arrays; array < job.arrays + 2 && entries > 0; array++) {
            if (array->to != NULL) {
                memcpy(array->to + job.offsets[i] * array->bytes,
                       array->from + sf_matrix_start(job.x, job.rows[i]) * array->bytes,
                       entries * array->bytes);
            }
        }
    }
}

sf_matrix sf_gather_rows(int threads, const sf_matrix *x, int64_t count, const int64_t *rows,
                         sf_arena *memory) {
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
    copying arrays[] = {{x->values, NULL, (size_t)sf_value_size(x)},
                        {x->indices, NULL, sf_matrix_is_sparse(x) ? index_bytes : 0}};
    for (int k = 0; k < 2; k++) {
        arrays[k].to = arrays[k].bytes > 0
                           ? sf_arena_spill(memory, sf_spill_of(x), offsets[count], arrays[k].bytes)
                           : NULL;
    }
    if (!memory->failed) {
        const int parts = sf_run_threads_for(&(sf_run){.threads = threads}, (double)offsets[count]);
        sf_for_each_part(parts, gather_part, &(gathering){x, count, rows, offsets, arrays, parts});
    }
    copy.values = arrays[0].to;
    if (sf_matrix_is_sparse(x)) {
        copy.indices = arrays[1].to;
        copy.offsets = offsets;
        copy.wide_offsets = true;
    }
    return copy;
}

bool sf_can_narrow(const sf_matrix *x) {
    return sf_matrix_is_sparse(x) && !sf_is_sharded(x) && !sf_is_paged(x) &&
           x->columns <= INT32_MAX;
}

bool sf_is_worth_narrowing(const sf_matrix *x) {
    return sf_can_narrow(x) && 2 * sf_matrix_entries(x) < x->columns;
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

typedef struct selection {
    int64_t count;
    const int64_t *columns;
    int32_t *places; /* sparse: each column's place in the subset, from 1 */
    int64_t *offsets;
    int32_t *indices;
    double *values;
} selection;

SF_INLINE void dense_copy(const sf_matrix *x, int64_t row, const selection *chosen) {
    for (int64_t c = 0; c < chosen->count; c++) {
        chosen->values[row * chosen->count + c] =
            sf_matrix_value(x, row * x->columns + chosen->columns[c]);
    }
}

SF_INLINE int64_t sparse_count(const sf_matrix *x, int64_t row, const int32_t *places) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t count = 0;
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        count += places[sf_matrix_index(x, entry)] != 0;
    }
    return count;
}

/* Every entry is written, and the unwanted are written over: a branch would mispredict. */
SF_INLINE void sparse_copy(const sf_matrix *x, int64_t row, const selection *chosen) {
    const int64_t end = chosen->offsets[row + 1];
    for (int64_t at = chosen->offsets[row], entry = sf_matrix_start(x, row); at < end; entry++) {
        const int32_t place = chosen->places[sf_matrix_index(x, entry)];
        chosen->indices[at] = place - 1;
        chosen->values[at] = sf_matrix_value(x, entry);
        at += place != 0;
    }
}

typedef struct subset_job {
    const sf_design *design;
    const selection *chosen;
    int parts;
    const sf_matrix *copy;
    double *row_squares;
} subset_job;

static void count_part(const void *context, int64_t part) {
    const subset_job *job = context;
    const sf_matrix *x = job->design->x;
    const sf_range rows = sf_part_of_rows(x, (int)part, job->parts);
    SF_FOR_EACH_ROW (i, x, rows) {
        job->chosen->offsets[i + 1] = SF_SPECIALISE_SPARSE(sparse_count, x, i, job->chosen->places);
    }
}

static void copy_part(const void *context, int64_t part) {
    const subset_job *job = context;
    const sf_matrix *x = job->design->x;
    const sf_range rows = sf_part_of_rows(x, (int)part, job->parts);
    SF_FOR_EACH_ROW (i, x, rows) {
        SF_SPECIALISE(copy, x, i, job->chosen);
        job->design->run->kernels->row_squares(job->copy, (sf_range){i, 1}, job->row_squares + i);
    }
}

/* Sets the places and offsets, and returns the number of entries. */
static int64_t lay_out_sparse(const sf_design *design, int threads, const selection *chosen) {
    const sf_matrix *x = design->x;
    for (int64_t c = 0; c < chosen->count; c++) {
        chosen->places[chosen->columns[c]] = (int32_t)(c + 1);
    }
    sf_for_each_part(threads, count_part,
                     &(subset_job){.design = design, .chosen = chosen, .parts = threads});
    for (int64_t i = 0; i < x->rows; i++) {
        chosen->offsets[i + 1] += chosen->offsets[i];
    }
    return chosen->offsets[x->rows];
}

steadfit_status sf_design_subset(const sf_design *design, int64_t count, const int64_t *columns,
                                 sf_arena *memory, sf_design *subset) {
    SF_SCOPED_ARENA(scratch);
    const sf_run *run = design->run;
    const sf_matrix *x = design->x;
    const bool sparse = sf_matrix_is_sparse(x) && count > 0;
    const int threads = sf_run_threads_for(run, sf_product_work(x));
    selection chosen = {.count = count, .columns = columns};
    int64_t entries = sparse ? 0 : x->rows * count;
    if (sparse) {
        chosen.places = SF_NEW(&scratch, int32_t, x->columns);
        chosen.offsets = SF_NEW(memory, int64_t, x->rows + 1);
        entries = scratch.failed || memory->failed ? 0 : lay_out_sparse(design, threads, &chosen);
        chosen.indices = SF_NEW_SPILLED(memory, sf_spill_of(x), int32_t, entries);
    }
    chosen.values = SF_NEW_SPILLED(memory, sf_spill_of(x), double, entries);
    sf_matrix *copy = SF_NEW(memory, sf_matrix, 1);
    double *row_squares = SF_NEW(memory, double, x->rows);
    *subset = *design;
    subset->x = copy;
    subset->levels = (sf_range){0, 0};
    subset->row_squares = row_squares;
    subset->centers = sf_pick(design->centers, count, columns, memory);
    subset->scales = sf_pick(design->scales, count, columns, memory);
    if (scratch.failed || memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    *copy = (sf_matrix){.rows = x->rows,
                        .columns = count,
                        .values = chosen.values,
                        .offsets = chosen.offsets,
                        .indices = chosen.indices,
                        .wide_offsets = true,
                        .paged = x->paged};
    if (count > 0) {
        sf_for_each_part(threads, copy_part,
                         &(subset_job){design, &chosen, threads, copy, row_squares});
    }
    sf_rows_derive(x, copy, memory);
    return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}

int64_t sf_entry_from(const sf_matrix *x, int64_t row, int64_t column) {
    int64_t low = sf_matrix_start(x, row);
    if (!sf_matrix_is_sparse(x)) {
        return low + column;
    }
    for (int64_t high = sf_matrix_start(x, row + 1); low < high;) {
        const int64_t middle = (low + high) / 2;
        if (sf_matrix_index(x, middle) < column) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

double sf_matrix_at(const sf_matrix *x, int64_t row, int64_t column) {
    const int64_t entry = sf_entry_from(x, row, column);
    const bool is_stored =
        entry < sf_matrix_start(x, row + 1) && sf_entry_column(x, row, entry) == column;
    return is_stored ? sf_matrix_value(x, entry) : 0;
}
