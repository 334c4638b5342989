/* A weighted Gram matrix of copied columns, which grows by a line for each one that joins. */
#ifndef SF_SOLVERS_PROXIMAL_COLUMN_GRAM_H
#define SF_SOLVERS_PROXIMAL_COLUMN_GRAM_H

#include "solvers/proximal/column_store.h"

/* Line `a` of a packed lower triangle starts here, and so many lines take this many entries. */
static inline int64_t sf_packed_start(int64_t a) {
    return a * (a + 1) / 2;
}

/* How to find the lines from `first` up to `count`. */
typedef struct sf_gram_plan {
    const sf_design *design;
    const sf_column_copy *columns;
    int64_t first;
    int64_t count;
    bool rough;  /* in single precision, whose range the values may exceed */
    double cost; /* estimated processor cycles; least if the fuller columns come first */
} sf_gram_plan;

sf_gram_plan sf_column_gram_plan(const sf_design *design, const sf_column_copy *columns,
                                 int64_t first, int64_t count, bool may_be_rough);

/* Fills those lines with the sums of weight_i x_ia x_ib over all processes' rows.
 * No weight may be negative. */
steadfit_status sf_column_gram(sf_gram_plan plan, const double *weights, double *triangle);

#endif
