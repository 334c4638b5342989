/* Solves a wide problem in its n x n form. */
#include "base/arrays.h"
#include "base/error.h"
#include "solvers/exact/exact.h"
#include "solvers/exact/span.h"

static steadfit_status solve(const sf_problem *problem, const sf_goal *goal,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    if (problem->lambda > 0 && !sf_all_zero(size, solution->coefficients)) {
        sf_goal glance = *goal; /* the start may already do */
        glance.max_passes = 1;
        SF_TRY(sf_newton_cg.solve(problem, &glance, solution));
        if (solution->converged) {
            return STEADFIT_OK;
        }
    }
    sf_span reduced;
    SF_TRY(sf_span_find(problem, &memory, &reduced));
    sf_solution inner = {.coefficients = SF_NEW(&memory, double, sf_problem_size(&reduced.problem)),
                         .scores = solution->scores};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_goal tighter = *goal;
    tighter.tolerance /= 2;
    SF_TRY(sf_solve_exactly(&reduced.problem, &tighter, NULL, &inner));
    SF_TRY(sf_span_expand(&reduced, inner.coefficients, solution->coefficients));
    solution->iterations += inner.iterations;
    solution->passes += 2;
    /* Z Z' squares the condition, so the result is checked, and if need be finished, on Z. */
    return sf_newton_cg.solve(problem, goal, solution);
}

static const char *refusal(const sf_problem *problem) {
    return problem->loss.kind->kinked ? "it needs a smooth loss" : sf_span_refusal(problem->design);
}

static double cost(const sf_problem *problem) {
    sf_span sketch;
    sf_span_sketch(problem, &sketch);
    return sf_span_cost(problem->design) + sf_newton.cost(&sketch.problem) +
           2 * sf_pass_cost(problem->design, problem->loss.outputs);
}

const sf_method sf_row_space = {
    .name = "row-space",
    .refusal = refusal,
    .cost = cost,
    .steady = true,
    .shares_rows = true,
    .solve = solve,
};
