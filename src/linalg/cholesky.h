/* Cholesky factors of row-major lower triangles, in place. */
#ifndef SF_LINALG_CHOLESKY_H
#define SF_LINALG_CHOLESKY_H

#include "base/run.h"

/* The largest side of a matrix that is ever factored: 2 GB of doubles. */
enum { SF_LARGEST_FACTOR = 16384 };

/* Sets `positive` to whether the matrix was positive definite; if not, the triangle is spoilt. */
steadfit_status sf_cholesky(const sf_run *run, int64_t size, double *triangle, bool *positive);

/* Factors a semidefinite matrix, adding to each diagonal entry the least share of it, from
 * `*jitter` up, that makes this succeed. The upper triangle and `diagonal` hold a copy meanwhile.
 * `*jitter` ends infinite if nothing does, as when an entry is not finite. */
steadfit_status sf_cholesky_jittered(const sf_run *run, int64_t size, double *triangle,
                                     double *diagonal, double *jitter);

/* After that, brings back the matrix's entries below the diagonal. */
void sf_cholesky_undo(int64_t size, double *triangle);

/* Copies the entries below the diagonal to their places above it. */
void sf_mirror_triangle(int64_t size, double *triangle);

/* vector = (L L')^-1 vector, for a vector whose entries lie `stride` apart. */
void sf_cholesky_solve(int64_t size, const double *factor, double *vector, int32_t stride);

/* The same for the first `count` columns of a matrix, whose lines lie `stride` apart. */
void sf_cholesky_solve_many(int64_t size, const double *factor, int count, double *columns,
                            int stride);

/* The share of column j's square that the earlier columns leave unexplained. */
double sf_cholesky_pivot_share(int64_t size, const double *factor, int64_t j);

/* The coefficients of that unexplained part, which are 1 at j. */
void sf_cholesky_residual_direction(int64_t size, const double *factor, int64_t j,
                                    double *direction);

/* Makes a dependent column infinitely stiff, so that solves leave it at 0. */
void sf_cholesky_drop_column(int64_t size, double *factor, int64_t j);

/* Estimated processor cycles of factoring. */
double sf_cholesky_cost(int64_t size);

/* The whole of (L L')^-1, both triangles. */
void sf_cholesky_invert(const sf_run *run, int64_t size, const double *factor, double *inverse);

#endif
