#include "validate/optimum.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/solver.h"
#include "validate/factor.h"

static const double SURVEY_TOLERANCE = 1e-6;
static const double CHEAP_SURVEY_TOLERANCE = 1e-11;
static const double PROBE_TOLERANCE = 1e-8;

/* Leverages from a sample of m rows are too large by about width / m. */
static const double SAMPLE_PER_COLUMN = 24;
static const double AFFORDABLE_HESSIAN = 3e7; /* processor cycles */

static const double CHEAP_HESSIAN = 3e5;

/* Beyond this, leverages keep fewer than five digits. */
static const double WORST_CONDITION = 1e10;

/* Beyond this, a solve leaves an error that a second one should remove. */
static const double ONE_STEP_CONDITION = 1e3;

sf_hessian_plan sf_optimum_plan(const sf_problem *problem, bool survey) {
    const sf_hessian_plan exact = {.sample = INFINITY};
    if (!survey || problem->loss.kind->quadratic ||
        sf_hessian_cost(problem, exact) <= AFFORDABLE_HESSIAN) {
        return exact;
    }
    const double affordable = AFFORDABLE_HESSIAN / sf_gram_row_cost(problem->design, true);
    const double least = SAMPLE_PER_COLUMN * (double)sf_design_width(problem->design);
    return (sf_hessian_plan){
        .sample = sf_max(least, affordable), .rough = true, .by_leverage = true};
}

bool sf_optimum_is_cheap(const sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    return validator->factored &&
           sf_hessian_cost(problem, (sf_hessian_plan){.sample = INFINITY}) <= CHEAP_HESSIAN;
}

static void judge_factor(sf_validator *validator) {
    validator->condition = sf_factor_condition_of(&validator->hessian);
    validator->well_conditioned = validator->condition < WORST_CONDITION;
}

steadfit_status sf_optimum_accept(sf_validator *validator, bool survey) {
    const sf_problem *problem = &validator->problem;
    problem->loss.kind->evaluate(&problem->loss, sf_problem_rows(problem), validator->point.scores,
                                 problem->targets, validator->losses, validator->slopes,
                                 validator->point.curvatures);
    if (validator->factored &&
        !(problem->loss.kind->quadratic && validator->hessian.factor != NULL)) {
        SF_TRY(sf_hessian_update(&validator->hessian, sf_optimum_plan(problem, survey),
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
static steadfit_status step_to_optimum(sf_validator *validator, double last_lambda, bool survey) {
    const sf_problem *problem = &validator->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    sf_point *point = &validator->point;
    if (validator->hessian.factor != NULL && survey) {
        kernels->add(sf_problem_penalised(problem), problem->penalty.lambda - last_lambda,
                     point->coefficients, point->gradient);
    } else {
        sf_problem_evaluate(problem, &validator->passes, point);
    }
    SF_TRY(sf_optimum_accept(validator, survey));
    const int steps = survey || validator->condition < ONE_STEP_CONDITION ? 1 : 2;
    for (int count = 0; count < steps && validator->well_conditioned; count++) {
        take_newton_step(validator);
    }
    return STEADFIT_OK;
}

static steadfit_status solve_for_optimum(sf_validator *validator, bool survey) {
    const sf_problem *problem = &validator->problem;
    sf_point *point = &validator->point;
    const bool probes = !validator->factored && !problem->loss.kind->kinked;
    const double loose = sf_optimum_is_cheap(validator) ? CHEAP_SURVEY_TOLERANCE : SURVEY_TOLERANCE;
    const double tight = probes ? sf_min(PROBE_TOLERANCE, sf_check_tolerance(validator))
                                : sf_refit_tolerance(problem);
    sf_solution solution = {.coefficients = point->coefficients,
                            .scores = point->scores,
                            .preconditioner =
                                validator->well_conditioned ? &validator->hessian : NULL};
    SF_TRY(sf_fit_reweighted(validator, problem->design->run, problem->weights, false,
                             survey ? loose : tight, &solution));
    const bool evaluates = !survey || problem->loss.kind->quadratic;
    if (evaluates) {
        sf_problem_evaluate_scored(problem, &validator->passes, point);
    }
    /* That evaluation knows only the L2 penalty. */
    if (!evaluates || !sf_penalty_is_ridge(problem)) {
        point->objective = solution.objective;
    }
    return STEADFIT_OK;
}

steadfit_status sf_optimum_find(sf_validator *validator, double lambda, bool survey) {
    sf_problem *problem = &validator->problem;
    const double last_lambda = problem->penalty.lambda;
    problem->penalty.lambda = lambda;
    if (validator->hessian.factor != NULL) {
        SF_TRY(sf_hessian_repenalise(&validator->hessian));
        judge_factor(validator);
    }
    const bool steps = validator->factored && problem->loss.kind->quadratic;
    if (steps) {
        SF_TRY(step_to_optimum(validator, last_lambda, survey));
    }
    if (!steps || !validator->well_conditioned) {
        SF_TRY(solve_for_optimum(validator, survey));
    }
    return sf_optimum_accept(validator, survey);
}
