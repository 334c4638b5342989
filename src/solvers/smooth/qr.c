/* Least squares by Householder QR, which never squares the condition number. It serves lambda = 0,
 * and ridge that is too ill-conditioned for Cholesky. Where columns depend on each other it gives
 * the shortest solution, which is the limit of ridge.
 *
 * QR cannot use sparsity. So where sparse columns are each plainly independent or plainly not, as
 * fixed effects are, R comes from their Gram matrix, and a second step restores the digits. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "linalg/cholesky.h"
#include "linalg/qr.h"
#include "platform/blas.h"
#include "solvers/smooth/hessian.h"
#include "solvers/solver.h"

/* R with columns of about unit length, and if it is near singular, its decomposition U S V'. */
typedef struct equations {
    const sf_problem *problem;
    int size;
    int rank;
    double *matrix; /* row-major: R, or after decomposing V', one singular vector in each line */
    double *column_scales;
    double *right_side;
    double *singular_values; /* NULL unless decomposed */
} equations;

/* A column's rounding noise goes with its length before centring, so that sets its scale. */
static void equilibrate(const equations *system, const double *triangle) {
    const sf_design *design = system->problem->design;
    const int64_t size = system->size;
    for (int64_t j = 0; j < size; j++) {
        const double center =
            j < design->x->columns ? sf_design_center(design, j) * sf_design_scale(design, j) : 0;
        const double length = hypot(SF_BLAS(cblas_dnrm2((int)j + 1, triangle + j, (int)size + 1)),
                                    center * sqrt(system->problem->total_weight));
        system->column_scales[j] = length > 0 ? 1 / length : 1;
        for (int64_t i = 0; i <= j; i++) {
            system->matrix[i * size + j] = triangle[i * (size + 1) + j] * system->column_scales[j];
        }
        system->right_side[j] = triangle[j * (size + 1) + size];
    }
}

/* Singular values below this are rounding. It grows slowly with the reflections applied. */
static double noise_level(const equations *system) {
    return DBL_EPSILON *
           (4 + system->size + sqrt((double)sf_problem_global_rows(system->problem)) / 4);
}

/* Columns are at most of unit length, so 1 / |R^-1| tells how near to singular R is. */
static bool is_clearly_regular(const equations *system, sf_arena *memory) {
    const int n = system->size;
    double *scratch = SF_NEW(memory, double, (int64_t)3 * n);
    int *integers = SF_NEW(memory, int, n);
    if (memory->failed) {
        return false;
    }
    double reciprocal = 0;
    int info = 0;
    SF_BLAS(LAPACK_dtrcon("1", "L", "N", &n, system->matrix, &n, &reciprocal, scratch, integers,
                          &info));
    const double norm = SF_BLAS(LAPACK_dlantr("1", "L", "N", &n, &n, system->matrix, &n, scratch));
    return reciprocal * norm > 100 * noise_level(system);
}

/* LAPACK sees R' = V S U', and leaves V in its place. The right side becomes U' times itself. */
static steadfit_status decompose(equations *system, sf_arena *memory) {
    steadfit_error *error = system->problem->design->run->error;
    const int n = system->size;
    const int scratch_size = 5 * n * n + 8 * n;
    system->singular_values = SF_NEW(memory, double, n);
    double *u = SF_NEW(memory, double, (int64_t)n *n);
    double *scratch = SF_NEW(memory, double, scratch_size);
    int *integers = SF_NEW(memory, int, (int64_t)8 * n);
    double *copy = SF_NEW(memory, double, (int64_t)n *n);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    int info = 0;
    memcpy(copy, system->matrix, (size_t)n * n * sizeof *copy);
    SF_BLAS(LAPACK_dgesdd("O", &n, &n, system->matrix, &n, system->singular_values, NULL, &n, u, &n,
                          scratch, &scratch_size, integers, &info));
    /* Equal singular values, as of a category's levels, can defeat the quick way. */
    if (info != 0) {
        memcpy(system->matrix, copy, (size_t)n * n * sizeof *copy);
        SF_BLAS(LAPACK_dgesvd("O", "A", &n, &n, system->matrix, &n, system->singular_values, NULL,
                              &n, u, &n, scratch, &scratch_size, &info));
    }
    if (info != 0) {
        return SF_FAIL(error, STEADFIT_FIT_FAILED, "the singular value decomposition failed");
    }
    SF_BLAS(cblas_dgemv(CblasRowMajor, CblasTrans, n, n, 1, u, n, system->right_side, 1, 0, scratch,
                        1));
    memcpy(system->right_side, scratch, (size_t)n * sizeof *scratch);
    while (system->rank > 0 && system->singular_values[system->rank - 1] <= noise_level(system)) {
        system->rank--;
    }
    return STEADFIT_OK;
}

