/* Newton's method, with as little of the Hessian as pays.
 *
 * A factored approximation of the Hessian (sampled rows, single precision) is the starting matrix
 * of L-BFGS (Nocedal 1980), which corrects it from the gradients. It is refreshed when the rows'
 * curvatures have moved, and made better when the passes spent with it outweigh that cost. On
 * small data it is exact from the start, and ridge is then one Cholesky solve. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/smooth/descent.h"
#include "solvers/smooth/hessian.h"
#include "solvers/smooth/lbfgs.h"
#include "solvers/subsample.h"

/* Steps with one plan, beyond a better one's cost in passes, before that takes over. */
static const double PATIENCE = 12;

static const double TYPICAL_PASSES = 14;
static const double PASSES_FROM_SUBSAMPLE = 7;
static const double PASSES_FROM_CLOSE_START = 3;
static const double TYPICAL_REFRESHES = 4;

typedef struct newton {
    sf_descent descent;
    sf_hessian hessian;
    const sf_hessian *borrowed; /* serves until the first refresh */
    sf_lbfgs history;
    double *factored_curvatures;
    double pass_cost;
    double age; /* steps since the last refresh */
    double steps_with_plan;
} newton;

static const sf_hessian_plan EXACT = {.sample = INFINITY};

static double passes_to_come(const sf_problem *problem) {
    if (sf_subsample_start_is_close(problem)) {
        return PASSES_FROM_CLOSE_START;
    }
    return sf_has_subsample_start(problem) ? PASSES_FROM_SUBSAMPLE : TYPICAL_PASSES;
}

static sf_hessian_plan first_plan(const sf_problem *problem) {
    return sf_first_hessian_plan(problem,
                                 (sf_hessian_use){.solves = 1, .passes = passes_to_come(problem)});
}

static double curvature_drift(const newton *state) {
    return sf_curvature_drift(state->descent.problem, state->factored_curvatures,
                              state->descent.now.curvatures);
}

static void note_curvatures(newton *state) {
    sf_mark_curvatures(state->descent.problem, state->descent.now.curvatures,
                       state->factored_curvatures);
    state->age = 0;
}

static steadfit_status refresh(newton *state, sf_hessian_plan plan) {
    note_curvatures(state);
    state->borrowed = NULL;
    sf_lbfgs_forget(&state->history);
    return sf_hessian_update(&state->hessian, plan, state->descent.now.curvatures);
}

static steadfit_status refresh_if_due(newton *state) {
    const sf_problem *problem = state->descent.problem;
    const sf_hessian_plan plan = state->hessian.plan;
    const sf_hessian_plan better = sf_better_hessian_plan(problem, plan);
    const bool improvable = state->borrowed != NULL || !sf_hessian_plan_is_exact(problem, plan);
    const double better_passes = sf_hessian_cost(problem, better) / state->pass_cost;
    if (improvable && state->steps_with_plan >= PATIENCE + better_passes) {
        state->steps_with_plan = 0;
        return refresh(state, better);
    }
    const bool overshot = state->descent.step < 0.5;
    if (overshot && !plan.by_leverage && plan.sample < (double)sf_problem_global_rows(problem)) {
        sf_hessian_plan warier = plan;
        warier.by_leverage = true;
        state->steps_with_plan = 0;
        return refresh(state, warier);
    }
    const double passes = sf_hessian_cost(problem, plan) / state->pass_cost;
    if (sf_hessian_is_stale(curvature_drift(state), state->age, passes, !improvable)) {
        return refresh(state, plan);
    }
    return STEADFIT_OK;
}

static void precondition(const void *hessian, double *vector) {
    sf_hessian_solve(hessian, vector);
}

static void choose_direction(newton *state) {
    sf_lbfgs_direction(&state->history, precondition,
                       state->borrowed != NULL ? state->borrowed : &state->hessian,
                       state->descent.now.gradient, state->descent.direction);
}

