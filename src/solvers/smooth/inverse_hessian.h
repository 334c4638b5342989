/* H^-1, applied in the ways that leave-one-out needs, from a Cholesky factor or a Schur complement.
 */
#ifndef SF_SOLVERS_SMOOTH_INVERSE_HESSIAN_H
#define SF_SOLVERS_SMOOTH_INVERSE_HESSIAN_H

#include "solvers/smooth/hessian.h"

/* Multiplies the columns, size x count, by H^-1. One reading of the factor serves many. */
void sf_factor_solve(const sf_hessian *hessian, int count, double *columns);

/* The next three are as in linalg/quadratic_forms.h. */
steadfit_status sf_factor_forms(const sf_hessian *hessian, const double *wanted, bool in_float,
                                double *forms);
void sf_factor_invert(const sf_hessian *hessian, double *inverse);
double sf_factor_condition_of(const sf_hessian *hessian);

/* A vector v with half of H^-1 applied, so that the product of two roots is u' H^-1 v. */
typedef struct sf_root {
    const double *line;
    int64_t width;
    sf_schur_entry entry; /* the one-hot block's number, outside the line */
} sf_root;

static inline double sf_root_product(const sf_kernels *kernels, const sf_root *u,
                                     const sf_root *v) {
    return kernels->dot(u->width, u->line, v->line) +
           (u->entry.level == v->entry.level ? u->entry.value * v->entry.value : 0);
}

/* The roots of rows of the design, and of its columns' unit vectors. They lie in `lines`. */
void sf_factor_row_roots(const sf_hessian *hessian, const sf_packer *packer, int64_t count,
                         const int64_t *rows, double *lines, sf_root *roots);
void sf_factor_column_roots(const sf_hessian *hessian, int64_t count, const int64_t *columns,
                            double *lines, sf_root *roots);

#endif
