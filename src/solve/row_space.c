/* The n x n form, for more columns than rows. The optimum lies in the span of the rows, so with
 * Z Z' = L L' the rows of L pose the same problem in at most n columns, for every loss. */
#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/error.h"
#include "data/row_products.h"
#include "solve/cholesky.h"
#include "solve/exact.h"

typedef struct span {
    double *factor; /* n x n: L, with its rows in pivot order */
    int *pivots;    /* from 1 */
    sf_matrix x;    /* L, with its rows in the data's order */
    sf_design design;
    sf_problem problem;
} span;

static steadfit_status find_span(const sf_problem *problem, sf_arena *memory, span *reduced) {
    SF_SERIAL_BLAS;
    const int n = (int)sf_problem_rows(problem);
    double *factor = reduced->factor = SF_NEW(memory, double, (int64_t)n *n);
    double *rows = SF_NEW(memory, double, (int64_t)n *n);
    double *squares = SF_NEW(memory, double, (int64_t)2 * n);
    reduced->pivots = SF_NEW(memory, int, n);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(sf_row_products(problem->design, factor));
    const double default_cut = -1;
    int rank = 0;
    int info = 0;
    LAPACK_dpstrf("U", &n, factor, &n, reduced->pivots, &rank, &default_cut, squares, &info);
    for (int64_t i = 0; i < n && rank > 0; i++) {
        memcpy(rows + (int64_t)(reduced->pivots[i] - 1) * rank, factor + i * n,
               (size_t)(i < rank ? i + 1 : rank) * sizeof *rows);
    }
    reduced->x = (sf_matrix){.rows = n, .columns = rank, .values = rows};
    problem->loss.kernels->row_squares(&reduced->x, (sf_range){0, n}, squares);
    reduced->design = (sf_design){.run = problem->design->run,
                                  .x = &reduced->x,
                                  .row_squares = squares,
                                  .intercept = problem->design->intercept};
    reduced->problem = *problem;
    reduced->problem.design = &reduced->design;
    return STEADFIT_OK;
}

/* w = (the pivot rows)' L^-T u, where L is the triangle of those rows. */
static void expand(const span *reduced, sf_passes *passes, double *short_coefficients,
                   double *row_factors, double *coefficients) {
    SF_SERIAL_BLAS;
    const int32_t outputs = passes->outputs;
    const int64_t rank = reduced->x.columns;
    const size_t line_bytes = (size_t)outputs * sizeof(double);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)rank, outputs,
                1, reduced->factor, (int)reduced->x.rows, short_coefficients, outputs);
    for (int64_t i = 0; i < rank; i++) {
        memcpy(row_factors + (int64_t)(reduced->pivots[i] - 1) * outputs,
               short_coefficients + i * outputs, line_bytes);
    }
    sf_passes_transpose(passes, row_factors, coefficients);
    if (reduced->design.intercept) {
        memcpy(coefficients + passes->design->x->columns * outputs,
               short_coefficients + rank * outputs, line_bytes);
    }
}

static steadfit_status solve(const sf_problem *problem, const sf_goal *goal,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = problem->loss.outputs;
    span reduced;
    SF_TRY(find_span(problem, &memory, &reduced));
    sf_solution inner = {.coefficients = SF_NEW(&memory, double, sf_problem_size(&reduced.problem)),
                         .scores = solution->scores};
    double *row_factors = SF_NEW(&memory, double, sf_problem_rows(problem) * outputs);
    sf_passes passes = sf_passes_create(problem->design, outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_goal tighter = *goal;
    tighter.tolerance /= 2;
    SF_TRY(sf_solve_exactly(&reduced.problem, &tighter, NULL, &inner));
    expand(&reduced, &passes, inner.coefficients, row_factors, solution->coefficients);
    solution->iterations += inner.iterations;
    solution->passes += 2;
    /* Z Z' squares the condition, so the result is checked, and if need be finished, on Z. */
    return sf_newton_cg.solve(problem, goal, solution);
}

static const char *refusal(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    if (x->columns <= x->rows) {
        return "it needs more columns than rows";
    }
    if (problem->loss.kind->envelope != NULL) {
        return "it needs a smooth loss";
    }
    return x->rows > SF_LARGEST_FACTOR / 2 ? "there are too many rows" : NULL;
}

static double cost(const sf_problem *problem) {
    const int64_t n = sf_problem_rows(problem);
    const sf_matrix square = {.rows = n, .columns = n};
    const sf_design design = {.run = problem->design->run, .x = &square};
    sf_problem reduced = *problem;
    reduced.design = &design;
    return sf_row_products_cost(problem->design) + 2 * sf_cholesky_cost(n) +
           sf_newton.cost(&reduced) + 2 * sf_pass_cost(problem->design, problem->loss.outputs);
}

const sf_method sf_row_space = {
    .name = "row-space",
    .refusal = refusal,
    .cost = cost,
    .steady = true,
    .solve = solve,
};
