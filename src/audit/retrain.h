/* The whole procedure again, on the same rows with other weights. */
#ifndef SF_AUDIT_RETRAIN_H
#define SF_AUDIT_RETRAIN_H

#include "fit/training.h"
#include "solvers/smooth/hessian.h"

/* What all refits share. Release `hessian.memory` at the end. */
typedef struct sf_retrainer {
    const sf_training *original;
    const double *start; /* its coefficients, in the data's own units */
    bool keeps_lambda;   /* rather than choosing it again */
    sf_hessian hessian;  /* its own, if that is worth lending */
    double cost;         /* of one refit, as a job */
} sf_retrainer;

/* It points into itself. */
typedef struct sf_retrained {
    steadfit_data data;
    steadfit_options options;
    sf_training training;
} sf_retrained;

steadfit_status sf_retrainer_start(sf_retrainer *refitter, int64_t refits);

/* The weights are the data's own for this refit, and are counts only if `are_counts`. */
steadfit_status sf_retrain(const sf_retrainer *refitter, const double *weights, bool are_counts,
                           uint64_t seed, const sf_run *run, sf_arena *memory, sf_retrained *refit);

bool sf_refits_start_warm(const sf_training *training);

/* Factors the training's Hessian if so many refits repay that, and otherwise leaves no factor. */
steadfit_status sf_hessian_to_lend(const sf_training *original, int64_t refits,
                                   sf_hessian *hessian);

/* Estimated processor cycles of one run of the training's solver, without tuning. */
double sf_training_cost(const sf_training *training);

/* The same as platform/jobs.h is to be told. A gradient method's steps follow one another. */
double sf_training_job_cost(const sf_training *training);

#endif
