/* How a pass cuts the rows: a fixed share for each thread, and blocks that stay in cache. */
#ifndef SF_LINALG_BLOCKS_H
#define SF_LINALG_BLOCKS_H

#include "base/run.h"
#include "kernels/kernels.h"

enum { SF_BLOCK_ROWS = 256 };

/* Multiply-adds of one product with the matrix, counting a few for each row's overhead. */
double sf_product_work(const sf_matrix *x);

/* The same over all processes' rows. */
double sf_whole_product_work(const sf_matrix *x);

/* One of `parts` consecutive ranges of about equal work. */
sf_range sf_share_of_rows(const sf_matrix *x, int part, int parts);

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
