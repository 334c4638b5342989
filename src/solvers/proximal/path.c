#include "solvers/proximal/path.h"

#include <string.h>

#include "base/error.h"

static const double EMPTY_TOLERANCE = 1e-12;

/* The penalised coefficients are held as near to 0 as their bounds allow. */
static steadfit_status fit_least_model(const sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    sf_limits *held = SF_NEW(&memory, sf_limits, problem->design->x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const sf_limits own = problem->penalty.bounds[j];
        const double least = sf_clamp(0, own.low, own.high);
        held[j] = sf_penalty_factor(problem, j) > 0 ? (sf_limits){least, least} : own;
    }
    sf_problem least = sf_problem_unpenalised(problem);
    least.penalty.bounds = held;
    const sf_stopping stopping = sf_stopping_for(&least, EMPTY_TOLERANCE);
    return sf_solve(&least, &stopping, NULL, solution);
}

/* Whether the bounds have a say in the model that the largest l1 leaves. */
static bool bounds_shape_top(const sf_problem *problem) {
    bool shapes = false;
    for (int64_t j = 0; j < problem->design->x->columns && problem->penalty.bounds != NULL; j++) {
        const sf_limits own = problem->penalty.bounds[j];
        shapes |= own.low > 0 || own.high < 0 || sf_penalty_factor(problem, j) == 0;
    }
    return shapes;
}

static steadfit_status fit_empty_model(const sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    if (bounds_shape_top(problem)) {
        return fit_least_model(problem, solution);
    }
    sf_unpenalised part;
    SF_TRY(sf_unpenalised_find(&part, problem, &memory));
    return sf_unpenalised_fit(&part, problem, solution);
}

steadfit_status sf_path_start(sf_path *path, const sf_problem *problem, const sf_stopping *stopping,
                              const char *method, int64_t points) {
    sf_arena *memory = &path->memory;
    const int64_t size = sf_problem_size(problem);
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    *path = (sf_path){0};
    path->solution.coefficients = SF_NEW(memory, double, size);
    path->solution.scores = SF_NEW(memory, double, scores);
    path->earlier = SF_NEW(memory, double, size);
    path->guess = SF_NEW(memory, double, size);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const sf_method *named = NULL;
    SF_TRY(sf_method_for_path(problem, method, &named));
    SF_TRY(fit_empty_model(problem, &path->solution));
    sf_problem with_l1 = *problem;
    with_l1.penalty.l1 = 1;
    SF_TRY(sf_lasso_start(&path->lasso, &with_l1, stopping, named, points, &path->solution));
    path->top = sf_elastic_net_steepest(&path->lasso.penalty, (sf_range){0, size},
                                        path->solution.coefficients, path->lasso.now.gradient, 0);
    path->lasso.penalty.l1 = 0;
    return STEADFIT_OK;
}

/* While the support stays the same, the weights are nearly linear in l1. */
static void guess_next(const sf_path *path, double l1) {
    const sf_elastic_net *penalty = &path->lasso.penalty;
    const double *last = path->solution.coefficients;
    const double stretch = (l1 - penalty->l1) / (penalty->l1 - path->earlier_l1);
    for (int64_t k = 0; k < path->lasso.working_count; k++) {
        const int64_t j = path->lasso.working[k];
        const double guess = last[j] + stretch * (last[j] - path->earlier[j]);
        path->guess[j] = sf_elastic_net_confine(
            penalty, j, guess * last[j] > 0 || penalty->factors[j] == 0 ? guess : 0);
    }
}

steadfit_status sf_path_solve(sf_path *path, double l1) {
    sf_lasso *lasso = &path->lasso;
    const bool extrapolates =
        lasso->method->extrapolate != NULL && path->earlier_l1 > lasso->penalty.l1;
    if (extrapolates) {
        guess_next(path, l1);
    }
    memcpy(path->earlier, path->solution.coefficients,
           (size_t)lasso->penalty.count * sizeof(double));
    path->earlier_l1 = lasso->penalty.l1;
    lasso->penalty.l1 = l1;
    if (extrapolates) {
        lasso->method->extrapolate(lasso, path->guess);
    }
    return sf_lasso_solve(lasso);
}

void sf_path_serialise(sf_state *state, sf_path *path) {
    sf_lasso_serialise(state, &path->lasso);
    SF_SERIALISE_ARRAY(state, path->earlier, path->lasso.penalty.count);
    SF_SERIALISE(state, path->earlier_l1);
}

void sf_path_release(sf_path *path) {
    sf_lasso_release(&path->lasso);
    sf_arena_release(&path->memory);
}
