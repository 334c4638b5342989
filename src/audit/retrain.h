/* The whole procedure again, on the same rows with other weights. */
#ifndef SF_AUDIT_RETRAIN_H
#define SF_AUDIT_RETRAIN_H

#include "fit/fit.h"
#include "solvers/smooth/hessian.h"

/* What all refits share. Release `hessian.memory` at the end. */
typedef struct sf_retrainer {
    const sf_fit *original;
    const double *start; /* its coefficients, in the data's own units */
    bool keeps_lambda;   /* rather than choosing it again */
    sf_hessian hessian;  /* its own, if that is worth lending */
    double cost;         /* of one refit, as a job */
} sf_retrainer;

steadfit_status sf_retrainer_start(sf_retrainer *refitter, int64_t refits);

steadfit_status sf_retrain(const sf_retrainer *refitter, sf_draw draw, const sf_run *run,
                           sf_arena *memory, sf_fit *fit);

bool sf_refits_start_warm(const sf_fit *fit);

/* Factors the fit's Hessian if so many refits repay that, and otherwise leaves no factor. */
steadfit_status sf_hessian_to_lend(const sf_fit *original, int64_t refits, sf_hessian *hessian);

/* Estimated processor cycles of one run of the fit's solver, without tuning. */
double sf_fit_cost(const sf_fit *fit);

/* The same as platform/jobs.h is to be told. A gradient method's steps follow one another. */
double sf_fit_job_cost(const sf_fit *fit);

#endif
