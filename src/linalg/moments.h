/* Column means and variances, in one pass. */
#ifndef SF_LINALG_MOMENTS_H
#define SF_LINALG_MOMENTS_H

#include "base/run.h"
#include "kernels/matrix.h"

/* `weights` may be NULL. A column that is constant where the weights are positive gets that very
 * value as its mean, and a variance of exactly 0. All-zero weights give zeros. */
steadfit_status sf_column_moments(const sf_run *run, const sf_matrix *x, const double *weights,
                                  double *means, double *variances);

/* The same from a sample of the rows. A mean other than 0 with no variance is still exact. */
steadfit_status sf_sampled_moments(const sf_run *run, const sf_matrix *x, const double *weights,
                                   double *means, double *variances);

#endif
