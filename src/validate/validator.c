/* A validator's life: its shape, the form of its Hessian, and what a checkpoint saves of it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "validate/shared_ridge.h"
#include "validate/validator.h"

static sf_dimensions shape_of(const sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    const sf_design *design = problem->design;
    const sf_level_drops *drops = &validator->drops;
    return (sf_dimensions){.rows = (double)sf_global_rows(design->x),
                           .columns = (double)sf_design_width(design),
                           .nonzeros = (double)sf_global_entries(design->x),
                           .outputs = problem->loss.outputs,
                           .one_hot = sf_schur_applies(problem) ? (double)design->levels.count : 0,
                           .units = (double)validator->units.place.total,
                           .unit_rows = (double)validator->units.largest,
                           .unit_levels = (double)drops->most,
                           .dropping = (double)(drops->total + drops->by_units),

                           .quadratic = problem->loss.kind->quadratic,
                           .kinked = problem->loss.kind->kinked};
}

/* Infinite where the factor would not fit. */
static double alo_operations(const sf_validator *validator, const sf_dimensions *kernel) {
    const sf_design *design = validator->problem.design;
    const sf_dimensions *posed = kernel != NULL ? kernel : &validator->shape;
    const double side = sf_factor_side(posed);
    const bool fits = posed->one_hot > 0 || (side <= SF_LARGEST_FACTOR &&
                                             sf_has_room_for_squares(design->run, design->x, side));
    return fits ? sf_alo_operations(&validator->shape, kernel, validator->effort) : INFINITY;
}

/* What factoring the Hessian needs and the problem lacks, or NULL. */
static const char *factor_refusal(const sf_problem *problem, double operations) {
    if (problem->loss.kind->kinked) {
        return "a loss without a kink";
    }
    if (problem->loss.kind->each_class != NULL) {
        return "two classes, or softmax";
    }
    if (!sf_penalty_is_smooth(problem)) {
        return problem->penalty.l1 > 0 ? "a penalty without l1" : "coefficients without bounds";
    }
    if (sf_problem_size(problem) == 0) {
        return "a column or an intercept";
    }
    return isfinite(operations)
               ? NULL
               : "a Hessian that is small enough to factor, and no very large group";
}

/* Whether the Hessian is factored, and in which form. A loss with a kink has none, but its refits
 * gain from the kernel form too. */
