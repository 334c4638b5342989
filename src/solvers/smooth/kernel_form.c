#include "solvers/smooth/kernel_form.h"

#include <float.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/gram.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "solvers/solver.h"

/* Each process of a cluster copies all rows to find their products, up to this many entries. */
enum { MOST_GATHERED = 1 << 26 };

static const double ROUNDING = 8 * DBL_EPSILON;

const char *sf_kernel_form_refusal(const sf_design *design) {
    const int64_t rows = sf_global_rows(design->x);
    if (design->x->columns <= rows) {
        return "it needs more columns than rows";
    }
    if (sf_is_sharded(design->x) && sf_global_entries(design->x) > MOST_GATHERED) {
        return "every process would need all of the rows";
    }
    if (sf_must_stream(design->x)) {
        return "it multiplies every row by every other, and they do not fit in memory";
    }
    return rows > SF_LARGEST_FACTOR / 2 ? "there are too many rows" : NULL;
}

/* Estimated processor cycles of finding it. */
static double kernel_form_cost(const sf_design *design) {
    return sf_kernel_matrix_cost(design) + 2 * sf_cholesky_cost(sf_global_rows(design->x));
}

/* A problem of the form's shape and without data, for estimating costs before it is found. */
static void kernel_form_sketch(const sf_problem *problem, sf_kernel_form *sketch) {
    const int64_t n = sf_problem_global_rows(problem);
    *sketch = (sf_kernel_form){.whole = problem->design,
                               .x = {.rows = n, .columns = n},
                               .design = {.run = problem->design->run,
                                          .x = &sketch->x,
                                          .intercept = problem->design->intercept}};
    const sf_penalty ridge = {.lambda = problem->penalty.lambda,
                              .free_intercept = problem->penalty.free_intercept};
    sketch->problem = sf_problem_with_penalty(sf_problem_on(*problem, &sketch->design), ridge);
}

static steadfit_status multiply_all_rows(const sf_design *design, double *products) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix x = sf_gather_global(design->x, &memory);
    const sf_design whole = sf_design_of_rows(*design, &x);
    return memory.failed ? SF_OUT_OF_MEMORY(design->run->error)
                         : sf_kernel_matrix(&whole, products);
}

steadfit_status sf_kernel_form_find(const sf_problem *problem, sf_arena *memory,
                                    sf_kernel_form *reduced) {
    const int n = (int)sf_problem_global_rows(problem);
    kernel_form_sketch(problem, reduced);
    double *factor = reduced->factor = SF_NEW(memory, double, (int64_t)n *n);
    double *rows = SF_NEW(memory, double, (int64_t)n *n);
    double *squares = SF_NEW(memory, double, (int64_t)2 * n);
    reduced->pivots = SF_NEW(memory, int, n);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(multiply_all_rows(problem->design, factor));
    /* Centred rows sum to 0, and LAPACK's own cut may take the rounding of that for a direction. */
    double cut = 0;
    for (int64_t i = 0; i < n; i++) {
        cut = sf_max(cut, ROUNDING * n * factor[i * (n + 1)]);
    }
    int rank = 0;
    int info = 0;
    SF_BLAS(LAPACK_dpstrf("U", &n, factor, &n, reduced->pivots, &rank, &cut, squares, &info));
    for (int64_t i = 0; i < n && rank > 0; i++) {
        memcpy(rows + (int64_t)(reduced->pivots[i] - 1) * rank, factor + i * n,
               (size_t)(i < rank ? i + 1 : rank) * sizeof *rows);
    }
    reduced->x.columns = rank;
    reduced->x.rows = sf_problem_rows(problem);
    reduced->x.values = rows + sf_first_row(problem->design->x) * rank;
    reduced->design.row_squares = squares;
    problem->loss.kernels->row_squares(&reduced->x, (sf_range){0, reduced->x.rows}, squares);
    sf_rows_derive(problem->design->x, &reduced->x, memory);
    return memory->failed ? SF_OUT_OF_MEMORY(problem->design->run->error) : STEADFIT_OK;
}

/* w = (the pivot rows)' L^-T u, where L is the triangle of those rows. */
steadfit_status sf_kernel_form_expand(const sf_kernel_form *reduced, double *short_coefficients,
                                      double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = reduced->problem.loss.outputs;
    const int64_t rows = sf_global_rows(&reduced->x);
    double *row_factors = SF_NEW(&memory, double, (rows * outputs));
    sf_passes passes = sf_passes_create(reduced->whole, outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(reduced->whole->run->error);
    }
    const int64_t rank = reduced->x.columns;
    const size_t line_bytes = (size_t)outputs * sizeof(double);
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)rank,
                        outputs, 1, reduced->factor, (int)rows, short_coefficients, outputs));
    for (int64_t i = 0; i < rank; i++) {
        memcpy(row_factors + (int64_t)(reduced->pivots[i] - 1) * outputs,
               short_coefficients + i * outputs, line_bytes);
    }
    sf_passes_transpose(&passes, row_factors + sf_first_row(&reduced->x) * outputs, coefficients);
    if (reduced->design.intercept) {
        memcpy(coefficients + reduced->whole->x->columns * outputs,
               short_coefficients + rank * outputs, line_bytes);
    }
    return STEADFIT_OK;
}

/* ---- The method ---- */

static steadfit_status solve_in_kernel_form(const sf_problem *problem, const sf_stopping *stopping,
                                            sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    if (problem->penalty.lambda > 0 && !sf_all_zero(size, solution->coefficients)) {
        sf_stopping glance = *stopping; /* the start may already do */
        glance.max_passes = 1;
        SF_TRY(sf_newton_cg.solve(problem, &glance, solution));
        if (solution->converged) {
            return STEADFIT_OK;
        }
    }
    sf_kernel_form reduced;
    SF_TRY(sf_kernel_form_find(problem, &memory, &reduced));
    sf_solution inner = {.coefficients = SF_NEW(&memory, double, sf_problem_size(&reduced.problem)),
                         .scores = solution->scores};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_stopping tighter = *stopping;
    tighter.tolerance /= 2;

    SF_TRY(sf_solve(&reduced.problem, &tighter, NULL, &inner));
    SF_TRY(sf_kernel_form_expand(&reduced, inner.coefficients, solution->coefficients));
    solution->iterations += inner.iterations;
    solution->passes += 2;
    /* Z Z' squares the condition, so the result is checked, and if need be finished, on Z. */
    return sf_newton_cg.solve(problem, stopping, solution);
}

static const char *refusal(const sf_problem *problem) {
    return sf_kernel_form_refusal(problem->design);
}

static double cost(const sf_problem *problem) {
    sf_kernel_form sketch;
    kernel_form_sketch(problem, &sketch);
    return kernel_form_cost(problem->design) + sf_newton.cost(&sketch.problem) +
           2 * sf_pass_cost(problem->design, problem->loss.outputs);
}

const sf_method sf_row_space = {
    .name = "row-space",
    .needs = SF_NEEDS_SMOOTH_LOSS | SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_IDENTITY_PENALTY,
    .refusal = refusal,
    .cost = cost,
    .direct = true,
    .solve = solve_in_kernel_form,
};
