/* Which way of holding out rows serves which problem. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/solver.h"
#include "validate/optimum.h"

enum { SURVEY_FOLDS = 5, AUDIT_FOLDS = SF_MOST_FOLDS };

/* A fifth of fewer is too noisy to choose by. */
enum { UNITS_FOR_ONE_SPLIT = 2000 };

/* Held-out losses move far less with the gap than with lambda. */
static const double SURVEY_FOLD_TOLERANCE = 1e-3;

/* A margin within this of the kink may be on it, for all that the solver can tell. */
static const double NEAR_KINK = 1e-3;

/* Rows outside the units keep the model's own score if they have no weight. */
static void clear_result(sf_validator *validator, const double *own_scores) {
    sf_held_out *result = &validator->result;
    const sf_problem *problem = &validator->problem;
    const int32_t outputs = problem->loss.outputs;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        const bool unused = sf_problem_share(problem, i) == 0 && own_scores != NULL;
        result->leverages[i] = result->influences[i] = unused ? 0 : NAN;
        for (int64_t at = i * outputs; at < (i + 1) * outputs; at++) {
            result->scores[at] = unused ? own_scores[at] : NAN;
        }
    }
    result->loss_low = result->loss_high = NAN;
    result->refitted = result->checked = result->folds = 0;
}

