#include "solve/span.h"

#include <string.h>

#include "base/blas.h"
#include "base/error.h"
#include "data/row_products.h"
#include "solve/cholesky.h"

const char *sf_span_refusal(const sf_design *design) {
    if (design->x->columns <= design->x->rows) {
        return "it needs more columns than rows";
    }
    return design->x->rows > SF_LARGEST_FACTOR / 2 ? "there are too many rows" : NULL;
}

double sf_span_cost(const sf_design *design) {
    return sf_row_products_cost(design) + 2 * sf_cholesky_cost(design->x->rows);
}

void sf_span_sketch(const sf_problem *problem, sf_span *sketch) {
    const int64_t n = sf_problem_rows(problem);
    *sketch = (sf_span){.whole = problem->design,
                        .x = {.rows = n, .columns = n},
                        .design = {.run = problem->design->run,
                                   .x = &sketch->x,
                                   .intercept = problem->design->intercept},
                        .problem = *problem};
    sketch->problem.design = &sketch->design;
}

steadfit_status sf_span_find(const sf_problem *problem, sf_arena *memory, sf_span *reduced) {
    SF_SERIAL_BLAS;
    const int n = (int)sf_problem_rows(problem);
    sf_span_sketch(problem, reduced);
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
    reduced->x.columns = rank;
    reduced->x.values = rows;
    reduced->design.row_squares = squares;
    problem->loss.kernels->row_squares(&reduced->x, (sf_range){0, n}, squares);
    return STEADFIT_OK;
}

/* w = (the pivot rows)' L^-T u, where L is the triangle of those rows. */
steadfit_status sf_span_expand(const sf_span *reduced, double *short_coefficients,
                               double *coefficients) {
    SF_SERIAL_BLAS;
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = reduced->problem.loss.outputs;
    double *row_factors = SF_NEW(&memory, double, (reduced->x.rows * outputs));
    sf_passes passes = sf_passes_create(reduced->whole, outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(reduced->whole->run->error);
    }
    const int64_t rank = reduced->x.columns;
    const size_t line_bytes = (size_t)outputs * sizeof(double);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)rank, outputs,
                1, reduced->factor, (int)reduced->x.rows, short_coefficients, outputs);
    for (int64_t i = 0; i < rank; i++) {
        memcpy(row_factors + (int64_t)(reduced->pivots[i] - 1) * outputs,
               short_coefficients + i * outputs, line_bytes);
    }
    sf_passes_transpose(&passes, row_factors, coefficients);
    if (reduced->design.intercept) {
        memcpy(coefficients + reduced->whole->x->columns * outputs,
               short_coefficients + rank * outputs, line_bytes);
    }
    return STEADFIT_OK;
}
