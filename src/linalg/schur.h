/* H = Z'WZ + diag(ridge), for a design with a one-hot block: a category's levels.
 *
 * Left uncentred, the levels' block D is diagonal, so H = [D B; B' A] is an arrowhead, and only the
 * Schur complement S = A - B' D^-1 B needs a factor. Time and memory then grow with the levels, not
 * with their cube and square. Centring only adds multiples of the intercept, which must then
 * have no ridge; solves undo that. */
#ifndef SF_LINALG_SCHUR_H
#define SF_LINALG_SCHUR_H

#include "kernels/kernels.h"
#include "linalg/design.h"

/* The most columns that may lie outside the block. */
enum { SF_MOST_BESIDE_ONE_HOT = 2047 };

/* The longest run of columns of which no row stores two, if it takes up at least two thirds of some
 * hundreds of sparse columns, and otherwise an empty range. Other data shows that within its first
 * rows. */
sf_range sf_find_one_hot_block(const sf_matrix *x);

typedef struct sf_schur {
    sf_range levels;
    int others; /* the remaining columns, and the intercept last */
    sf_packer packer;
    double *empty_row; /* the others' values in a row that stores none */
    double *panel;
    double *row_weights; /* W, for the caller to fill */

    int64_t size;   /* the arrays below lie end to end, and hold this many numbers */
    double *factor; /* of S */
    double *corner; /* A and D, without the ridge */
    double *diagonal;
    double *border;  /* B: levels x others */
    double *inverse; /* of D's entries, with the ridge */
    double *ridge;   /* for the caller to fill: one for each coefficient, positive on the levels */
} sf_schur;

/* Estimated processor cycles of building and factoring; of a solve; and of one row's form. */
double sf_schur_cost(const sf_design *design);
double sf_schur_solve_cost(const sf_design *design);

/* Check `memory` afterwards. */
sf_schur *sf_schur_create(const sf_design *design, sf_arena *memory);

/* Sums the rows. */
steadfit_status sf_schur_build(const sf_schur *schur);

/* Adds the ridge, and factors. `jitter` is as in sf_cholesky_jittered. */
steadfit_status sf_schur_factor(const sf_schur *schur, double *jitter);

/* Multiplies the first `count` columns of a matrix, whose lines lie `stride` apart, by H^-1. */
void sf_schur_solve(const sf_schur *schur, int count, double *columns, int stride);

typedef struct sf_schur_entry {
    int64_t level;
    double value; /* 0 for a vector without a level */
} sf_schur_entry;

/* For a vector with v in its level and r elsewhere: returns v / sqrt(D), and leaves r - B' v / D in
 * `others`. The vector is a row, or a column's unit vector, for which `others` must be zeros. */
sf_schur_entry sf_schur_eliminate_row(const sf_schur *schur, int64_t row, double *others);
sf_schur_entry sf_schur_eliminate_column(const sf_schur *schur, int64_t column, double *others);

/* As in linalg/quadratic_forms.h. */
steadfit_status sf_schur_quadratic_forms(const sf_schur *schur, const double *wanted,
                                         double *forms);
double sf_schur_condition(const sf_schur *schur);

#endif
