/* What weaker penalties could still gain, foreseen without fitting them.
 *
 * Along an eigenvector of the Hessian, whose eigenvalue is e in units of the penalty, a ridge keeps
 * the share e / (e + lambda) of the unpenalised weight. So the held-out loss is flat between
 * eigenvalues that lie far apart, and a plateau says nothing of what lies below it. Columns of
 * small scale give small eigenvalues, and so do the differences of close columns. */
#ifndef SF_FIT_TUNING_LAMBDA_SPECTRUM_H
#define SF_FIT_TUNING_LAMBDA_SPECTRUM_H

#include "validate/shared_ridge.h"

/* The directions on which lambda acts. */
typedef struct sf_spectrum {
    int64_t count;
    double *eigenvalues;
    double *gains; /* the share of the loss that an unpenalised step along each would remove */
    bool is_whole; /* otherwise the columns stand in for the eigenvectors */
} sf_spectrum;

/* Around these coefficients. It takes one pass, and the whole spectrum a Gram matrix of
 * `sampled_rows` and its factor. With 0 of those, `squares` serve: each column's mean square. */
steadfit_status sf_spectrum_find(const sf_problem *problem, sf_shared_ridge *shared,
                                 const double *coefficients, const double *squares,
                                 double sampled_rows, sf_arena *memory, sf_spectrum *spectrum);

/* The held-out loss at `to` over that at `from`, if each direction that comes in whole costs
 * `price` of the loss. */
double sf_spectrum_foresee(const sf_spectrum *spectrum, double from, double to, double price);

#endif
