#include "solve/head_start.h"

#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "data/gather.h"

enum { STRIDE = 16, FEWEST_ROWS = 1000, MOST_PASSES = 30 };

/* A sample of m rows leaves a gap of about size / 2m. */
static const double FEWEST_ROWS_PER_COEFFICIENT = 10;

static bool repays(const sf_problem *problem, const double *coefficients) {
    const int64_t size = sf_problem_size(problem);
    const double sampled = (double)sf_problem_whole_rows(problem) / STRIDE;
    return !problem->loss.kind->quadratic && problem->offsets == NULL && problem->lambda > 0 &&
           sampled >= sf_max(FEWEST_ROWS_PER_COEFFICIENT * (double)size, FEWEST_ROWS) &&
           problem->loss.kernels->dot(size, coefficients, coefficients) == 0;
}

/* One row from each stretch of the whole, so that a sorted file is covered evenly. */
static int64_t list_sample(const sf_matrix *x, int64_t *rows) {
    int64_t count = 0;
    for (int64_t k = sf_first_row(x) / STRIDE; k * STRIDE < sf_first_row(x) + x->rows; k++) {
        rows[count] = sf_own_row(x, k * STRIDE + sf_random_below(0, (uint64_t)k, STRIDE));
        count += rows[count] >= 0;
    }
    return count;
}

static double *pick(const double *values, int64_t count, const int64_t *rows, sf_arena *memory) {
    double *picked = values != NULL ? SF_NEW(memory, double, count) : NULL;
    for (int64_t k = 0; k < count && picked != NULL; k++) {
        picked[k] = values[rows[k]];
    }
    return picked;
}

steadfit_status sf_take_head_start(const sf_problem *problem, sf_solution *solution) {
    if (!repays(problem, solution->coefficients)) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    steadfit_cluster *cluster = sf_problem_cluster(problem);
    sf_design design = *problem->design;
    int64_t *rows = SF_NEW(&memory, int64_t, design.x->rows / STRIDE + 3);
    const int64_t count = rows != NULL ? list_sample(design.x, rows) : 0;
    sf_matrix x = sf_gather_rows(design.x, count, rows, &memory);
    sf_problem sample = *problem;
    design.x = &x;
    design.row_squares = pick(design.row_squares, count, rows, &memory);
    sample.design = &design;
    sample.targets = pick(problem->targets, count, rows, &memory);
    sample.weights = pick(problem->weights, count, rows, &memory);
    if (!memory.failed) {
        sf_join_shares(cluster, &x, &memory);
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design.run->error);
    }
    double weight = sample.weights == NULL ? (double)count : 0;
    for (int64_t k = 0; k < count && sample.weights != NULL; k++) {
        weight += sample.weights[k];
    }
    sample.total_weight = sf_total(cluster, weight);
    if (sample.total_weight == 0) {
        return STEADFIT_OK;
    }
    const int64_t size = sf_problem_size(problem);
    const sf_goal goal = {.tolerance = (double)size / (double)sf_whole_rows(&x) / 10,
                          .max_passes = MOST_PASSES,
                          .estimate_suffices = true};
    sf_solution start = {.coefficients = solution->coefficients, .scores = solution->scores};
    SF_TRY(sf_newton.solve(&sample, &goal, &start));
    if (!start.converged) {
        memset(solution->coefficients, 0, (size_t)size * sizeof(double));
    }
    solution->passes += start.passes / STRIDE;
    return STEADFIT_OK;
}
