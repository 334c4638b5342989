/* Copies of the design's columns, made as they are asked for. */
#ifndef SF_LASSO_COLUMNS_H
#define SF_LASSO_COLUMNS_H

#include "data/design.h"

/* The design's column is these values less the offset. */
typedef struct sf_column_copy {
    int64_t count;
    int64_t whole_count; /* over all processes */
    int32_t *rows;       /* NULL if every row has a value */
    double *values;
    double offset;
} sf_column_copy;

typedef struct sf_column_store {
    const sf_design *design;
    sf_arena memory;
    sf_column_copy **copies; /* one for each column and the intercept; NULL until it is copied */
    int parts;
    int32_t **counts; /* sparse: each column's entries in each thread's share of the rows */
    int32_t *places;  /* sparse: a column's place among those being copied, from 1 */
} sf_column_store;

/* Release `memory` at the end, even after a failure. */
steadfit_status sf_column_store_start(sf_column_store *store, const sf_design *design);

/* Copies columns that the store lacks, given in increasing order, in one scan of the rows. */
steadfit_status sf_column_store_add(sf_column_store *store, int64_t count, const int64_t *columns);

#endif
