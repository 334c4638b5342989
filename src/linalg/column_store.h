/* Copies of the design's columns, made as they are asked for. */
#ifndef SF_LINALG_COLUMN_STORE_H
#define SF_LINALG_COLUMN_STORE_H

#include "linalg/design.h"

/* The design's column is these values less the offset. */
typedef struct sf_column_copy {
    int64_t count;
    int64_t global_count; /* over all processes */
    int32_t *rows;        /* NULL if every row has a value */
    double *values;
    double offset;
} sf_column_copy;

static inline int64_t sf_column_row(const sf_column_copy *column, int64_t entry) {
    return column->rows != NULL ? column->rows[entry] : entry;
}

/* How many of its entries lie in the rows before this one. */
int64_t sf_column_entries_before(const sf_column_copy *column, int64_t row);

/* These two take a vector with a number for each of this process's rows. */
double sf_column_dot(const sf_run *run, const sf_column_copy *column, const double *vector);

/* vector += multiplier column, for a range of its entries. */
void sf_column_add(const sf_run *run, const sf_column_copy *column, sf_range entries,
                   double multiplier, double *vector);

typedef struct sf_column_store {
    const sf_design *design;
    sf_arena memory;
    sf_column_copy **copies; /* one for each column and the intercept; NULL until it is copied */
    int parts;
    sf_range *ranges; /* of the rows, for each thread */
    int32_t **counts; /* sparse: each column's entries in each thread's part of the rows */
    bool *wanted;     /* sparse: the columns that are being copied */
    int32_t *places;  /* and their places among those */
} sf_column_store;

/* Release `memory` at the end, even after a failure. */
steadfit_status sf_column_store_start(sf_column_store *store, const sf_design *design);

/* The entries of a column that it has, within one thread's part of the rows. */
sf_range sf_column_store_part(const sf_column_store *store, int64_t column, int part);

/* Copies columns that the store lacks, given in increasing order, in one scan of the rows. */
steadfit_status sf_column_store_add(sf_column_store *store, int64_t count, const int64_t *columns);

#endif