static steadfit_status find_losses(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    sf_held_out *result = &validator->result;
    double *slopes = SF_NEW(&memory, double, (rows * problem->loss.outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    problem->loss.kind->evaluate(&problem->loss, rows, result->scores, problem->targets,
                                 result->losses, slopes, NULL);
    for (int64_t i = 0; i < rows; i++) {
        result->losses[i] =
            isnan(result->scores[i * problem->loss.outputs]) ? NAN : result->losses[i];
    }
    return STEADFIT_OK;
}

static steadfit_status step(sf_validator *validator, bool sampled) {
    const bool exact = validator->problem.loss.kind->quadratic && validator->well_conditioned;
    clear_result(validator, validator->point.scores);
    validator->result.method = exact ? SF_HELD_OUT_EXACT : SF_HELD_OUT_APPROXIMATE;
    validator->result.how = exact ? "the closed form for squared loss" : "one Newton step each";
    if (sf_has_scalar_units(validator)) {
        return sf_alo_rows(validator, sampled);
    }
    /* Groups and several outputs need the whole inverse, which a poor factor cannot give. */
    return validator->well_conditioned ? sf_alo_blocks(validator) : STEADFIT_OK;
}

static bool lacks_scores(const sf_validator *validator) {
    const sf_units *units = &validator->units;
    bool lacking = false;
    for (int64_t k = 0; k < units->starts[units->count]; k++) {
        lacking |=
            isnan(validator->result.scores[units->rows[k] * validator->problem.loss.outputs]);
    }
    return sf_any(sf_problem_cluster(&validator->problem), lacking);
}

static steadfit_status survey_by_folds(sf_validator *validator, double *train_loss) {
    clear_result(validator, NULL);
    const bool one_split =
        validator->request.learner != NULL && validator->units.place.total >= UNITS_FOR_ONE_SPLIT;
    SF_TRY(sf_k_fold(validator, SURVEY_FOLDS, one_split ? 1 : SURVEY_FOLDS, SURVEY_FOLD_TOLERANCE,
                     train_loss));
    return find_losses(validator);
}

steadfit_status sf_validator_survey(sf_validator *validator, double lambda, double *train_loss) {
    const sf_problem *problem = &validator->problem;
    if (!validator->factored) {
        validator->problem.penalty.lambda = lambda;
        return survey_by_folds(validator, train_loss);
    }
    SF_TRY(sf_optimum_find(validator, lambda, true));
    *train_loss = sf_problem_global_mean(problem, validator->losses);
    SF_TRY(step(validator, true));
    if (!problem->loss.kind->quadratic) {
        SF_TRY(sf_refit_high_leverage(validator, *train_loss));
    }
    return find_losses(validator);
}

steadfit_status sf_validator_warm_start(sf_validator *validator, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(&validator->problem);
    const double *start =
        validator->factored ? validator->point.coefficients : validator->fold_starts;
    double *copy = validator->kernel_form ? SF_NEW(&memory, double, size) : solution->coefficients;
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    if (start == NULL) {
        return STEADFIT_OK;
    }
    memcpy(copy, start, (size_t)size * sizeof *start);
    solution->preconditioner =
        validator->well_conditioned && !validator->kernel_form ? &validator->hessian : NULL;
    return validator->kernel_form ? sf_expand_kernel_form(validator, copy, solution->coefficients)
                                  : STEADFIT_OK;
}

bool sf_validator_is_precise(const sf_validator *validator) {
    return validator->factored &&
           (validator->problem.loss.kind->quadratic || sf_optimum_is_cheap(validator));
}

steadfit_status sf_validator_alo_at(sf_validator *validator, const double *scores,
                                    const double *weights) {
    const sf_problem *problem = &validator->problem;
    double train_loss = 0;
    if (!validator->factored) {
        return survey_by_folds(validator, &train_loss);
    }
    memcpy(validator->point.scores, scores,
           (size_t)(sf_problem_rows(problem) * problem->loss.outputs) * sizeof *scores);
    for (int64_t level = 0; level < validator->drops.falling; level++) {
        validator->point.coefficients[sf_dropped_column(validator, level)] =
            weights[validator->drops.features[level]];
    }
    SF_TRY(sf_optimum_accept(validator, validator->effort == SF_SURVEY));
    SF_TRY(step(validator, validator->effort == SF_SURVEY));
    validator->result.method = SF_HELD_OUT_APPROXIMATE;
    validator->result.how = "one Newton step each, on the support";
    return find_losses(validator);
}

/* A unit whose loss is flat around each of its scores leaves the optimum where it is, unless it
 * makes a level fall. */
static bool can_change(const sf_validator *validator, int64_t unit) {
    const sf_problem *problem = &validator->problem;
    bool pulls = !problem->loss.kind->kinked ||
                 sf_unit_drops_level(validator, validator->units.place.first + unit);
    for (int64_t k = validator->units.starts[unit]; k < validator->units.starts[unit + 1] && !pulls;
         k++) {
        const int64_t row = validator->units.rows[k];
        const double scores[] = {validator->point.scores[row] - NEAR_KINK,
                                 validator->point.scores[row] + NEAR_KINK};
        const double targets[] = {problem->targets[row], problem->targets[row]};
        double slopes[2];
        problem->loss.kind->evaluate(&problem->loss, 2, scores, targets, NULL, slopes, NULL);
        pulls = slopes[0] != 0 || slopes[1] != 0;
    }
    return pulls;
}

/* Lists this process's own, and counts them. */
static int64_t list_changeable(sf_validator *validator, int64_t *listed) {
    int64_t count = 0;
    for (int64_t unit = 0; unit < validator->units.count; unit++) {
        listed[count] = validator->units.place.first + unit;
        count += can_change(validator, unit);
    }
    return count;
}

/* Leaves `done` false if that would cost too much. */
static steadfit_status refit_all(sf_validator *validator, bool *done) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    sf_held_out *result = &validator->result;
    int64_t *listed = SF_NEW(&memory, int64_t, units->count + 1);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const double affordable = sf_max(AUDIT_FOLDS, SF_REFIT_BUDGET / sf_refit_cost(validator));
    steadfit_cluster *cluster = sf_problem_cluster(problem);
    *done = validator->kernel_form ||
            sf_total(cluster, (double)list_changeable(validator, listed)) <= affordable;
    if (!*done) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_optimum_find(validator, problem->penalty.lambda, false));
    sf_place place;
    listed = sf_gather_across(cluster, listed, list_changeable(validator, listed), sizeof *listed,
                              &memory, &place);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_refitting refitting = {
        place.total, listed, sf_refit_tolerance(problem), result->scores, result->influences,
        NULL,        false};
    *done = (double)refitting.count <= 2 * affordable;
    if (!*done) {
        return STEADFIT_OK;
    }
    clear_result(validator, validator->point.scores);
    for (int64_t k = 0; k < units->starts[units->count]; k++) {
        const int64_t at = units->rows[k] * problem->loss.outputs;
        memcpy(result->scores + at, validator->point.scores + at,
               (size_t)problem->loss.outputs * sizeof(double));
        result->influences[units->rows[k]] = 0;
    }
    SF_TRY(sf_refit_units(validator, &refitting));
    result->refitted = refitting.count;
    result->method = refitting.converged ? SF_HELD_OUT_EXACT : SF_HELD_OUT_APPROXIMATE;
    result->how = "a refit for each one that can change the model";
    return STEADFIT_OK;
}

