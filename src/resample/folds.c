/* Cross-validation, where no factor is to be had. Folds are weights on the same rows. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "platform/jobs.h"
#include "solvers/solver.h"
#include "validate/validator.h"

typedef struct folding {
    sf_validator *validator;
    double tolerance;
    double *train_losses;
} folding;

static steadfit_status fit_fold(void *context, int64_t fold, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const folding *work = context;
    sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    double *weights = SF_NEW(&memory, double, rows);
    sf_solution solution = {.coefficients =
                                validator->fold_starts + fold * sf_problem_size(problem),
                            .scores = SF_NEW(&memory, double, (rows * outputs))};
    sf_design design = *problem->design;
    design.run = run;
    sf_passes passes = sf_passes_create(&design, outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_problem fitted = *problem;
    fitted.weights = weights;
    fitted.lambda = fitted.l1 = 0;
    fitted.total_weight = sf_weigh_fold(problem, units, &validator->folds, (int32_t)fold, weights);
    SF_TRY(sf_fit_reweighted(validator, run, weights, validator->drops.possible, work->tolerance,
                             &solution));
    sf_point point = {.coefficients = solution.coefficients, .scores = solution.scores};
    sf_problem_evaluate_scored(&fitted, &passes, &point);
    work->train_losses[fold] = point.objective;
    for (int64_t unit = 0; unit < units->count; unit++) {
        for (int64_t k = units->starts[unit];
             k < units->starts[unit + 1] && validator->folds.of_unit[unit] == fold; k++) {
            const int64_t at = units->rows[k] * outputs;
            memcpy(validator->result.scores + at, solution.scores + at,
                   (size_t)outputs * sizeof(double));
        }
    }
    return STEADFIT_OK;
}

static void keep_folds(sf_state *state, void *context) {
    const folding *work = context;
    const sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    SF_KEEP_ARRAY(state, work->train_losses, validator->folds.count);
    SF_KEEP_ARRAY(state, validator->fold_starts, validator->folds.count * sf_problem_size(problem));
    SF_KEEP_ARRAY(state, validator->result.scores,
                  sf_problem_rows(problem) * problem->loss.outputs);
}

steadfit_status sf_start_folds(sf_validator *validator, int32_t folds) {
    const sf_problem *problem = &validator->problem;
    const int64_t size = sf_problem_size(problem);
    validator->folds = sf_deal_folds(problem, &validator->units, folds, validator->request.seed,
                                     &validator->memory);
    validator->fold_starts = SF_NEW(&validator->memory, double, (folds * size));
    if (validator->memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int32_t fold = 0; fold < folds && sf_starts_warm(validator); fold++) {
        memcpy(validator->fold_starts + fold * size, validator->point.coefficients,
               (size_t)size * sizeof(double));
    }
    return STEADFIT_OK;
}

steadfit_status sf_fold(sf_validator *validator, int32_t folds, int32_t used, double tolerance,
                        double *train_loss) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    folds = (int32_t)sf_clamp((double)validator->units.place.total, 2, folds);
    used = used < folds ? used : folds;
    folding work = {validator, tolerance, SF_NEW(&memory, double, folds)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (validator->folds.of_unit == NULL) {
        SF_TRY(sf_start_folds(validator, folds));
    }
    /* Folds stop sooner than a fit does. */
    const double cost = sf_refit_job_cost(validator, sf_exact_cost(problem) / 4);
    SF_TRY(sf_run_kept_jobs(problem->design->run, "cross-validating", used, cost, fit_fold,
                            keep_folds, &work));
    *train_loss = 0;
    for (int32_t fold = 0; fold < used; fold++) {
        *train_loss += work.train_losses[fold] / used;
    }
    validator->result.method = SF_HELD_OUT_K_FOLD;
    validator->result.folds = folds;
    validator->result.how = used == 1 ? "one held-out split" : "cross-validation";
    return STEADFIT_OK;
}
