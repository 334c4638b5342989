/* How numerical code reaches the rows, wherever they lie.
 *
 * A matrix may be one process's shard of a global one: consecutive rows, possibly none. Arrays with
 * a number for each row are local. Choices and random draws go by the global shape, so they are the
 * same on every process, and for any number of them.
 *
 * A matrix may also be larger than memory. The walks below then keep only a few megabytes of it
 * resident for each thread. */
#ifndef SF_LINALG_ROWS_H
#define SF_LINALG_ROWS_H

#include "base/arena.h"
#include "base/run.h"
#include "kernels/kernels.h"
#include "platform/cluster.h"

/* ---- The global shape ------------------------------------------------------------------- */

typedef struct sf_global {
    steadfit_cluster *cluster;
    int64_t first_row; /* of the shard */
    int64_t rows;
    int64_t entries;
    double row_pairs;
} sf_global;

/* Makes the processes' matrices the shards of one. They must have the same columns and storage.
 * Check `memory` afterwards. */
void sf_join_shards(steadfit_cluster *cluster, sf_matrix *x, sf_arena *memory);

static inline steadfit_cluster *sf_cluster_of(const sf_matrix *x) {
    return x->global != NULL ? x->global->cluster : NULL;
}

/* The same for a matrix that each process derived from its rows of `source`. */
static inline void sf_rows_derive(const sf_matrix *source, sf_matrix *x, sf_arena *memory) {
    sf_join_shards(sf_cluster_of(source), x, memory);
}

static inline int64_t sf_first_row(const sf_matrix *x) {
    return x->global != NULL ? x->global->first_row : 0;
}

static inline int64_t sf_global_rows(const sf_matrix *x) {
    return x->global != NULL ? x->global->rows : x->rows;
}

static inline int64_t sf_global_entries(const sf_matrix *x) {
    return x->global != NULL ? x->global->entries : sf_matrix_entries(x);
}

/* The local number of a global row, or -1 if another process has it. */
static inline int64_t sf_local_row(const sf_matrix *x, int64_t row) {
    row -= sf_first_row(x);
    return row >= 0 && row < x->rows ? row : -1;
}

/* The pairs of entries in a sparse row, with some overhead for each entry: a mean over a sample. */
double sf_row_pairs(const sf_matrix *x);

/* Multiply-adds of one product with the matrix, counting a few for each row's overhead. */
double sf_product_work(const sf_matrix *x);
double sf_global_product_work(const sf_matrix *x);

/* ---- What a method may count on --------------------------------------------------------- */

/* Then no process can visit every row, and each reduction is a round of messages. */
static inline bool sf_is_sharded(const sf_matrix *x) {
    return x->global != NULL;
}

/* Whether methods are to be chosen for reading the rows in order. Those for shards always are, and
 * no choice there may depend on one process's memory. */
static inline bool sf_must_stream(const sf_matrix *x) {
    return x->paged != NULL && !sf_is_sharded(x);
}

/* False if the rows must stream, and a square matrix of this size for each thread, with its sum
 * and its factor, would take most of what memory there is. */
bool sf_has_room_for_squares(const sf_run *run, const sf_matrix *x, double size);

/* ---- Reductions over all rows ----------------------------------------------------------- */

/* Each takes what the local rows give, and returns what all rows give. They are collective: every
 * process must make the same calls in the same order, on the thread that called the library. */
double sf_rows_sum(const sf_matrix *x, double local);
int64_t sf_rows_count(const sf_matrix *x, int64_t local);
double sf_rows_max(const sf_matrix *x, double local);
bool sf_rows_any(const sf_matrix *x, bool local);

/* Whether the first row with the largest value is a local one. */
bool sf_rows_hold_max(const sf_matrix *x, double local);

/* In place. */
void sf_rows_sum_array(const sf_matrix *x, int64_t count, double *values);
void sf_rows_max_array(const sf_matrix *x, int64_t count, double *values);

/* Sums the variables that the arguments point to, in one round. */
#define SF_ROWS_SUM_EACH(x, ...) SF_SUM_EACH(sf_cluster_of(x), __VA_ARGS__)

/* Where the items that the local rows give stand among those of all rows. */
sf_place sf_rows_place(const sf_matrix *x, int64_t count);

/* All those items, in the rows' order; without shards, `items` itself. NULL when memory runs out.
 * `place` may be NULL. */
void *sf_rows_gather(const sf_matrix *x, const void *items, int64_t count, size_t size,
                     sf_arena *memory, sf_place *place);

/* A copy of the global matrix on every process; without shards, `x` itself. Check `memory`. */
sf_matrix sf_gather_global(const sf_matrix *x, sf_arena *memory);

/* ---- A fixed part for each thread, and blocks that stay in cache ------------------------- */

enum { SF_BLOCK_ROWS = 256 };

static inline sf_range sf_all_rows(const sf_matrix *x) {
    return (sf_range){0, x->rows};
}

/* One of `parts` consecutive ranges of about equal work. */
sf_range sf_part_of_rows(const sf_matrix *x, int part, int parts);

/* One of `parts` consecutive ranges that split `count` items evenly. */
static inline sf_range sf_even_part(int64_t count, int part, int parts) {
    const int64_t first = count * part / parts;
    return (sf_range){first, count * (part + 1) / parts - first};
}

/* Some of the rows, as a matrix of their own that borrows the same arrays. */
sf_matrix sf_matrix_rows(const sf_matrix *x, sf_range rows);

/* The most rows, up to SF_BLOCK_ROWS, that a second visit still finds in cache. */
int64_t sf_rows_per_block(const sf_matrix *x);

/* The block that starts `done` rows into a range. */
static inline sf_range sf_block_at(sf_range rows, int64_t done, int64_t rows_per_block) {
    const int64_t left = rows.count - done;
    return (sf_range){rows.first + done, left < rows_per_block ? left : rows_per_block};
}

/* ---- Walks over the local rows ---------------------------------------------------------- */

/* Each is the head of a loop, and evaluates its arguments more than once. */

#define SF_FOR_EACH_ROW(row, x, range)                                                             \
    for (int64_t row = (range).first; (row) < (range).first + (range).count;                       \
         sf_rows_passed((x), (sf_range){(row), 1}), (row)++)

/* `block` is an sf_range of at most `step` rows. */
#define SF_FOR_EACH_BLOCK(block, x, range, step)                                                   \
    for (sf_range block = sf_block_at((range), 0, (step)); (block).count > 0;                      \
         sf_rows_passed((x), (block)),                                                             \
                  (block) =                                                                        \
                      sf_block_at((range), (block).first + (block).count - (range).first, (step)))

/* `place` goes through a range of the array `rows`, which should mostly increase. */
#define SF_FOR_EACH_LISTED(place, x, rows, places)                                                 \
    for (int64_t place = (places).first; (place) < (places).first + (places).count;                \
         sf_listed_row_passed((x), (rows), (place)), (place)++)

/* The walks' own steps. */
void sf_page_out_passed(const sf_matrix *x, sf_range rows);

static inline void sf_rows_passed(const sf_matrix *x, sf_range rows) {
    if (x->paged != NULL) {
        sf_page_out_passed(x, rows);
    }
}

static inline void sf_listed_row_passed(const sf_matrix *x, const int64_t *rows, int64_t place) {
    if (x->paged != NULL) {
        const bool follows = place > 0 && rows[place - 1] < rows[place];
        const int64_t first = follows ? rows[place - 1] + 1 : rows[place];
        sf_page_out_passed(x, (sf_range){first, rows[place] + 1 - first});
    }
}

#endif