/* With only the two losses to go by, half their difference is the influence to second order. */
static steadfit_status audit_by_folds(sf_validator *validator, const sf_solution *solution) {
    const sf_problem *problem = &validator->problem;
    sf_held_out *result = &validator->result;
    double train_loss = 0;
    clear_result(validator, solution->scores);
    problem->loss.kind->evaluate(&problem->loss, sf_problem_rows(problem), solution->scores,
                                 problem->targets, validator->losses, validator->slopes, NULL);
    SF_TRY(sf_k_fold(validator, AUDIT_FOLDS, AUDIT_FOLDS, NAN, &train_loss));
    SF_TRY(find_losses(validator));
    for (int64_t k = 0; k < validator->units.starts[validator->units.count]; k++) {
        const int64_t row = validator->units.rows[k];
        const double rise = sf_max(result->losses[row] - validator->losses[row], 0);
        result->influences[row] = problem->total_weight * validator->units.leaving[row] * rise / 2;
    }
    if (validator->request.learner != NULL) {
        return STEADFIT_OK;
    }
    /* Refits are compared with the optimum, so it must be as close as they are. */
    if (!validator->factored && !problem->loss.kind->kinked) {
        SF_TRY(sf_optimum_find(validator, problem->penalty.lambda, false));
    }
    return sf_check_sample(validator);
}

static steadfit_status audit_by_probes(sf_validator *validator) {
    SF_TRY(sf_optimum_find(validator, validator->problem.penalty.lambda, false));
    clear_result(validator, validator->point.scores);
    SF_TRY(sf_alo_hutchinson(validator));
    validator->result.method = SF_HELD_OUT_APPROXIMATE;
    validator->result.how = "one Newton step for each row, with randomised leverages";
    return sf_check_sample(validator);
}

static steadfit_status audit(sf_validator *validator, const sf_solution *solution) {
    const sf_problem *problem = &validator->problem;
    bool done = false;
    if (validator->factored) {
        SF_TRY(sf_optimum_find(validator, validator->request.problem->penalty.lambda, false));
        SF_TRY(step(validator, false));
        SF_TRY(sf_refine(validator));
        done = !lacks_scores(validator);
    } else if (validator->request.learner == NULL) {
        SF_TRY(refit_all(validator, &done));
        if (!done && sf_has_scalar_units(validator) && !problem->loss.kind->kinked &&
            problem->penalty.lambda > 0 && sf_penalty_is_ridge(problem)) {
            SF_TRY(audit_by_probes(validator));
            done = !lacks_scores(validator);
        }
    }
    return done ? find_losses(validator) : audit_by_folds(validator, solution);
}

steadfit_status sf_validator_measure(sf_validator *validator, const sf_solution *solution) {
    const sf_problem *problem = &validator->problem;
    const double lambda = validator->request.problem->penalty.lambda;
    if (validator->effort == SF_SURVEY && !(validator->factored && problem->loss.kind->quadratic)) {
        double train_loss = 0;
        SF_TRY(sf_validator_survey(validator, lambda, &train_loss));
        if (sf_optimum_is_cheap(validator)) {
            sf_optimum_polish(validator);
        }
        return STEADFIT_OK;
    }
    if (!validator->kernel_form) {
        memcpy(validator->point.coefficients, solution->coefficients,
               (size_t)sf_problem_size(problem) * sizeof(double));
    }
    memcpy(validator->point.scores, solution->scores,
           (size_t)(sf_problem_rows(problem) * problem->loss.outputs) * sizeof(double));
    validator->point.objective = solution->objective;
    validator->problem.penalty.lambda = lambda;
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, problem->design->run->stages, "held-out rows",
                          sf_serialise_measured, validator));
    if (!stage.finished) {
        SF_TRY(audit(validator, solution));
    }
    return sf_stage_finish(&stage);
}
