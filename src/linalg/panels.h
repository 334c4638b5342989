/* What the Gram matrices and factors of linalg are built from: the symmetric products of a dense
 * panel, and a loop over blocks that can be cancelled. */
#ifndef SF_LINALG_PANELS_H
#define SF_LINALG_PANELS_H

#include "linalg/rows.h"

/* triangle += sign P'P, for a dense P. The triangle has P's width and type of value. */
void sf_add_outer_products(const sf_matrix *panel, double sign, void *triangle);

/* Vectors of `length` numbers that start `stride` apart. */
typedef struct sf_panel {
    const double *values;
    int64_t length;
    int64_t stride;
} sf_panel;

/* Adds some lines of the lower triangle of sign PP' to `out`, whose lines lie `stride` apart. */
void sf_add_inner_products(sf_panel panel, sf_range lines, double sign, double *out,
                           int64_t stride);

/* Items that are split evenly into a part for each thread, and those into blocks. */
typedef struct sf_blocking {
    int64_t count;
    int64_t block_size;
    int parts;
    double cost; /* of all items, in processor cycles */
} sf_blocking;

typedef void sf_block_body(const void *context, sf_range block, int part);

/* A part's blocks come in order. It polls the run's monitor about every SF_POLL_COST cycles. */
steadfit_status sf_for_each_block(const sf_run *run, sf_blocking blocking, sf_block_body *body,
                                  const void *context);

#define SF_POLL_COST 3e7

#endif