/* Without a duality gap, stopping needs the decrement of the best Hessian to be had. */
static steadfit_status confirm_decrement(newton *state, bool *over) {
    sf_descent *descent = &state->descent;
    const sf_problem *problem = descent->problem;
    if (!sf_descent_meets_decrement(descent) && !sf_descent_is_stuck(descent)) {
        return STEADFIT_OK;
    }
    if (descent->solution->converged && descent->stopping->estimate_suffices && descent->has_gap &&
        !sf_descent_is_stuck(descent)) {
        *over = true;
        return STEADFIT_OK;
    }
    const sf_hessian_plan best = {.sample = INFINITY,
                                  .by_output = isinf(sf_hessian_cost(problem, EXACT))};
    const sf_hessian_plan plan = state->hessian.plan;
    const bool was_best = state->borrowed == NULL && isinf(plan.sample) && !plan.in_float &&
                          plan.by_output == best.by_output;
    if (!was_best) {
        descent->idle_steps = 0;
    }
    descent->solution->converged = false;
    if (!was_best || curvature_drift(state) > 0.01) {
        SF_TRY(refresh(state, best));
    }
    sf_lbfgs_forget(&state->history);
    choose_direction(state);
    *over = sf_descent_meets_decrement(descent) || sf_descent_is_stuck(descent);
    return STEADFIT_OK;
}

static steadfit_status iterate(newton *state) {
    sf_descent *descent = &state->descent;
    const sf_problem *problem = descent->problem;
    bool over = false;
    SF_TRY(sf_descent_check(descent, &over));
    state->hessian.plan = first_plan(problem);
    if (state->borrowed != NULL) {
        note_curvatures(state);
    } else if (!over) {
        SF_TRY(refresh(state, state->hessian.plan));
    }
    while (!over) {
        choose_direction(state);
        SF_TRY(confirm_decrement(state, &over));
        if (over) {
            break;
        }
        sf_descent_step(descent);
        sf_lbfgs_remember(&state->history, &descent->before, &descent->now);
        state->age++;
        state->steps_with_plan++;
        SF_TRY(sf_descent_check(descent, &over));
        if (!over) {
            SF_TRY(refresh_if_due(state));
        }
    }
    return sf_descent_finish(descent);
}

static steadfit_status solve(const sf_problem *problem, const sf_stopping *stopping,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = problem->loss.outputs;
    newton state = {
        .hessian = {.problem = problem},
        .borrowed = solution->preconditioner,
        .history = sf_lbfgs_create(problem->loss.kernels, sf_problem_size(problem), &memory),
        .factored_curvatures = SF_NEW(&memory, double, sf_curvature_mark_count(problem)),
        .pass_cost = sf_pass_cost(problem->design, outputs)};
    if (!problem->loss.kind->quadratic || !sf_hessian_plan_is_exact(problem, first_plan(problem))) {
        SF_TRY(sf_start_from_subsample(solve, problem, solution));
    }
    SF_TRY(sf_descent_start(&state.descent, problem, stopping, solution, &memory));
    const steadfit_status status = iterate(&state);
    sf_arena_release(&state.hessian.memory);
    return status;
}

static double cost(const sf_problem *problem) {
    const sf_hessian_plan plan = first_plan(problem);
    const double pass_cost = sf_pass_cost(problem->design, problem->loss.outputs);
    if (problem->loss.kind->quadratic) {
        const double passes = sf_hessian_plan_is_exact(problem, plan) ? 2 : TYPICAL_PASSES;
        return sf_hessian_cost(problem, plan) + passes * pass_cost;
    }
    return TYPICAL_REFRESHES * sf_hessian_cost(problem, plan) + TYPICAL_PASSES * pass_cost;
}

static const char *refusal(const sf_problem *problem) {
    return isinf(cost(problem)) ? "the Hessian is too large to factor" : NULL;
}

const sf_method sf_newton = {
    .name = "newton",
    .needs = SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_CONVEXITY_AT_KINKS,
    .refusal = refusal,
    .cost = cost,
    .direct = true,
    .rounds_kinks = true,
    .solve = solve,
};
