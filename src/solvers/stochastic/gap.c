#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "objective/duality.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"

double sf_penalties(const sf_kernels *kernels, double lambda, double l1, int64_t count,
                    const double *parameters) {
    double sizes = 0;
    for (int64_t j = 0; j < count && l1 > 0; j++) {
        sizes += fabs(parameters[j]);
    }
    return l1 * sizes + (lambda > 0 ? lambda / 2 * kernels->dot(count, parameters, parameters) : 0);
}

static void evaluate(const sf_problem *problem, sf_passes *passes, double *gradient,
                     sf_solution *solution) {
    sf_point point = {
        .coefficients = solution->coefficients, .scores = solution->scores, .gradient = gradient};
    if (sf_all_zero(sf_problem_size(problem), solution->coefficients)) {
        const int64_t count = sf_problem_rows(problem) * problem->loss.outputs;
        memset(solution->scores, 0, (size_t)count * sizeof(double));
        sf_problem_evaluate_scored(problem, passes, &point);
    } else {
        sf_problem_evaluate(problem, passes, &point);
    }
    solution->objective =
        point.objective + sf_penalties(problem->loss.kernels, 0, problem->penalty.l1,
                                       sf_problem_penalised(problem), solution->coefficients);
}

steadfit_status sf_objective_at(const sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    evaluate(problem, &passes, NULL, solution);
    return STEADFIT_OK;
}

steadfit_status sf_measure_gap(const sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    /* Then the duality gap is |gradient|^2 / (2 lambda), which the same pass gives. */
    const bool in_one_pass =
        problem->penalty.lambda > 0 && problem->penalty.l1 == 0 && !problem->penalty.free_intercept;
    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    double *gradient = in_one_pass ? SF_NEW(&memory, double, size) : NULL;
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    evaluate(problem, &passes, gradient, solution);
    double bound = 0;
    if (in_one_pass) {
        bound = sf_max(0, solution->objective - sf_penalty_conjugate(problem, gradient, 0));
    } else if (problem->penalty.lambda > 0 && isfinite(solution->objective)) {
        SF_TRY(sf_dual_bound_at_scores(problem, &passes, solution->scores, &bound));
    }
    solution->gap = sf_max(solution->objective - bound, 0);
    solution->gap_proven = true;
    return STEADFIT_OK;
}

steadfit_status sf_tighten_gap(const sf_problem *problem, const sf_stopping *stopping,
                               sf_solution *solution) {
    if (!sf_can_solve(problem)) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = problem->loss.outputs;
    const int64_t size = sf_problem_size(problem);
    sf_solution better = {.coefficients = SF_NEW(&memory, double, size),
                          .scores = SF_NEW(&memory, double, sf_problem_rows(problem) * outputs),
                          .gap = INFINITY};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    memcpy(better.coefficients, solution->coefficients, (size_t)size * sizeof(double));
    sf_design centred = *problem->design;
    if (problem->penalty.free_intercept && centred.centers == NULL && centred.scales == NULL) {
        SF_TRY(sf_design_adapt(&centred, problem->weights, true, false, &memory));
        sf_design_from_raw(&centred, outputs, better.coefficients);
    }
    const sf_problem same = sf_problem_on(*problem, &centred);
    SF_TRY(sf_solve(&same, stopping, NULL, &better));
    const double gap = solution->objective - (better.objective - better.gap);
    if (gap < solution->gap &&
        (better.gap_proven || (problem->penalty.lambda == 0 && better.converged))) {
        solution->gap = sf_max(gap, 0);
        solution->gap_proven = better.gap_proven;
    }
    return STEADFIT_OK;
}
