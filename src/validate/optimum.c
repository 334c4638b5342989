/* The optimum that rows are held out around, and the Hessian there. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "validate/validator.h"

static const double SURVEY_TOLERANCE = 1e-6;
static const double TINY_SURVEY_TOLERANCE = 1e-11;
static const double HUTCHINSON_TOLERANCE = 1e-8;

/* Beyond this, leverages keep fewer than five digits. */
static const double WORST_CONDITION = 1e10;

/* Beyond this, a solve leaves an error that a second one should remove. */
static const double ONE_STEP_CONDITION = 1e3;

/* A forced estimator gets the exact Hessian. */
static sf_hessian_plan plan_of(const sf_validator *validator, bool loosely) {
    const double rows =
        loosely && !sf_is_forced(validator) ? sf_policy_hessian_rows(&validator->shape) : INFINITY;
    return isfinite(rows) ? (sf_hessian_plan){.sample = rows, .in_float = true, .by_leverage = true}
                          : (sf_hessian_plan){.sample = INFINITY};
}

static void judge_factor(sf_validator *validator) {
    validator->condition = sf_factor_condition_of(&validator->hessian);
    validator->well_conditioned = validator->condition < WORST_CONDITION;
}

steadfit_status sf_optimum_accept(sf_validator *validator, bool loosely) {
    const sf_problem *problem = &validator->problem;
    sf_problem_all_losses(problem, validator->point.scores, validator->losses, validator->slopes,
                          validator->point.curvatures);
    validator->train_loss = sf_problem_global_mean(problem, validator->losses);
    validator->has_optimum = true;
    if (validator->factored &&
        !(problem->loss.kind->quadratic && validator->hessian.factor != NULL)) {
        SF_TRY(sf_hessian_update(&validator->hessian, plan_of(validator, loosely),
                                 validator->point.curvatures));
        judge_factor(validator);
    }
    return STEADFIT_OK;
}

static void take_newton_step(sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    sf_point *point = &validator->point;
    sf_hessian_solve(&validator->hessian, point->gradient);
    problem->loss.kernels->add(sf_problem_size(problem), -1, point->gradient, point->coefficients);
    sf_problem_evaluate(problem, &validator->passes, point);
}

void sf_optimum_polish(sf_validator *validator) {
    sf_problem_evaluate(&validator->problem, &validator->passes, &validator->point);
    for (int count = 0; count < 2 && validator->well_conditioned; count++) {
        take_newton_step(validator);
    }
}

/* The Gram matrix of a quadratic serves every lambda, and each Newton step is one pass. */
static steadfit_status step_to_optimum(sf_validator *validator, bool loosely) {
    if (validator->hessian.factor == NULL || !loosely) {
        sf_problem_evaluate(&validator->problem, &validator->passes, &validator->point);
    }
    SF_TRY(sf_optimum_accept(validator, loosely));
    const int steps = loosely || validator->condition < ONE_STEP_CONDITION ? 1 : 2;
    for (int count = 0; count < steps && validator->well_conditioned; count++) {
        take_newton_step(validator);
    }
    return STEADFIT_OK;
}

static steadfit_status solve_for_optimum(sf_validator *validator, bool loosely) {
    const sf_problem *problem = &validator->problem;
    sf_point *point = &validator->point;
    const bool unfactored = !validator->factored && !problem->loss.kind->kinked;
    const double loose = validator->tiny ? TINY_SURVEY_TOLERANCE : SURVEY_TOLERANCE;
    const double tight = unfactored ? sf_min(HUTCHINSON_TOLERANCE, sf_check_tolerance(validator))
                                    : sf_refit_tolerance(problem);
    sf_solution solution = {.coefficients = point->coefficients,
                            .scores = point->scores,
                            .preconditioner =
                                validator->well_conditioned ? &validator->hessian : NULL};
    const sf_refit unchanged =
        sf_validator_refit(validator, problem->design->run, problem->weights, false);
    const sf_stopping stopping = sf_validator_stopping(validator, loosely ? loose : tight);
    SF_TRY(sf_refit_solve(&unchanged, &stopping, &solution));
    const bool evaluates = !loosely || problem->loss.kind->quadratic;
    if (evaluates) {
        sf_problem_evaluate_scored(problem, &validator->passes, point);
    }
    /* That evaluation leaves out the L1 penalty. */
    if (!evaluates || problem->penalty.l1 > 0) {
        point->objective = solution.objective;
    }
    return STEADFIT_OK;
}

steadfit_status sf_optimum_repenalise(sf_validator *validator, double lambda) {
    sf_problem *problem = &validator->problem;
    const double change = lambda - problem->penalty.lambda;
    problem->penalty.lambda = lambda;
    problem->penalty.l1 = validator->request.problem->penalty.l1;
    validator->strongly_convex = sf_penalty_convexity(problem) > 0;
    validator->has_optimum = false;
    if (validator->hessian.factor == NULL) {
        return STEADFIT_OK;
    }
    if (problem->loss.kind->quadratic) { /* which spares the next step a pass */
        sf_penalty_add_product(problem, 1, change, validator->point.coefficients,
                               validator->point.gradient);
    }
    SF_TRY(sf_hessian_repenalise(&validator->hessian));
    judge_factor(validator);
    return STEADFIT_OK;
}

steadfit_status sf_optimum_find(sf_validator *validator, bool loosely) {
    if (validator->has_optimum) {
        return STEADFIT_OK;
    }
    const bool steps = validator->factored && validator->problem.loss.kind->quadratic;
    if (steps) {
        SF_TRY(step_to_optimum(validator, loosely));
    }
    if (!steps || !validator->well_conditioned) {
        SF_TRY(solve_for_optimum(validator, loosely));
    }
    return sf_optimum_accept(validator, loosely);
}
