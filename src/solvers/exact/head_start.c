#include "solvers/exact/head_start.h"

#include <string.h>

#include "base/arrays.h"
#include "base/error.h"
#include "linalg/thin.h"
#include "solvers/exact/excerpt.h"

enum { STRIDE = 16, FEWEST_ROWS = 1000, MOST_PASSES = 60 };

static const double USEFUL_GAP = 0.1;
static const double CLOSE_GAP = 0.01;

double sf_head_start_gap(const sf_problem *problem) {
    return (double)sf_problem_size(problem) * STRIDE / (double)sf_problem_whole_rows(problem);
}

static bool has_start_within(const sf_problem *problem, double gap) {
    return problem->offsets == NULL && problem->lambda > 0 &&
           sf_problem_whole_rows(problem) / STRIDE >= FEWEST_ROWS &&
           sf_head_start_gap(problem) <= gap;
}

bool sf_has_head_start(const sf_problem *problem) {
    return has_start_within(problem, USEFUL_GAP);
}

bool sf_head_start_is_close(const sf_problem *problem) {
    return has_start_within(problem, CLOSE_GAP);
}

steadfit_status sf_take_head_start(sf_solve *solve, const sf_problem *problem,
                                   sf_solution *solution) {
    const int64_t size = sf_problem_size(problem);
    if (!sf_has_head_start(problem) || !sf_all_zero(size, solution->coefficients)) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    steadfit_cluster *cluster = sf_problem_cluster(problem);
    const sf_matrix *x = problem->design->x;
    int64_t *rows = SF_NEW(&memory, int64_t, x->rows / STRIDE + 3);
    const int64_t count = rows != NULL ? sf_list_evenly(x, STRIDE, rows) : 0;
    sf_excerpt excerpt;
    sf_excerpt_rows(problem, count, rows, &memory, &excerpt);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem sample = excerpt.problem;
    sample.total_weight = sf_total(cluster, sf_problem_own_weight(&sample));
    if (sample.total_weight == 0) {
        return STEADFIT_OK;
    }
    const sf_goal goal = {.tolerance =
                              sf_head_start_gap(problem) / (problem->loss.kind->kinked ? 1 : 10),
                          .max_passes = MOST_PASSES,
                          .estimate_suffices = true};
    sf_solution start = {.coefficients = solution->coefficients, .scores = solution->scores};
    SF_TRY(solve(&sample, &goal, &start));
    if (!start.converged) {
        memset(solution->coefficients, 0, (size_t)size * sizeof(double));
    }
    solution->passes += start.passes / STRIDE;
    return STEADFIT_OK;
}
