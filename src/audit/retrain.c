#include "audit/retrain.h"

#include <string.h>

#include "base/error.h"
#include "fit/terms/terms.h"

static const double FITS_PER_TUNING = 5;

/* A choice by the bound stands, since no bound holds for weighted rows. */
static bool chooses_again(const sf_retrainer *retrainer) {
    const sf_tunes tunes = retrainer->original->spec->tunes;
    return tunes == SF_TUNE_L1 || (tunes == SF_TUNE_LAMBDA && !retrainer->keeps_lambda);
}

steadfit_status sf_retrainer_start(sf_retrainer *retrainer, int64_t refits) {
    const sf_fit *original = retrainer->original;
    const bool tunes = chooses_again(retrainer);
    retrainer->cost = sf_fit_job_cost(original) * (tunes ? FITS_PER_TUNING : 1);
    return tunes ? STEADFIT_OK : sf_shared_preconditioner(original, refits, &retrainer->hessian);
}

static void start_warm(const sf_retrainer *retrainer, sf_fit *fit) {
    const sf_design *design = fit->problem.design;
    const int32_t outputs = fit->problem.loss.outputs;
    double *coefficients = fit->solution.coefficients;
    memcpy(coefficients, retrainer->start,
           (size_t)sf_problem_size(&fit->problem) * sizeof *coefficients);
    /* A rare column may have lost all its rows, and only the penalty would move its weight. */
    for (int64_t j = 0; j < design->x->columns && design->centers != NULL; j++) {
        if (design->centers[j] == 0) {
            memset(coefficients + j * outputs, 0, (size_t)outputs * sizeof *coefficients);
        }
    }
    sf_design_from_raw(design, outputs, coefficients);
    if (retrainer->hessian.factor != NULL) {
        fit->solution.preconditioner = &retrainer->hessian;
    }
}

steadfit_status sf_retrain(const sf_retrainer *retrainer, sf_draw draw, const sf_run *run,
                           sf_arena *memory, sf_fit *fit) {
    const sf_fit *original = retrainer->original;
    /* A certified run learns nothing but its coefficients, so its shrunk rows serve again. */
    SF_TRY(original->spec->bounds.certifies
               ? sf_fit_pose_like(run, original, draw, memory, fit)
               : sf_fit_pose(run, original->spec, original->data, draw, memory, fit));
    if (original->basis != NULL) {
        SF_TRY(sf_take_basis(original, fit));
    }
    if (retrainer->keeps_lambda) {
        fit->problem.penalty.lambda = original->problem.penalty.lambda;
        fit->tuning = original->tuning;
    }
    if (sf_refits_start_warm(original)) {
        start_warm(retrainer, fit);
    }
    return (chooses_again(retrainer) ? sf_fit_solve : sf_fit_solve_untuned)(fit, SF_FOR_REFIT);
}
