#include "solvers/subsample.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "linalg/sampling.h"
#include "linalg/submatrix.h"

void sf_row_subset_copy(const sf_problem *problem, int64_t count, const int64_t *rows,
                        sf_arena *memory, sf_row_subset *subset) {
    const sf_design *design = problem->design;
    *subset = (sf_row_subset){sf_gather_rows(design->run->threads, design->x, count, rows, memory),
                              *design, *problem};
    subset->design.x = &subset->x;
    subset->design.row_squares = sf_pick(design->row_squares, count, rows, memory);
    subset->problem.design = &subset->design;
    subset->problem.targets = sf_pick(problem->targets, count, rows, memory);
    subset->problem.offsets = sf_pick(problem->offsets, count, rows, memory);
    subset->problem.weights = sf_pick(problem->weights, count, rows, memory);
    if (!memory->failed) {
        sf_rows_derive(problem->design->x, &subset->x, memory);
    }
}

enum { STRIDE = 16, FEWEST_ROWS = 1000, MOST_PASSES = 60 };

static const double USEFUL_GAP = 0.1;
static const double CLOSE_GAP = 0.01;

double sf_subsample_gap(const sf_problem *problem) {
    return (double)sf_problem_size(problem) * STRIDE / (double)sf_problem_global_rows(problem);
}

static bool has_start_within(const sf_problem *problem, double gap) {
    return problem->loss.rounding == 0 && problem->penalty.lambda > 0 &&
           sf_problem_global_rows(problem) / STRIDE >= FEWEST_ROWS &&
           sf_subsample_gap(problem) <= gap;
}

bool sf_has_subsample_start(const sf_problem *problem) {
    return has_start_within(problem, USEFUL_GAP);
}

bool sf_subsample_start_is_close(const sf_problem *problem) {
    return has_start_within(problem, CLOSE_GAP);
}

steadfit_status sf_start_from_subsample(sf_solve_function *solve, const sf_problem *problem,
                                        sf_solution *solution) {
    const int64_t size = sf_problem_size(problem);
    if (!sf_has_subsample_start(problem) || !sf_all_zero(size, solution->coefficients)) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = problem->design->x;
    int64_t *rows = SF_NEW(&memory, int64_t, x->rows / STRIDE + 3);
    const int64_t count = rows != NULL ? sf_list_evenly(x, STRIDE, rows) : 0;
    sf_row_subset subset;
    sf_row_subset_copy(problem, count, rows, &memory, &subset);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem *sample = &subset.problem;
    sample->total_weight = sf_rows_sum(x, sf_problem_local_weight(sample));
    if (sample->total_weight == 0) {
        return STEADFIT_OK;
    }
    const sf_stopping stopping = {.tolerance = sf_subsample_gap(problem) /
                                               (problem->loss.kind->kinked ? 1 : 10),
                                  .max_passes = MOST_PASSES,
                                  .estimate_suffices = true};
    sf_solution start = {.coefficients = solution->coefficients, .scores = solution->scores};
    SF_TRY(solve(sample, &stopping, &start));
    if (!start.converged) {
        memset(solution->coefficients, 0, (size_t)size * sizeof(double));
    }
    solution->passes += start.passes / STRIDE;
    return STEADFIT_OK;
}
