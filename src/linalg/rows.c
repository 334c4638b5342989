#include "linalg/rows.h"

#include "linalg/paging.h"
#include "platform/limits.h"

/* ---- The global shape ------------------------------------------------------------------- */

enum { SAMPLED_ROWS = 512 };

static double sample_pairs(const sf_matrix *x) {
    const int64_t step = 1 + sf_global_rows(x) / SAMPLED_ROWS;
    double pairs = 0;
    double sampled = 0;
    for (int64_t i = (step - sf_first_row(x) % step) % step; i < x->rows; i += step) {
        const double length = (double)(sf_matrix_start(x, i + 1) - sf_matrix_start(x, i));
        pairs += length * (length + 8) / 2;
        sampled++;
    }
    SF_SUM_EACH(sf_cluster_of(x), &pairs, &sampled);
    return pairs / sampled;
}

double sf_row_pairs(const sf_matrix *x) {
    return x->global != NULL ? x->global->row_pairs : sample_pairs(x);
}

void sf_join_shards(steadfit_cluster *cluster, sf_matrix *x, sf_arena *memory) {
    sf_global *global = cluster != NULL ? SF_NEW(memory, sf_global, 1) : NULL;
    x->global = global;
    if (global != NULL) {
        const sf_place place = sf_place_of(cluster, x->rows);
        *global = (sf_global){.cluster = cluster,
                              .first_row = place.first,
                              .rows = place.total,
                              .entries = sf_total_count(cluster, sf_matrix_entries(x))};
        global->row_pairs = sf_matrix_is_sparse(x) ? sample_pairs(x) : 0;
    }
}

static const void *gather_entries(const sf_matrix *x, const char *array, size_t size,
                                  sf_arena *memory) {
    const int64_t count = sf_matrix_entries(x);
    const char *local = count > 0 ? array + (size_t)sf_matrix_start(x, 0) * size : NULL;
    return memory->failed ? NULL
                          : sf_gather_across(sf_cluster_of(x), local, count, size, memory, NULL);
}

static const int64_t *gather_offsets(const sf_matrix *x, sf_arena *memory) {
    const bool leads = sf_rank_in(sf_cluster_of(x)) == 0;
    int64_t *local = SF_NEW(memory, int64_t, x->rows + 1);
    if (memory->failed) {
        return NULL;
    }
    const int64_t before = sf_place_of(sf_cluster_of(x), sf_matrix_entries(x)).first;
    for (int64_t i = 0; i <= x->rows; i++) {
        local[i] = before + sf_matrix_start(x, i) - sf_matrix_start(x, 0);
    }
    return sf_gather_across(sf_cluster_of(x), local + !leads, x->rows + leads, sizeof *local,
                            memory, NULL);
}

sf_matrix sf_gather_global(const sf_matrix *x, sf_arena *memory) {
    sf_matrix global = *x;
    if (x->global == NULL) {
        return global;
    }
    global.global = NULL;
    global.rows = x->global->rows;
    if (x->value_type != SF_ONES) {
        global.values = gather_entries(x, x->values, (size_t)sf_value_size(x), memory);
    }
    if (sf_matrix_is_sparse(x)) {
        const size_t size = x->wide_indices ? sizeof(int64_t) : sizeof(int32_t);
        global.indices = gather_entries(x, x->indices, size, memory);
        global.offsets = gather_offsets(x, memory);
        global.wide_offsets = true;
    }
    return global;
}

/* ---- Parts and blocks ------------------------------------------------------------------- */

enum { ROW_OVERHEAD = 16, BLOCK_ENTRIES = 24 * 1024, FEWEST_BLOCK_ROWS = 4 };

static int64_t work_before(const sf_matrix *x, int64_t row) {
    return sf_matrix_start(x, row) - sf_matrix_start(x, 0) + ROW_OVERHEAD * row;
}

double sf_product_work(const sf_matrix *x) {
    return (double)work_before(x, x->rows);
}

double sf_global_product_work(const sf_matrix *x) {
    return (double)(sf_global_entries(x) + ROW_OVERHEAD * sf_global_rows(x));
}

