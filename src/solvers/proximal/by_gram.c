/* For few columns: the Hessian of all of them is held as a matrix, so a step reads the rows once
 * and copies none. The matrix may come from a sample of the rows and from an earlier point; BFGS
 * updates correct it along the steps. For squared loss an exact one replaces the rows. */
#include <string.h>

#include "base/error.h"
#include "linalg/cholesky.h"
#include "linalg/rows.h"
#include "solvers/proximal/proximal_newton.h"
#include "solvers/proximal/subproblem.h"
#include "solvers/smooth/hessian.h"

enum { LARGEST_CHOSEN = 4096, LARGEST_SHARED = 512, SHORT_ROW = 20 };

static const double PASSES_PER_SOLVE = 10;

typedef struct workspace {
    sf_hessian hessian; /* its `factor` is the matrix: whole, symmetric and not factored */
    sf_hessian_plan plan;
    bool built;
    double *built_at; /* the curvatures */
    double last_kkt_residual;
    double last_l1;
    double age;    /* steps since the matrix was built */
    double wasted; /* passes of slow steps since then */
    sf_matrix_model model;
} workspace;

static double cost_in_passes(const sf_problem *problem, sf_hessian_plan plan) {
    return sf_hessian_cost(problem, plan) / sf_pass_cost(problem->design, problem->loss.outputs);
}

static sf_hessian_plan first_plan(const sf_problem *problem, int64_t solves) {
    return sf_first_hessian_plan(
        problem,
        (sf_hessian_use){.solves = solves, .passes = PASSES_PER_SOLVE, .unfactored = true});
}

sf_gram_use sf_lasso_use_of_gram(const sf_problem *problem, int64_t solves) {
    const int64_t size = sf_problem_size(problem);
    /* In a cluster, the other method has more rounds of exchange. */
    if (sf_is_sharded(problem->design->x) && size <= LARGEST_SHARED &&
        size < sf_problem_global_rows(problem)) {
        return SF_GRAM_AT_ONCE;
    }
    /* Where the rows do not fit in memory, its copies of their columns may not either. */
    const sf_design *design = problem->design;
    if (sf_must_stream(design->x)) {
        const bool fits = size <= LARGEST_CHOSEN && size < sf_problem_rows(problem) &&
                          sf_has_room_for_squares(design->run, design->x, (double)size);
        return fits ? SF_GRAM_AT_ONCE : SF_GRAM_NEVER;
    }
    const double entries = (double)sf_global_entries(design->x) * problem->loss.outputs;
    if (size > LARGEST_CHOSEN || (double)(size * size) > sf_max(entries, 1e4)) {
        return SF_GRAM_NEVER;
    }
    /* The other method copies columns, and then needs a pass or two for each solve. */
    if (problem->loss.kind->quadratic) {
        const double cost = cost_in_passes(problem, first_plan(problem, solves));
        return cost <= 3 * PASSES_PER_SOLVE + 1.5 * (double)solves ? SF_GRAM_AT_ONCE
                                                                   : SF_GRAM_NEVER;
    }
    /* With several outputs it has no matrix of its own. */
    const bool single = !sf_loss_is_simplex(&problem->loss);
    const double cost = cost_in_passes(problem, first_plan(problem, 1));
    if (cost > (single ? 1 : 3) * PASSES_PER_SOLVE * sqrt((double)solves)) {
        return SF_GRAM_NEVER;
    }
    /* Leaving columns out of a step saves little where the rows' losses take most of it. */
    const bool long_rows = entries > SHORT_ROW * (double)sf_problem_global_rows(problem);
    return single && solves > 1 && long_rows ? SF_GRAM_WHEN_CROWDED : SF_GRAM_AT_ONCE;
}

static steadfit_status assemble(sf_lasso *lasso, workspace *work, bool *finite) {
    const int64_t size = lasso->penalty.count;
    SF_TRY(sf_hessian_update(&work->hessian, work->plan, lasso->now.curvatures));
    *finite = true;
    for (int64_t j = 0; j < size; j++) {
        double *entry = &work->hessian.factor[j * (size + 1)];
        *entry *= work->plan.in_float ? 1 + SF_FLOAT_JITTER : 1;
        *finite &= isfinite(*entry) != 0;
    }
    sf_mirror_triangle(size, work->hessian.factor);
    return STEADFIT_OK;
}

static steadfit_status build(sf_lasso *lasso, workspace *work) {
    const sf_problem *problem = &lasso->smooth;
    sf_lasso_damp(lasso, (sf_range){0, sf_problem_rows(problem)});
    bool finite = false;
    SF_TRY(assemble(lasso, work, &finite));
    if (!finite && work->plan.in_float) {
        work->plan.in_float = false;
        SF_TRY(assemble(lasso, work, &finite));
    }
    if (!finite) {
        return SF_FAIL(problem->design->run->error, STEADFIT_FIT_FAILED,
                       "the values are so large that their squares overflow; rescale the data");
    }
    sf_mark_curvatures(problem, lasso->now.curvatures, work->built_at);
    lasso->solution->passes += cost_in_passes(problem, work->plan);
    work->built = true;
    work->age = work->wasted = 0;
    return STEADFIT_OK;
}

static bool is_exact(const sf_problem *problem, const workspace *work) {
    return problem->loss.kind->quadratic && sf_hessian_plan_is_exact(problem, work->plan);
}