/* Removes the coefficients' part along the directions that change no score, by Gram-Schmidt.
 * Lengths leave out a free intercept, as the penalty does, so centring does not matter. */
static void shorten(const equations *system, double *coefficients) {
    const sf_kernels *kernels = system->problem->loss.kernels;
    const int64_t size = system->size;
    const int64_t measured = sf_problem_penalised(system->problem);
    for (int64_t k = system->rank; k < size; k++) {
        double *idle = system->matrix + k * size;
        for (int64_t j = 0; j < size; j++) {
            /* Entries at the noise level would be blown up by a tiny column's scale. */
            idle[j] = fabs(idle[j]) > noise_level(system) ? idle[j] * system->column_scales[j] : 0;
        }
        for (int repeat = 0; repeat < 2; repeat++) {
            for (const double *other = system->matrix + system->rank * size; other < idle;
                 other += size) {
                kernels->add(size, -kernels->dot(measured, other, idle), other, idle);
            }
        }
        SF_BLAS(cblas_dscal((int)size, 1 / cblas_dnrm2((int)measured, idle, 1), idle, 1));
        kernels->add(size, -kernels->dot(measured, idle, coefficients), idle, coefficients);
    }
}

static void back_substitute(const equations *system, double *coefficients) {
    const int n = system->size;
    if (system->singular_values == NULL) {
        memcpy(coefficients, system->right_side, (size_t)n * sizeof *coefficients);
        SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n,
                            system->matrix, n, coefficients, 1));
    } else {
        memset(coefficients, 0, (size_t)n * sizeof *coefficients);
        for (int64_t k = 0; k < system->rank; k++) {
            SF_BLAS(cblas_daxpy(n, system->right_side[k] / system->singular_values[k],
                                system->matrix + k * n, 1, coefficients, 1));
        }
    }
    for (int j = 0; j < n; j++) {
        coefficients[j] *= system->column_scales[j];
    }
    shorten(system, coefficients);
}

/* g' H^-1 g / 2, with H = R' R / total weight. Spoils the gradient. */
static double newton_decrement(const equations *system, double *gradient) {
    const int n = system->size;
    for (int j = 0; j < n; j++) {
        gradient[j] *= system->column_scales[j];
    }
    double squares = 0;
    if (system->singular_values == NULL) {
        SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasUpper, CblasTrans, CblasNonUnit, n, system->matrix,
                            n, gradient, 1));
        squares = SF_BLAS(cblas_ddot(n, gradient, 1, gradient, 1));
    }
    for (int64_t k = 0; system->singular_values != NULL && k < system->rank; k++) {
        const double part = SF_BLAS(cblas_ddot(n, system->matrix + k * n, 1, gradient, 1)) /
                            system->singular_values[k];
        squares += part * part;
    }
    return squares * system->problem->total_weight / 2;
}

static const double *targets_less_offsets(const sf_problem *problem, double *room) {
    for (int64_t i = 0; i < sf_problem_rows(problem) && problem->offsets != NULL; i++) {
        room[i] = problem->targets[i] - problem->offsets[i];
    }
    return problem->offsets != NULL ? room : problem->targets;
}

static double cost(const sf_problem *problem) {
    const double size = (double)sf_problem_size(problem);
    const double rows = (double)sf_problem_global_rows(problem);
    const double decomposing = rows < size ? 60 * sf_cholesky_cost((int64_t)size) : 0;
    return rows * (100 + size * (20 + size / 3)) + decomposing +
           2 * sf_pass_cost(problem->design, 1);
}

/* ---- By way of the Gram matrix ----------------------------------------------------------- */

static const sf_hessian_plan EXACT = {.sample = INFINITY};

/* The share of its square that an independent column keeps, and of its length a dependent one. */
static const double INDEPENDENT = 1e-6;
static const double DEPENDENT = 1e-11;

static bool suits_gram(const sf_problem *problem) {
    const double least_saving = 1e7; /* cycles */
    return problem->penalty.lambda == 0 && sf_matrix_is_sparse(problem->design->x) &&
           sf_problem_size(problem) < sf_problem_global_rows(problem) &&
           4 * sf_hessian_cost(problem, EXACT) + least_saving < cost(problem);
}

