/* The augmented Lagrangian method (Rockafellar 1976). Each round minimises the loss's envelope of
 * width mu at the scores less mu times the duals, and takes the new duals from its slopes. That
 * converges for any width, and faster as it narrows. The gap is that of the loss itself. */
#include "solvers/smooth/augmented_lagrangian.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "objective/duality.h"

enum { MOST_ROUNDS = 80 };

static const double NARROWING = 0.3;
static const double NARROWEST = 1e-6;

/* A round may leave this share of the last gap unsolved. */
static const double INNER_SHARE = 0.1;

/* What one round hands to the next. */
typedef struct lagrangian {
    sf_problem *smooth;
    double *offsets;
    sf_solution *solution;
    int64_t round;
    double best_bound;
    double last_gap;
    double inner_share;
} lagrangian;

static void keep_round(sf_state *state, void *context) {
    lagrangian *work = context;
    sf_solution_keep(state, work->smooth, work->solution);
    SF_KEEP_ARRAY(state, work->offsets, sf_problem_rows(work->smooth));
    SF_KEEP(state, work->smooth->loss.rounding);
    work->round = sf_keep_count(state, work->round, MOST_ROUNDS);
    SF_KEEP(state, work->best_bound);
    SF_KEEP(state, work->last_gap);
    SF_KEEP(state, work->inner_share);
}

steadfit_status sf_augmented_lagrangian(sf_solve_function *solve_smooth, const sf_problem *problem,
                                        const sf_stopping *stopping, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(problem);
    double *duals = SF_NEW(&memory, double, rows);
    double *offsets = SF_NEW(&memory, double, rows);
    sf_passes passes = sf_passes_create(problem->design, 1, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem smooth = *problem; /* each round's, whose offsets also hold the duals' shift */

    const double unit = sf_problem_kink_width(problem);

    smooth.loss.rounding = unit;
    smooth.offsets = offsets;
    for (int64_t i = 0; i < rows; i++) {
        offsets[i] = sf_problem_offset(problem, i);
    }
    const double last_pass = solution->passes + stopping->max_passes;
    lagrangian work = {&smooth, offsets, solution, .last_gap = INFINITY,
                       .inner_share = INNER_SHARE};
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, stopping->stages, "envelope", keep_round, &work));
    sf_point point = {.coefficients = solution->coefficients, .scores = solution->scores};
    sf_problem_evaluate(problem, &passes, &point);

    bool converged = false;
    for (; work.round < MOST_ROUNDS && !converged && solution->passes < last_pass; work.round++) {
        SF_TRY(sf_stage_offer(&stage));
        const double gap = point.objective - work.best_bound;
        /* At a kink F feels an error in w to first order, so a stalled gap needs closer solves. */
        work.inner_share *=
            gap > work.last_gap / 2 && smooth.loss.rounding < 1e-2 * unit ? INNER_SHARE : 1;
        work.last_gap = gap;
        const sf_stopping inner = {.floor = work.inner_share * gap,
                                   .max_passes = last_pass - solution->passes};
        SF_TRY(solve_smooth(&smooth, &inner, solution));
        sf_duals_at(&smooth, solution->scores, duals);
        double bound = 0;
        SF_TRY(sf_dual_bound(problem, &passes, duals, &bound));
        work.best_bound = sf_max(work.best_bound, bound);
        sf_problem_evaluate_scored(problem, &passes, &point);
        converged = point.objective - work.best_bound <= sf_allowed_gap(stopping, point.objective);

        smooth.loss.rounding = sf_max(NARROWING * smooth.loss.rounding, NARROWEST * unit);
        for (int64_t i = 0; i < rows; i++) {
            offsets[i] = sf_problem_offset(problem, i) - smooth.loss.rounding * duals[i];
        }
    }
    solution->objective = point.objective;
    solution->gap = sf_max(point.objective - work.best_bound, 0);
    solution->gap_proven = true;
    solution->converged = converged;
    solution->passes += (double)passes.count;
    return sf_stage_finish(&stage);
}
