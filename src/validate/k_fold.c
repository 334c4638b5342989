/* Cross-validation, where no factor is to be had. Folds are weights on the same rows. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/solver.h"
#include "validate/validator.h"

typedef struct folding {
    sf_validator *validator;
    double tolerance;
    double *train_losses;
} folding;

static steadfit_status fit_fold(void *context, const sf_fold *fold) {
    SF_SCOPED_ARENA(memory);
    const folding *work = context;
    sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    sf_solution solution = {.coefficients =
                                validator->fold_starts + fold->number * sf_problem_size(problem),
                            .scores = SF_NEW(&memory, double, (rows * outputs))};
    double *losses = SF_NEW(&memory, double, rows);
    double *slopes = SF_NEW(&memory, double, (rows * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(fold->refit.run->error);
    }
    SF_TRY(sf_fit_reweighted(validator, fold->refit.run, fold->refit.weights,
                             validator->drops.possible, work->tolerance, &solution));
    problem->loss.kind->evaluate(&problem->loss, rows, solution.scores, problem->targets, losses,
                                 slopes, NULL);
    const double sum = problem->loss.kernels->dot(rows, fold->refit.weights, losses);
    work->train_losses[fold->number] =
        sf_rows_sum(problem->design->x, sum) / (problem->total_weight - fold->held_weight);
    sf_fold_copy_rows(fold, outputs, solution.scores, validator->result.scores);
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
    validator->folds = sf_deal_folds(problem, &validator->units, folds, &validator->memory);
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

steadfit_status sf_k_fold(sf_validator *validator, int32_t folds, int32_t used, double tolerance,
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
    SF_TRY(sf_cross_validate(&(sf_cross_validation){.refit = {.problem = problem},
                                                    .folds = &validator->folds,
                                                    .used = used,
                                                    .job_cost = cost,
                                                    .fit = fit_fold,
                                                    .keep = keep_folds,
                                                    .context = &work}));
    *train_loss = 0;
    for (int32_t fold = 0; fold < used; fold++) {
        *train_loss += work.train_losses[fold] / used;
    }
    validator->result.method = SF_HELD_OUT_K_FOLD;
    validator->result.folds = folds;
    validator->result.how = used == 1 ? "one held-out split" : "cross-validation";
    return STEADFIT_OK;
}