/* Lists the directions that change no score, as `decompose` would. False if any is in doubt. */
static bool find_idle_directions(equations *system, sf_hessian *hessian, sf_passes *passes,
                                 double *scores) {
    const sf_problem *problem = system->problem;
    const sf_design *design = problem->design;
    const int64_t size = system->size;
    for (int64_t j = 0; j < size; j++) {
        const double center =
            j < design->x->columns ? sf_design_center(design, j) * sf_design_scale(design, j) : 0;
        const double square = hessian->unpenalised[j];
        system->column_scales[j] = square > 0 ? 1 / sqrt(square) : 1;
        if (square < INDEPENDENT * center * center) {
            return false;
        }
        if (sf_cholesky_pivot_share(size, hessian->factor, j) >= INDEPENDENT) {
            continue;
        }
        double *idle = system->matrix + --system->rank * size;
        sf_cholesky_residual_direction(size, hessian->factor, j, idle);
        sf_cholesky_drop_column(size, hessian->factor, j);
        if (!(sf_hessian_along(problem, passes, idle, NULL, scores) <=
              DEPENDENT * DEPENDENT * square)) {
            return false;
        }
        for (int64_t k = 0; k <= j; k++) {
            idle[k] /= system->column_scales[k] * sqrt(square);
            idle[k] = fabs(idle[k]) > DEPENDENT ? idle[k] : 0;
        }
    }
    return true;
}

/* Sets `gap` to the Newton decrement, or leaves it NaN for QR to do the work. */
static steadfit_status solve_by_gram(equations system, sf_hessian *hessian, sf_passes *passes,
                                     sf_point *point, double *gap) {
    const sf_problem *problem = system.problem;
    const size_t bytes = (size_t)system.size * sizeof(double);
    const steadfit_status status = sf_hessian_update(hessian, EXACT, NULL);
    if (status != STEADFIT_OK || !find_idle_directions(&system, hessian, passes, point->scores)) {
        memset(system.matrix, 0, bytes * (size_t)system.size);
        return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status; /* squares overflow */
    }
    memset(point->coefficients, 0, bytes);
    for (int steps = 2; steps >= 0; steps--) {
        sf_problem_evaluate(problem, passes, point);
        double *step = memcpy(system.right_side, point->gradient, bytes);
        sf_hessian_solve(hessian, step);
        *gap = problem->loss.kernels->dot(system.size, step, point->gradient) / 2;
        problem->loss.kernels->add(system.size, steps > 0 ? -1 : 0, step, point->coefficients);
        if (steps == 1) {
            shorten(&system, point->coefficients);
        }
    }
    return STEADFIT_OK;
}

/* ---- The method -------------------------------------------------------------------------- */

static steadfit_status solve_by_reflections(equations system, sf_passes *passes, sf_point *point,
                                            double *gap) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = system.problem;
    const int64_t size = system.size;
    double *triangle = SF_NEW(&memory, double, (size + 1) * (size + 1));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t j = 0; j < sf_problem_penalised(problem); j++) {
        triangle[j * (size + 2)] = sqrt(sf_penalty_diagonal(problem, j) * problem->total_weight);
    }
    SF_TRY(sf_qr_update(problem->design, problem->weights,
                        targets_less_offsets(problem, point->scores), triangle));
    equilibrate(&system, triangle);
    if (!is_clearly_regular(&system, &memory)) {
        SF_TRY(decompose(&system, &memory));
    }
    back_substitute(&system, point->coefficients);
    sf_problem_evaluate(problem, passes, point);
    *gap = newton_decrement(&system, point->gradient);
    return STEADFIT_OK;
}

static steadfit_status solve(const sf_problem *problem, const sf_stopping *stopping,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    equations system = {problem,
                        (int)size,
                        (int)size,
                        SF_NEW(&memory, double, size *size),
                        SF_NEW(&memory, double, size),
                        SF_NEW(&memory, double, size),
                        NULL};
    sf_point point = {.coefficients = solution->coefficients,
                      .scores = solution->scores,
                      .gradient = SF_NEW(&memory, double, size)};
    sf_passes passes = sf_passes_create(problem->design, 1, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    solution->gap = NAN;
    if (suits_gram(problem)) {
        sf_hessian hessian = {.problem = problem};
        const steadfit_status status =
            solve_by_gram(system, &hessian, &passes, &point, &solution->gap);
        sf_arena_release(&hessian.memory);
        SF_TRY(status);
    }
    if (isnan(solution->gap)) {
        SF_TRY(solve_by_reflections(system, &passes, &point, &solution->gap));
    }
    solution->objective = point.objective;
    solution->gap_proven = false;
    solution->converged = solution->gap <= sf_allowed_gap(stopping, point.objective);
    solution->iterations++;
    solution->passes += 1 + (double)passes.count;
    return STEADFIT_OK;
}

static const char *refusal(const sf_problem *problem) {
    const int64_t size = sf_problem_size(problem);
    return size == 0 || size > SF_LARGEST_FACTOR / 4 ? "it takes from 1 to 4096 columns" : NULL;
}

const sf_method sf_qr = {
    .name = "qr",
    .needs = SF_NEEDS_SQUARED_LOSS | SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_SEPARABLE_PENALTY,
    .refusal = refusal,
    .cost = cost,
    .direct = true,
    .solve = solve,
};
