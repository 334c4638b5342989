/* The whole procedure again for another draw of weights: its scaling, its tuning and its solver. */
#ifndef SF_AUDIT_RETRAIN_H
#define SF_AUDIT_RETRAIN_H

#include "audit/experiments.h"

/* What all refits share. Release `hessian.memory` at the end. */
typedef struct sf_retrainer {
    const sf_fit *original;
    const double *start; /* its coefficients, in the data's own units */
    bool keeps_lambda;   /* rather than choosing it again */
    sf_hessian hessian;  /* its own, if that is worth sharing */
    double cost;         /* of one refit, as a job */
} sf_retrainer;

steadfit_status sf_retrainer_start(sf_retrainer *retrainer, int64_t refits);

steadfit_status sf_retrain(const sf_retrainer *retrainer, sf_draw draw, const sf_run *run,
                           sf_arena *memory, sf_fit *fit);

#endif