static int64_t part_start(const sf_matrix *x, int part, int parts) {
    if (part == parts) {
        return x->rows;
    }
    const int64_t wanted = work_before(x, x->rows) / parts * part;
    int64_t low = 0;
    int64_t high = x->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(x, middle) < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

sf_range sf_part_of_rows(const sf_matrix *x, int part, int parts) {
    const int64_t first = part_start(x, part, parts);
    return (sf_range){first, part_start(x, part + 1, parts) - first};
}

sf_matrix sf_matrix_rows(const sf_matrix *x, sf_range rows) {
    sf_matrix part = *x;
    part.rows = rows.count;
    part.global = NULL;
    if (sf_matrix_is_sparse(x)) {
        part.offsets = (const char *)x->offsets +
                       rows.first * (x->wide_offsets ? sizeof(int64_t) : sizeof(int32_t));
    } else {
        part.values = (const char *)x->values + rows.first * x->columns * sf_value_size(x);
    }
    return part;
}

int64_t sf_rows_per_block(const sf_matrix *x) {
    const int64_t row_entries = x->rows > 0 ? sf_matrix_entries(x) / x->rows : 0;
    const int64_t rows =
        FEWEST_BLOCK_ROWS * (1 + BLOCK_ENTRIES / FEWEST_BLOCK_ROWS / (row_entries + 1));
    return rows < SF_BLOCK_ROWS ? rows : SF_BLOCK_ROWS;
}

/* ---- Reductions ------------------------------------------------------------------------- */

double sf_rows_sum(const sf_matrix *x, double local) {
    return sf_total(sf_cluster_of(x), local);
}

int64_t sf_rows_count(const sf_matrix *x, int64_t local) {
    return sf_total_count(sf_cluster_of(x), local);
}

double sf_rows_max(const sf_matrix *x, double local) {
    return sf_most(sf_cluster_of(x), local);
}

bool sf_rows_any(const sf_matrix *x, bool local) {
    return sf_any(sf_cluster_of(x), local);
}

bool sf_rows_hold_max(const sf_matrix *x, double local) {
    return sf_has_most(sf_cluster_of(x), local);
}

sf_place sf_rows_place(const sf_matrix *x, int64_t count) {
    return sf_place_of(sf_cluster_of(x), count);
}

void *sf_rows_gather(const sf_matrix *x, const void *items, int64_t count, size_t size,
                     sf_arena *memory, sf_place *place) {
    return sf_gather_across(sf_cluster_of(x), items, count, size, memory, place);
}

void sf_rows_sum_array(const sf_matrix *x, int64_t count, double *values) {
    sf_sum_across(sf_cluster_of(x), count, values);
}

void sf_rows_max_array(const sf_matrix *x, int64_t count, double *values) {
    sf_max_across(sf_cluster_of(x), count, values);
}

/* ---- Paging ----------------------------------------------------------------------------- */

bool sf_has_room_for_squares(const sf_run *run, const sf_matrix *x, double size) {
    return !sf_must_stream(x) ||
           (run->threads + 2) * size * size * sizeof(double) <= sf_usable_memory(run) / 2;
}

/* A copy of a matrix still names the original's files, but its arrays lie elsewhere. */
static void page_array(const sf_buffer *file, const void *array, size_t from, size_t to,
                       sf_paging *act) {
    if (array != NULL && array == file->start) {
        act(file, from, to);
    }
}

void sf_page_rows(const sf_matrix *x, sf_range rows, sf_paging *act) {
    const size_t from = (size_t)sf_matrix_start(x, rows.first);
    const size_t to = (size_t)sf_matrix_start(x, rows.first + rows.count);
    page_array(x->paged->values, x->values, from * sizeof(double), to * sizeof(double), act);
    page_array(x->paged->indices, x->indices, from * sizeof(int32_t), to * sizeof(int32_t), act);
}

void sf_page_out_passed(const sf_matrix *x, sf_range rows) {
    sf_page_rows(x, rows, sf_buffer_passed);
}
