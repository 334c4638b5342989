/* The Hessian of rows that have levels (linalg/levels.h), for one output.
 *
 * Left uncentred, the levels' block D is diagonal, so H = [D B; B' A] is an arrow, and only
 * S = A - B' D^-1 B needs a factor. Time and memory then grow with the levels, not with their cube
 * and square. Centring only adds multiples of the free intercept, which solves undo. */
#ifndef SF_LINALG_SCHUR_H
#define SF_LINALG_SCHUR_H

#include "objective/problem.h"

typedef struct sf_arrow {
    const sf_problem *problem;
    sf_range levels;
    int others; /* the remaining columns, and the intercept last */
    sf_packer packer;
    double *empty_row; /* the others' values in a row that stores none */
    double *panel;
    double *row_factors;

    int64_t size;   /* the arrays below lie end to end, and hold this many numbers */
    double *factor; /* of S */
    double *corner; /* A and D, without the penalty */
    double *diagonal;
    double *border;  /* B: levels x others */
    double *inverse; /* of D's entries, with the penalty */
} sf_arrow;

/* Estimated processor cycles of building and factoring; infinite if the problem has no arrow. */
double sf_arrow_cost(const sf_problem *problem);
double sf_arrow_solve_cost(const sf_problem *problem);
double sf_arrow_form_cost(const sf_problem *problem);

/* Check `memory` afterwards. */
sf_arrow *sf_arrow_create(const sf_problem *problem, sf_arena *memory);

/* Sums the rows. */
steadfit_status sf_arrow_build(const sf_arrow *arrow, const double *curvatures);

/* Adds the problem's penalty, and factors. `jitter` is as in sf_cholesky_jittered. */
steadfit_status sf_arrow_factor(const sf_arrow *arrow, double *jitter);

/* Multiplies the first `count` columns of a matrix, whose lines lie `stride` apart, by H^-1. */
void sf_arrow_solve(const sf_arrow *arrow, int count, double *columns, int stride);

typedef struct sf_arrow_entry {
    int64_t level;
    double value; /* 0 for a vector without a level */
} sf_arrow_entry;

/* For a vector with v in its level and r elsewhere: returns v / sqrt(D), and leaves r - B' v / D in
 * `others`. The vector is a row, or a column's unit vector, for which `others` must be zeros. */
sf_arrow_entry sf_arrow_eliminate_row(const sf_arrow *arrow, int64_t row, double *others);
sf_arrow_entry sf_arrow_eliminate_column(const sf_arrow *arrow, int64_t column, double *others);

/* As in linalg/forms.h. */
steadfit_status sf_arrow_forms(const sf_arrow *arrow, const double *wanted, double *forms);
double sf_arrow_condition(const sf_arrow *arrow);

#endif
