/* Every Gram matrix of the design. Callers say which they want, and whether single precision will
 * do; the route (dense panels, sparse outer products or tiles) is chosen here, by cost. Results are
 * row-major lower triangles, for weights >= 0, and costs are estimated processor cycles. */
#ifndef SF_LINALG_GRAM_H
#define SF_LINALG_GRAM_H

#include "linalg/column_store.h"
#include "linalg/design.h"
#include "linalg/sampling.h"

/* ---- Z'WZ, from a sample of the rows ---------------------------------------------------- */

/* The memory that repeated Gram matrices of one design need. */
typedef struct sf_gram_work {
    sf_packer packer;
    int parts;
    struct sf_gram_part *states;
} sf_gram_work;

sf_gram_work sf_gram_work_create(const sf_design *design, sf_arena *memory);

/* gram (width x width) = the sum of weight z z' over all processes' samples. */
steadfit_status sf_gram(const sf_gram_work *work, const sf_weighted_rows *sample, bool single,
                        double *gram);

/* For each row of the sample. */
double sf_gram_row_cost(const sf_design *design, bool single);

/* The same by dense panels, and by sparse outer products. */
double sf_panel_row_cost(const sf_design *design, bool single);
double sf_outer_row_cost(const sf_design *design);

/* The diagonal alone, for a weight of each row. */
steadfit_status sf_gram_diagonal(const sf_design *design, const double *weights, double *diagonal);

/* ---- X'WX of copied columns, which grows by a line for each one that joins --------------- */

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
    bool single; /* the values may exceed its range */
    double cost; /* least if the fuller columns come first */
} sf_gram_plan;

sf_gram_plan sf_column_gram_plan(const sf_design *design, const sf_column_copy *columns,
                                 int64_t first, int64_t count, bool single);

/* Fills those lines of the packed triangle, summing over all processes' rows. */
steadfit_status sf_column_gram(sf_gram_plan plan, const double *weights, double *triangle);

/* ---- ZZ', the linear kernel of a wide design -------------------------------------------- */

/* Of the local rows, without the intercept's column. */
steadfit_status sf_kernel_matrix(const sf_design *design, double *products);
double sf_kernel_matrix_cost(const sf_design *design);

#endif
