/* The augmented Lagrangian method (Rockafellar 1976). Each round minimises the loss's envelope of
 * width mu at the scores less mu times the duals, and takes the new duals from its slopes. That
 * converges for any width, and faster as it narrows. The gap is that of the loss itself. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "objective/duality.h"
#include "solvers/solver.h"

enum { MOST_ROUNDS = 80 };

static const double NARROWING = 0.3;
static const double NARROWEST = 1e-6;

/* A round may leave this share of the last gap unsolved. */
static const double INNER_SHARE = 0.1;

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
    const double unit = sf_problem_kink_width(problem);
    double rounding = unit;
    const double last_pass = solution->passes + stopping->max_passes;
    double best_bound = 0;
    double last_gap = INFINITY;
    double inner_share = INNER_SHARE;

    sf_point point = {.coefficients = solution->coefficients, .scores = solution->scores};
    sf_problem_evaluate(problem, &passes, &point);

    if (sf_restore_duals(stopping, duals)) { /* the width narrows about as the gap does */
        SF_TRY(sf_dual_bound(problem, &passes, duals, &best_bound));
        rounding *= sf_clamp(1 - best_bound / point.objective, NARROWEST, 1);
    }

    bool converged = false;
    for (int round = 0; round < MOST_ROUNDS && !converged && solution->passes < last_pass;
         round++) {
        /* A round's offsets also hold the duals' shift. */
        const sf_problem smooth = sf_problem_smoothed(*problem, rounding, offsets);
        for (int64_t i = 0; i < rows; i++) {
            offsets[i] = sf_problem_offset(problem, i) - rounding * duals[i];
        }
        const double gap = point.objective - best_bound;
        /* At a kink F feels an error in w to first order, so a stalled gap needs closer solves. */
        inner_share *= gap > last_gap / 2 && rounding < 1e-2 * unit ? INNER_SHARE : 1;
        last_gap = gap;
        const sf_stopping inner = {.floor = inner_share * gap,
                                   .max_passes = last_pass - solution->passes};
        SF_TRY(solve_smooth(&smooth, &inner, solution));
        sf_duals_at(&smooth, solution->scores, duals);
        double bound = 0;
        SF_TRY(sf_dual_bound(problem, &passes, duals, &bound));
        best_bound = sf_max(best_bound, bound);
        sf_problem_evaluate_scored(problem, &passes, &point);
        converged = point.objective - best_bound <= sf_allowed_gap(stopping, point.objective);

        rounding = sf_max(NARROWING * rounding, NARROWEST * unit);
        SF_TRY(sf_offer_iterate(stopping, solution->coefficients, duals, (double)passes.count));
    }
    solution->objective = point.objective;
    solution->gap = sf_max(point.objective - best_bound, 0);
    solution->gap_proven = true;
    solution->converged = converged;
    solution->passes += (double)passes.count;
    return STEADFIT_OK;
}