static steadfit_status choose_form(sf_validator *validator) {
    const sf_problem *problem = validator->request.problem;
    const sf_estimator *forced = validator->request.estimator;
    const sf_factor_use use = forced != NULL ? forced->factor : SF_MAY_USE_FACTOR;
    const sf_dimensions *shape = &validator->shape;
    const sf_dimensions kernel =
        sf_kernel_form_dimensions(shape, (double)sf_count_beside_kernel(validator));
    const double in_kernel_form =
        sf_kernel_form_refusal(problem->design) == NULL && sf_penalty_is_separable(problem)
            ? alo_operations(validator, &kernel)
            : INFINITY;
    const double operations = sf_min(alo_operations(validator, NULL), in_kernel_form);
    const char *unfactorable = factor_refusal(problem, operations);
    SF_TRY(sf_check_forced_estimator(validator, unfactorable));

    const bool taken =
        use == SF_NEEDS_FACTOR || (use == SF_MAY_USE_FACTOR && validator->request.learner == NULL &&
                                   sf_policy_takes_alo(shape, operations, validator->effort));
    validator->factored = taken && unfactorable == NULL;
    SF_TRY(sf_join_shared_ridge(validator, in_kernel_form == operations));
    if (taken && !validator->shares_ridge && in_kernel_form == operations &&
        sf_penalty_is_smooth(problem)) {
        SF_TRY(sf_pose_kernel_form(validator));
        validator->shape = shape_of(validator);
    }
    validator->tiny = validator->factored && sf_policy_is_tiny(shape);
    return STEADFIT_OK;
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
    validator->shape = shape_of(validator);
    SF_TRY(choose_form(validator));
    const int64_t rows = sf_problem_rows(problem);
    const int64_t scores = rows * problem->loss.outputs;
    const int64_t size = sf_problem_size(problem);
    validator->strongly_convex = sf_penalty_convexity(problem) > 0;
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
    if (request->sampling.times != NULL) {
        (*validator)->request.estimator = &sf_forward;
    }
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

steadfit_status sf_validator_warm_start(sf_validator *validator, sf_solution *solution) {
    if (validator->shares_ridge) {
        return sf_shared_ridge_optimum(validator->request.shared, &validator->problem,
                                       solution->coefficients);
    }
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(&validator->problem);
    const bool stepped =
        validator->factored || (validator->has_optimum && validator->fold_starts == NULL);
    const double *start = stepped ? validator->point.coefficients : validator->fold_starts;
    double *copy = validator->kernel_form ? SF_NEW(&memory, double, size) : solution->coefficients;
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    if (start == NULL) {
        return STEADFIT_OK;
    }
    /* So that weights and repeated rows give the same model, beyond the solver's tolerance. */
    if (validator->tiny) {
        sf_optimum_polish(validator);
    }
    memcpy(copy, start, (size_t)size * sizeof *start);
    solution->preconditioner =
        validator->well_conditioned && !validator->kernel_form ? &validator->hessian : NULL;
    return validator->kernel_form ? sf_expand_kernel_form(validator, copy, solution->coefficients)
                                  : STEADFIT_OK;
}

void sf_held_out_serialise(sf_state *state, const sf_problem *problem, sf_held_out *result) {
    const int64_t rows = sf_problem_rows(problem);
    result->method =
        (sf_held_out_method)sf_serialise_count(state, result->method, SF_HELD_OUT_K_FOLD);
    result->estimator = sf_serialise_name(state, result->estimator);
    result->how = sf_serialise_name(state, result->how);
    SF_SERIALISE_ARRAY(state, result->scores, rows * problem->loss.outputs);
    SF_SERIALISE_ARRAY(state, result->losses, rows);
    SF_SERIALISE(state, result->loss_low);
    SF_SERIALISE(state, result->loss_high);
    SF_SERIALISE(state, result->refitted);
    SF_SERIALISE(state, result->folds);
    SF_SERIALISE(state, result->folds_fitted);
    SF_SERIALISE(state, result->checked);
    SF_SERIALISE(state, result->check_score_rms);
    SF_SERIALISE(state, result->check_loss_error);
}

static void serialise_starts(sf_state *state, sf_validator *validator) {
    const int64_t size = sf_problem_size(&validator->problem);
    SF_SERIALISE(state, validator->problem.penalty.lambda);
    validator->strongly_convex = sf_serialise_flag(state, validator->strongly_convex);
    SF_SERIALISE_ARRAY(state, validator->point.coefficients, size);
    SF_SERIALISE_ARRAY(state, validator->point.gradient, size);
    SF_SERIALISE(state, validator->point.objective);
    sf_hessian_serialise(state, &validator->hessian);
    SF_SERIALISE(state, validator->condition);
    validator->well_conditioned = sf_serialise_flag(state, validator->well_conditioned);
    const int64_t folds = sf_serialise_count(state, validator->folds.count, SF_MOST_FOLDS);
    if (folds > 0 && sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_start_folds(validator, (int32_t)folds));
    }
    SF_SERIALISE_ARRAY(state, validator->fold_starts, folds * size);
}

void sf_validator_serialise(sf_state *state, sf_validator *validator, sf_solution *solution) {
    serialise_starts(state, validator);
    SF_SERIALISE_ARRAY(state, solution->coefficients, sf_problem_size(validator->request.problem));
    const bool lent = sf_serialise_flag(state, solution->preconditioner != NULL);
    solution->preconditioner = lent ? &validator->hessian : NULL;
}

void sf_serialise_measured(sf_state *state, void *context) {
    sf_validator *validator = context;
    const int64_t rows = sf_problem_rows(&validator->problem);
    const int64_t scores = rows * validator->problem.loss.outputs;
    serialise_starts(state, validator);
    sf_held_out_serialise(state, &validator->problem, &validator->result);
    SF_SERIALISE_ARRAY(state, validator->result.leverages, rows);
    SF_SERIALISE_ARRAY(state, validator->result.influences, rows);
    SF_SERIALISE_ARRAY(state, validator->point.scores, scores);
    SF_SERIALISE_ARRAY(state, validator->point.curvatures, scores);
    SF_SERIALISE_ARRAY(state, validator->slopes, scores);
}
