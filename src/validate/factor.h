/* What the validator reads from its factored Hessian, which is a triangle or an arrow. */
#ifndef SF_VALIDATE_FACTOR_H
#define SF_VALIDATE_FACTOR_H

#include "solvers/smooth/hessian.h"

/* Multiplies the columns, size x count, by H^-1. One reading of the factor serves many. */
void sf_factor_solve(const sf_hessian *hessian, int count, double *columns);

/* The next four are as in linalg/quadratic_forms.h. */
steadfit_status sf_factor_forms(const sf_hessian *hessian, const double *wanted, bool rough,
                                double *forms);
double sf_factor_form_cost(const sf_problem *problem, bool rough);
void sf_factor_invert(const sf_hessian *hessian, double *inverse);
double sf_factor_condition_of(const sf_hessian *hessian);

/* A vector v with half of H^-1 applied, so that the product of two roots is u' H^-1 v. */
typedef struct sf_root {
    const double *line;
    int64_t width;
    sf_schur_entry entry; /* an arrow's one number outside the line */
} sf_root;

static inline double sf_root_product(const sf_kernels *kernels, const sf_root *u,
                                     const sf_root *v) {
    return kernels->dot(u->width, u->line, v->line) +
           (u->entry.level == v->entry.level ? u->entry.value * v->entry.value : 0);
}

/* The length of a line, for estimating costs. */
int64_t sf_factor_root_width(const sf_problem *problem);

/* The roots of rows of the design, and of its columns' unit vectors. They lie in `lines`. */
void sf_factor_row_roots(const sf_hessian *hessian, const sf_packer *packer, int64_t count,
                         const int64_t *rows, double *lines, sf_root *roots);
void sf_factor_column_roots(const sf_hessian *hessian, int64_t count, const int64_t *columns,
                            double *lines, sf_root *roots);

#endif
