/* Setting a validator up: a cost model chooses between a factor, whole or n x n, and folds. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/solver.h"
#include "validate/optimum.h"
#include "validate/validator.h"

/* A factor is more accurate than folds, so it may always take this many processor cycles: about
 * 50 ms of one of many surveys, and a few seconds of an audit. Squared loss is exact by it. */
static const double FREE_SURVEY = 3e8;
static const double FREE_AUDIT = 3e10;
static const double FREE_FOR_EXACTNESS = 3e11;

/* What a search for lambda shares among its surveys. */
static const double SURVEYS = 8;

/* One Newton step does not span the loss of so large a part of the rows. */
enum { FEW_GROUPS = 10 };

static double factor_cost(const sf_validator *validator, const sf_problem *problem) {
    const bool survey = validator->effort == SF_SURVEY;
    const double hessian = sf_hessian_cost(problem, sf_optimum_plan(problem, survey));
    const double steps =
        sf_has_scalar_units(validator)
            ? sf_alo_rows_cost(problem, survey) + sf_alo_dropping_cost(problem, &validator->drops)
            : sf_alo_blocks_cost(problem, validator);
    return steps + (survey && problem->loss.kind->quadratic ? hessian / SURVEYS : hessian);
}

static double folds_cost(const sf_validator *validator) {
    sf_problem typical = validator->problem;
    if (validator->effort == SF_SURVEY && typical.penalty.l1 == 0) {
        const double squares = sf_problem_global_mean(&typical, typical.design->row_squares);
        typical.penalty.lambda = (squares + 1e-300) / typical.total_weight / 4;
    }
    return (validator->effort == SF_SURVEY ? 2 : 10) * sf_exact_cost(&typical);
}

static steadfit_status choose_route(sf_validator *validator) {
    const sf_problem *whole = validator->request.problem;
    const bool survey = validator->effort == SF_SURVEY;
    const double by_folds = folds_cost(validator);
    validator->survey_cost = by_folds;
    const bool large_groups =
        validator->units.largest > 1 && validator->units.place.total <= FEW_GROUPS;
    if (validator->request.learner != NULL || !sf_penalty_is_ridge(whole) ||
        sf_problem_size(whole) == 0 || (survey && large_groups && !whole->loss.kind->quadratic)) {
        return STEADFIT_OK;
    }
    double by_span = INFINITY;
    if (sf_kernel_form_refusal(whole->design) == NULL) {
        sf_sketch_kernel_form(validator);
        by_span = sf_kernel_form_cost(whole->design) / (survey ? SURVEYS : 1) +
                  factor_cost(validator, &validator->span.problem);
    }
    const double by_factor = sf_min(factor_cost(validator, whole), by_span);
    const double free_audit = whole->loss.kind->quadratic ? FREE_FOR_EXACTNESS : FREE_AUDIT;
    if (by_factor > sf_max(2 * by_folds, survey ? FREE_SURVEY : free_audit)) {
        return STEADFIT_OK;
    }
    validator->factored = !whole->loss.kind->kinked;
    if (validator->factored) {
        validator->survey_cost = by_factor + 4 * sf_pass_cost(whole->design, whole->loss.outputs) +
                                 sf_refit_high_leverage_cost(validator);
    }
    return by_span == by_factor ? sf_pose_kernel_form(validator) : STEADFIT_OK;
}