/* Builds the matrix anew when it is out of date, or when slow steps have cost as much. If it was
 * up to date and still slow, the new one gets more rows, and in the end double precision. */
static steadfit_status keep_up(sf_lasso *lasso, workspace *work, double kkt_residual) {
    const sf_problem *problem = &lasso->smooth;
    if (!work->built) {
        return build(lasso, work);
    }
    if (is_exact(problem, work)) {
        return STEADFIT_OK;
    }
    work->wasted +=
        work->last_l1 == lasso->penalty.l1 && kkt_residual > SF_SLOW_STEP * work->last_kkt_residual;
    const double cost = cost_in_passes(problem, work->plan);
    const double drift = sf_curvature_drift(problem, work->built_at, lasso->now.curvatures);
    if (sf_hessian_is_stale(drift, ++work->age, cost, false)) {
        return build(lasso, work);
    }
    if (work->wasted > cost + 1) {
        work->plan = sf_better_hessian_plan(problem, work->plan);
        return build(lasso, work);
    }
    return STEADFIT_OK;
}

/* The duals are the centred residuals, and the intercept's line holds the columns' means. */
static void step_without_rows(sf_lasso *lasso, const workspace *work) {
    const sf_kernels *kernels = lasso->smooth.loss.kernels;
    const int64_t size = lasso->penalty.count;
    sf_point *now = &lasso->now;
    now->objective += kernels->dot(size, now->gradient, work->model.step) +
                      kernels->dot(size, work->model.hessian_step, work->model.step) / 2;
    kernels->add(size, 1, work->model.hessian_step, now->gradient);
    memcpy(lasso->dual_gradient, now->gradient, (size_t)size * sizeof(double));
    if (lasso->smooth.penalty.free_intercept) {
        kernels->add(size, -now->gradient[size - 1], work->hessian.factor + (size - 1) * size,
                     lasso->dual_gradient);
    }
    lasso->rows_stale = true;
}

static steadfit_status advance(sf_lasso *lasso, double kkt_residual, double target) {
    workspace *work = lasso->workspace;
    sf_point *now = &lasso->now;
    SF_TRY(keep_up(lasso, work, kkt_residual));
    work->last_kkt_residual = kkt_residual;
    work->last_l1 = lasso->penalty.l1;
    const bool exact = is_exact(&lasso->smooth, work);

    sf_lasso_mark(lasso);
    sf_subproblem model = {.run = lasso->smooth.design->run,
                           .penalty = lasso->penalty,
                           .start = lasso->before.coefficients,
                           .gradient = now->gradient,
                           .values = now->coefficients};
    work->model.matrix = work->hessian.factor;
    SF_TRY(sf_matrix_model_step(&work->model, &model,
                                sf_max(target / 4, (exact ? 1e-10 : 1e-3) * kkt_residual)));
    lasso->solution->iterations++;
    lasso->solution->passes +=
        model.spent / sf_pass_cost(lasso->smooth.design, lasso->smooth.loss.outputs) / 100;
    if (exact) {
        step_without_rows(lasso, work);
        return STEADFIT_OK;
    }
    const double change = sf_subproblem_change(&model);
    sf_lasso_evaluate(lasso, SF_LASSO_RESCORE | SF_LASSO_GRADIENT);
    const double share = sf_lasso_line_search(lasso, change);
    if (share < 1) {
        sf_lasso_evaluate(lasso, SF_LASSO_RESCORE | SF_LASSO_GRADIENT);
        work->wasted += 1 - log(share) / 2;
    }
    sf_matrix_model_learn(&work->model, model.run, now->gradient, share);
    return STEADFIT_OK;
}

static steadfit_status start(sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    sf_arena *memory = &lasso->memory;
    const int64_t size = lasso->penalty.count;
    const workspace made = {.hessian = {.problem = problem},
                            .plan = first_plan(problem, lasso->solves),
                            .built_at = SF_NEW(memory, double, sf_curvature_mark_count(problem)),
                            .model = sf_matrix_model_create(size, memory)};
    workspace *work = SF_NEW(memory, workspace, 1);
    lasso->now.gradient = SF_NEW(memory, double, size);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    *work = made;
    lasso->workspace = work;
    sf_lasso_evaluate(lasso, SF_LASSO_GRADIENT);
    return STEADFIT_OK;
}

static void serialise(sf_state *state, sf_lasso *lasso) {
    workspace *work = lasso->workspace;
    const sf_problem *problem = &lasso->smooth;
    sf_hessian_serialise(state, &work->hessian);
    sf_hessian_plan_serialise(state, &work->plan);
    work->built = work->hessian.factor != NULL;
    SF_SERIALISE_ARRAY(state, work->built_at, sf_curvature_mark_count(problem));
    SF_SERIALISE(state, work->last_kkt_residual);
    SF_SERIALISE(state, work->last_l1);
    SF_SERIALISE(state, work->age);
    SF_SERIALISE(state, work->wasted);
}

static void release(sf_lasso *lasso) {
    sf_arena_release(&((workspace *)lasso->workspace)->hessian.memory);
}

const sf_lasso_method sf_lasso_by_gram = {.entry = &sf_proximal_gram,
                                          .start = start,
                                          .advance = advance,
                                          .serialise = serialise,
                                          .release = release};
