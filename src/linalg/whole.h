/* A matrix may be one process's share of a larger one: consecutive rows, possibly none. Choices
 * and random draws go by the whole, so they are the same on every process, and for any number. */
#ifndef SF_LINALG_WHOLE_H
#define SF_LINALG_WHOLE_H

#include "kernels/matrix.h"
#include "platform/cluster.h"

typedef struct sf_whole {
    steadfit_cluster *cluster;
    int64_t first_row; /* of the share */
    int64_t rows;
    int64_t entries;
    double row_pairs;
} sf_whole;

/* Makes the processes' matrices the shares of one. They must have the same columns and storage.
 * Check `memory` afterwards. */
void sf_join_shares(steadfit_cluster *cluster, sf_matrix *x, sf_arena *memory);

/* NULL unless the matrix is a share. */
static inline steadfit_cluster *sf_cluster_of(const sf_matrix *x) {
    return x->whole != NULL ? x->whole->cluster : NULL;
}

static inline int64_t sf_first_row(const sf_matrix *x) {
    return x->whole != NULL ? x->whole->first_row : 0;
}

static inline int64_t sf_whole_rows(const sf_matrix *x) {
    return x->whole != NULL ? x->whole->rows : x->rows;
}

static inline int64_t sf_whole_entries(const sf_matrix *x) {
    return x->whole != NULL ? x->whole->entries : sf_matrix_entries(x);
}

/* The share's own number for a row of the whole, or -1 if another process has it. */
static inline int64_t sf_own_row(const sf_matrix *x, int64_t row) {
    row -= sf_first_row(x);
    return row >= 0 && row < x->rows ? row : -1;
}

/* The pairs of entries in a sparse row, with some overhead for each entry: a mean over a sample. */
double sf_row_pairs(const sf_matrix *x);

/* A copy of the whole on every process; of a matrix that is no share, itself. Check `memory`. */
sf_matrix sf_gather_whole(const sf_matrix *x, sf_arena *memory);

#endif