static steadfit_status set_up(sf_validator *validator) {
    sf_arena *memory = &validator->memory;
    const sf_problem *problem = &validator->problem;
    steadfit_error *error = problem->design->run->error;
    validator->units = sf_units_create(problem, &validator->request.sampling, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(sf_find_level_drops(&validator->request, &validator->units, memory, &validator->drops));
    SF_TRY(choose_route(validator));
    const int64_t rows = sf_problem_rows(problem);
    const int64_t scores = rows * problem->loss.outputs;
    const int64_t size = sf_problem_size(problem);
    validator->hessian.problem = problem;
    validator->passes = sf_passes_create(problem->design, problem->loss.outputs, memory);
    validator->point = (sf_point){SF_NEW(memory, double, size), SF_NEW(memory, double, scores),
                                  SF_NEW(memory, double, size), SF_NEW(memory, double, scores), 0};
    validator->slopes = SF_NEW(memory, double, scores);
    validator->losses = SF_NEW(memory, double, rows);
    validator->forms = SF_NEW(memory, double, rows);
    validator->result = (sf_held_out){.scores = SF_NEW(memory, double, scores),
                                      .losses = SF_NEW(memory, double, rows),
                                      .leverages = SF_NEW(memory, double, rows),
                                      .influences = SF_NEW(memory, double, rows),
                                      .alone = validator->units.alone};
    return memory->failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status sf_validator_create(const sf_held_out_request *request, sf_effort effort,
                                    sf_validator **validator) {
    *validator = calloc(1, sizeof **validator);
    if (*validator == NULL) {
        return SF_OUT_OF_MEMORY(request->problem->design->run->error);
    }
    **validator =
        (sf_validator){.request = *request, .effort = effort, .problem = *request->problem};
    const steadfit_status status = set_up(*validator);
    if (status != STEADFIT_OK) {
        sf_validator_free(*validator);
        *validator = NULL;
    }
    return status;
}

void sf_validator_free(sf_validator *validator) {
    if (validator != NULL) {
        sf_arena_release(&validator->hessian.memory);
        sf_arena_release(&validator->memory);
        free(validator);
    }
}

const sf_held_out *sf_validator_result(const sf_validator *validator) {
    return &validator->result;
}

double sf_validator_survey_cost(const sf_validator *validator) {
    return validator->survey_cost;
}

/* What a checkpoint keeps of a validator. */

void sf_held_out_serialise(sf_state *state, const sf_problem *problem, sf_held_out *result) {
    const int64_t rows = sf_problem_rows(problem);
    result->method = (sf_held_out_method)sf_keep_count(state, result->method, SF_HELD_OUT_K_FOLD);
    result->how = sf_keep_name(state, result->how);
    SF_KEEP_ARRAY(state, result->scores, rows * problem->loss.outputs);
    SF_KEEP_ARRAY(state, result->losses, rows);
    SF_KEEP(state, result->loss_low);
    SF_KEEP(state, result->loss_high);
    SF_KEEP(state, result->refitted);
    SF_KEEP(state, result->folds);
    SF_KEEP(state, result->checked);
    SF_KEEP(state, result->check_score_rms);
    SF_KEEP(state, result->check_loss_error);
}

static void keep_starts(sf_state *state, sf_validator *validator) {
    const int64_t size = sf_problem_size(&validator->problem);
    SF_KEEP(state, validator->problem.penalty.lambda);
    SF_KEEP_ARRAY(state, validator->point.coefficients, size);
    SF_KEEP_ARRAY(state, validator->point.gradient, size);
    SF_KEEP(state, validator->point.objective);
    sf_hessian_keep(state, &validator->hessian);
    SF_KEEP(state, validator->condition);
    validator->well_conditioned = sf_keep_flag(state, validator->well_conditioned);
    const int64_t folds = sf_keep_count(state, validator->folds.count, SF_MOST_FOLDS);
    if (folds > 0 && sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_start_folds(validator, (int32_t)folds));
    }
    SF_KEEP_ARRAY(state, validator->fold_starts, folds * size);
}

void sf_validator_serialise(sf_state *state, sf_validator *validator, sf_solution *solution) {
    keep_starts(state, validator);
    SF_KEEP_ARRAY(state, solution->coefficients, sf_problem_size(validator->request.problem));
    const bool lent = sf_keep_flag(state, solution->preconditioner != NULL);
    solution->preconditioner = lent ? &validator->hessian : NULL;
}

void sf_serialise_measured(sf_state *state, void *context) {
    sf_validator *validator = context;
    const int64_t rows = sf_problem_rows(&validator->problem);
    const int64_t scores = rows * validator->problem.loss.outputs;
    keep_starts(state, validator);
    sf_held_out_serialise(state, &validator->problem, &validator->result);
    SF_KEEP_ARRAY(state, validator->result.leverages, rows);
    SF_KEEP_ARRAY(state, validator->result.influences, rows);
    SF_KEEP_ARRAY(state, validator->point.scores, scores);
    SF_KEEP_ARRAY(state, validator->point.curvatures, scores);
    SF_KEEP_ARRAY(state, validator->slopes, scores);
}
