#include "solvers/smooth/inverse_hessian.h"

#include <string.h>

#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/quadratic_forms.h"
#include "platform/blas.h"
#include "platform/parallel.h"

/* A thread that solves for fewer only waits for the factor. */
enum { FEWEST_COLUMNS = 16 };

typedef struct solving {
    const sf_hessian *hessian;
    int count;
    int parts;
    double *columns;
} solving;

static void solve_part(const void *context, int64_t part) {
    const solving *job = context;
    const sf_hessian *hessian = job->hessian;
    const sf_range own = sf_even_part(job->count, (int)part, job->parts);
    if (hessian->schur != NULL) {
        sf_schur_solve(hessian->schur, (int)own.count, job->columns + own.first, job->count);
    } else {
        sf_cholesky_solve_many(sf_problem_size(hessian->problem), hessian->factor, (int)own.count,
                               job->columns + own.first, job->count);
    }
}

void sf_factor_solve(const sf_hessian *hessian, int count, double *columns) {
    const sf_problem *problem = hessian->problem;
    const int threads =
        sf_run_threads_for(problem->design->run, sf_hessian_solve_cost(problem) * count / 4);
    const int parts = (int)sf_min_count(threads, 1 + count / FEWEST_COLUMNS);
    sf_for_each_part(parts, solve_part, &(solving){hessian, count, parts, columns});
}

steadfit_status sf_factor_forms(const sf_hessian *hessian, const double *wanted, bool in_float,
                                double *forms) {
    return hessian->schur != NULL
               ? sf_schur_quadratic_forms(hessian->schur, wanted, forms)
               : sf_inverse_quadratic_forms(hessian->problem->design, hessian->factor, wanted,
                                            in_float, forms);
}

void sf_factor_invert(const sf_hessian *hessian, double *inverse) {
    const int64_t size = sf_problem_size(hessian->problem);
    if (hessian->schur == NULL) {
        sf_cholesky_invert(hessian->problem->design->run, size, hessian->factor, inverse);
        return;
    }
    memset(inverse, 0, (size_t)(size * size) * sizeof *inverse);
    for (int64_t j = 0; j < size; j++) {
        inverse[j * (size + 1)] = 1;
    }
    sf_factor_solve(hessian, (int)size, inverse);
}

double sf_factor_condition_of(const sf_hessian *hessian) {
    return hessian->schur != NULL
               ? sf_schur_condition(hessian->schur)
               : sf_factor_condition(sf_problem_size(hessian->problem), hessian->factor);
}

static int64_t line_width(const sf_hessian *hessian) {
    return hessian->schur != NULL ? hessian->schur->others : sf_problem_size(hessian->problem);
}

static void solve_lines(const sf_hessian *hessian, int64_t count, double *lines) {
    const int width = (int)line_width(hessian);
    if (width > 0) {
        SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                            (int)count, width, 1,
                            hessian->schur != NULL ? hessian->schur->factor : hessian->factor,
                            width, lines, width));
    }
}

void sf_factor_row_roots(const sf_hessian *hessian, const sf_packer *packer, int64_t count,
                         const int64_t *rows, double *lines, sf_root *roots) {
    const int64_t width = line_width(hessian);
    for (int64_t k = 0; k < count; k++) {
        double *line = lines + k * width;
        roots[k] = (sf_root){.line = line, .width = width};
        if (hessian->schur != NULL) {
            roots[k].entry = sf_schur_eliminate_row(hessian->schur, rows[k], line);
        } else {
            sf_pack_row(packer, rows[k], 1, false, line);
        }
    }
    solve_lines(hessian, count, lines);
}

void sf_factor_column_roots(const sf_hessian *hessian, int64_t count, const int64_t *columns,
                            double *lines, sf_root *roots) {
    const int64_t width = line_width(hessian);
    memset(lines, 0, (size_t)(count * width) * sizeof *lines);
    for (int64_t k = 0; k < count; k++) {
        double *line = lines + k * width;
        roots[k] = (sf_root){.line = line, .width = width};
        if (hessian->schur != NULL) {
            roots[k].entry = sf_schur_eliminate_column(hessian->schur, columns[k], line);
        } else {
            line[columns[k]] = 1;
        }
    }
    solve_lines(hessian, count, lines);
}
