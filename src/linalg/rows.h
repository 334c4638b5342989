/* A matrix may be one process's share of a larger one: consecutive rows, possibly none. Choices
 * and random draws go by the whole, so they are the same on every process, and for any number. */
#ifndef SF_LINALG_ROWS_H
#define SF_LINALG_ROWS_H

#include "base/run.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"
#include "platform/cluster.h"

typedef struct sf_global {
    steadfit_cluster *cluster;
    int64_t first_row; /* of the share */
    int64_t rows;
    int64_t entries;
    double row_pairs;
} sf_global;

/* Makes the processes' matrices the shares of one. They must have the same columns and storage.
 * Check `memory` afterwards. */
void sf_join_shards(steadfit_cluster *cluster, sf_matrix *x, sf_arena *memory);

/* NULL unless the matrix is a share. */
static inline steadfit_cluster *sf_cluster_of(const sf_matrix *x) {
    return x->global != NULL ? x->global->cluster : NULL;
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

/* The share's own number for a row of the whole, or -1 if another process has it. */
static inline int64_t sf_local_row(const sf_matrix *x, int64_t row) {
    row -= sf_first_row(x);
    return row >= 0 && row < x->rows ? row : -1;
}

/* ---- Reductions over all rows ----------------------------------------------------------- */

/* Each takes what the local rows give, and returns what all rows give. They are collective: every
 * process must make the same calls in the same order, on the thread that called the library. */
double sf_rows_sum(const sf_matrix *x, double local);
int64_t sf_rows_count(const sf_matrix *x, int64_t local);
double sf_rows_max(const sf_matrix *x, double local);
bool sf_rows_any(const sf_matrix *x, bool local);

/* In place. */
void sf_rows_sum_array(const sf_matrix *x, int64_t count, double *values);
void sf_rows_max_array(const sf_matrix *x, int64_t count, double *values);

/* Sums the variables that the arguments point to, in one round. */
#define SF_ROWS_SUM_EACH(x, ...) SF_SUM_EACH(sf_cluster_of(x), __VA_ARGS__)

/* The pairs of entries in a sparse row, with some overhead for each entry: a mean over a sample. */
double sf_row_pairs(const sf_matrix *x);

/* A copy of the whole on every process; of a matrix that is no share, itself. Check `memory`. */
sf_matrix sf_gather_global(const sf_matrix *x, sf_arena *memory);

/* How a pass cuts the rows: a fixed share for each thread, and blocks that stay in cache. */

enum { SF_BLOCK_ROWS = 256 };

/* Multiply-adds of one product with the matrix, counting a few for each row's overhead. */
double sf_product_work(const sf_matrix *x);

/* The same over all processes' rows. */
double sf_global_product_work(const sf_matrix *x);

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

/* The block of a share that starts `done` rows into it. */
static inline sf_range sf_block_at(sf_range share, int64_t done, int64_t rows_per_block) {
    const int64_t left = share.count - done;
    return (sf_range){share.first + done, left < rows_per_block ? left : rows_per_block};
}

#endif
