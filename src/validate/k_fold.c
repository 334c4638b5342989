/* Cross-validation by random folds, or forwards in time. Both take any problem and any learner. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/jobs.h"
#include "validate/validator.h"

/* Held-out losses move far less with the gap than with lambda. */
static const double SURVEY_TOLERANCE = 1e-3;

typedef struct folding {
    sf_validator *validator;
    sf_stopping stopping;
    double train_losses[SF_MOST_FOLDS];
} folding;

static steadfit_status fit_fold(void *context, const sf_fold *fold) {
    SF_SCOPED_ARENA(memory);
    folding *work = context;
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
    SF_TRY(sf_refit_solve(&fold->refit, &work->stopping, &solution));
    sf_problem_all_losses(problem, solution.scores, losses, slopes, NULL);
    const double sum = problem->loss.kernels->dot(rows, fold->refit.weights, losses);
    work->train_losses[fold->number] = sf_rows_sum(problem->design->x, sum) / fold->kept_weight;
    sf_fold_copy_rows(fold, outputs, solution.scores, validator->result.scores);
    return STEADFIT_OK;
}

static void serialise_folds(sf_state *state, void *context) {
    folding *work = context;
    const sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    SF_SERIALISE_ARRAY(state, work->train_losses, validator->folds.count);
    SF_SERIALISE_ARRAY(state, validator->fold_starts,
                       validator->folds.count * sf_problem_size(problem));
    SF_SERIALISE_ARRAY(state, validator->result.scores,
                       sf_problem_rows(problem) * problem->loss.outputs);
}

steadfit_status sf_start_folds(sf_validator *validator, int32_t folds) {
    const sf_problem *problem = &validator->problem;
    const int64_t size = sf_problem_size(problem);
    validator->folds = sf_deal_folds(problem, &validator->units, folds, &validator->memory);
    folds = validator->folds.count;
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

static steadfit_status fit_folds(sf_validator *validator, sf_fold_counts counts, const char *how) {
    const sf_problem *problem = &validator->problem;
    const bool learner = validator->request.learner != NULL;
    sf_start_result(validator, SF_HELD_OUT_K_FOLD, how, !validator->surveying);
    validator->result.folds = counts.dealt;
    validator->result.folds_fitted = counts.fitted;
    if (validator->folds.count != counts.dealt) {
        SF_TRY(sf_start_folds(validator, counts.dealt));
    }
    folding work = {.validator = validator,
                    .stopping = sf_validator_stopping(
                        validator, validator->surveying
                                       ? SURVEY_TOLERANCE
                                       : sf_default_tolerance(&validator->problem.loss))};
    /* A learner's steps follow one another. */
    const double job_cost = learner && !sf_must_stream(problem->design->x)
                                ? SF_SERIAL_JOB
                                : sf_unit_operations(&validator->shape, SF_FOLD_FIT);
    SF_TRY(sf_cross_validate(&(sf_cross_validation){
        .refit = sf_validator_refit(validator, NULL, NULL, validator->drops.possible),
        .folds = &validator->folds,
        .used = counts.fitted,
        .job_cost = job_cost,
        .fit = fit_fold,
        .serialise = serialise_folds,
        .context = &work}));
    validator->train_loss = 0;
    for (int fold = 0; fold < counts.fitted; fold++) {
        validator->train_loss += work.train_losses[fold] / counts.fitted;
    }
    return STEADFIT_OK;
}

/* With only the two losses to go by, half their difference is the influence to second order. */
static void find_influences(sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    sf_held_out *result = &validator->result;
    sf_problem_all_losses(problem, result->scores, result->losses, validator->slopes, NULL);
    sf_problem_all_losses(problem, validator->point.scores, validator->losses, validator->slopes,
                          NULL);
    for (int64_t k = 0; k < validator->units.starts[validator->units.count]; k++) {
        const int64_t row = validator->units.rows[k];
        const double rise = sf_max(result->losses[row] - validator->losses[row], 0);
        if (!isnan(result->scores[row * problem->loss.outputs])) {
            result->influences[row] =
                problem->total_weight * validator->units.leaving[row] * rise / 2;
        }
    }
}

static steadfit_status estimate(sf_validator *validator, bool *done) {
    *done = true;
    const sf_fold_counts counts =
        sf_policy_folds(&validator->shape, validator->surveying ? SF_SURVEY : SF_AUDIT,
                        validator->request.learner != NULL);
    SF_TRY(fit_folds(validator, counts,
                     counts.fitted == 1 ? "one held-out split" : "cross-validation"));
    if (validator->surveying) {
        return STEADFIT_OK;
    }
    find_influences(validator);
    if (validator->request.learner != NULL) {
        return STEADFIT_OK;
    }
    /* Refits are compared with the optimum, so it must be as close as they are. */
    if (!validator->problem.loss.kind->kinked) {
        SF_TRY(sf_optimum_find(validator, false));
    }
    return counts.checked ? sf_check_sample(validator) : STEADFIT_OK;
}

static bool always(const sf_validator *validator) {
    (void)validator;
    return true;
}

const sf_estimator sf_k_fold = {
    .name = "k-fold", .takes_learner = true, .is_chosen = always, .estimate = estimate};

/* ---- Forwards in time -------------------------------------------------------------------- */

static steadfit_status estimate_forwards(sf_validator *validator, bool *done) {
    *done = true;
    if (validator->folds.count == 0) {
        SF_TRY(sf_start_folds(validator, SF_FORWARD_FOLDS));
    }
    const int count = validator->folds.count;
    if (count == 0) {
        return SF_FAIL(validator->problem.design->run->error, STEADFIT_FIT_FAILED,
                       "--time leaves no later rows to predict");
    }
    SF_TRY(fit_folds(validator, (sf_fold_counts){count, count, false}, SF_FORWARD_HOW));
    if (!validator->surveying) {
        find_influences(validator);
    }
    return STEADFIT_OK;
}

static const char *needs_times(const sf_validator *validator) {
    return validator->request.sampling.times != NULL ? NULL : "--time";
}

const sf_estimator sf_forward = {.name = "forward",
                                 .takes_learner = true,
                                 .skips_rows = true,
                                 .refusal = needs_times,
                                 .estimate = estimate_forwards};
