/* A model's scores on raw rows. */
#ifndef SF_LINALG_SCORES_H
#define SF_LINALG_SCORES_H

#include "base/run.h"
#include "kernels/matrix.h"

/* scores (rows x outputs) = x weights' + intercepts, for weights of outputs x x->columns. */
steadfit_status sf_raw_scores(const sf_run *run, const sf_matrix *x, int32_t outputs,
                              const double *weights, const double *intercepts, double *scores);

#endif
