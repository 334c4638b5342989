#include "solve/cholesky.h"

#include <float.h>
#include <math.h>

#include "base/blas.h"
#include "base/error.h"
#include "base/scalar.h"

/* Up to WHOLE a matrix goes to LAPACK in one piece. Beyond, threads share tiles of it. */
enum { WHOLE = 256, TILE = 96, COPY_TILE = 32 };

static bool factor_tile(int size, double *tile, int stride) {
    int info = 0;
    LAPACK_dpotrf("U", &size, tile, &stride, &info);
    /* OpenBLAS's own dpotrf lets NaN through, and any NaN reaches the diagonal. */
    for (int64_t i = 0; i < size && info == 0; i++) {
        info = !isfinite(tile[i * (stride + 1)]);
    }
    return info == 0;
}

/* Solves the panel under a factored tile, and takes its square from the rest of the matrix. */
static void update_rest(int threads, int size, double *triangle, int64_t corner) {
    const double *tile = triangle + corner * (size + 1);
    const int64_t rest = corner + TILE;
    const int64_t strips = (size - rest + TILE - 1) / TILE;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(dynamic)
        for (int64_t first = rest; first < size; first += TILE) {
            cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                        (int)sf_min_count(TILE, size - first), TILE, 1, tile, size,
                        triangle + first * size + corner, size);
        }
#pragma omp for schedule(dynamic)
        for (int64_t strip = strips - 1; strip >= 0; strip--) {
            const int64_t first = rest + strip * TILE;
            const int lines = (int)sf_min_count(TILE, size - first);
            double *line = triangle + first * size;
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, lines, (int)(first - rest), TILE,
                        -1, line + corner, size, triangle + rest * size + corner, size, 1,
                        line + rest, size);
            cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, lines, TILE, -1, line + corner,
                        size, 1, line + first, size);
        }
    }
}

steadfit_status sf_cholesky(const sf_run *run, int64_t size, double *triangle, bool *positive) {
    SF_SERIAL_BLAS;
    int64_t corner = 0;
    *positive = true;
    for (; size - corner > WHOLE && *positive; corner += TILE) {
        *positive = factor_tile(TILE, triangle + corner * (size + 1), (int)size);
        if (*positive) {
            update_rest(run->threads, (int)size, triangle, corner);
            SF_TRY(sf_run_poll(run, "fitting", NAN));
        }
    }
    if (*positive && size > 0) {
        *positive = factor_tile((int)(size - corner), triangle + corner * (size + 1), (int)size);
    }
    return STEADFIT_OK;
}

/* Copies the strict lower triangle to the upper one, or back. */
static void mirror(int64_t size, double *matrix, bool upwards) {
    const int64_t line = upwards ? size : 1;
    const int64_t column = upwards ? 1 : size;
    for (int64_t first = 0; first < size; first += COPY_TILE) {
        const int64_t end = sf_min_count(first + COPY_TILE, size);
        for (int64_t j = 0; j < end; j++) {
            for (int64_t i = j < first ? first : j + 1; i < end; i++) {
                matrix[j * line + i * column] = matrix[i * line + j * column];
            }
        }
    }
}

void sf_mirror_triangle(int64_t size, double *triangle) {
    mirror(size, triangle, true);
}

void sf_cholesky_undo(int64_t size, double *triangle) {
    mirror(size, triangle, false);
}

steadfit_status sf_cholesky_jittered(const sf_run *run, int64_t size, double *triangle,
                                     double *diagonal, double *jitter) {
    mirror(size, triangle, true);
    for (int64_t i = 0; i < size; i++) {
        const double entry = triangle[i * (size + 1)];
        diagonal[i] = entry <= 0 ? 1 : entry; /* any value serves where the line is empty */
    }
    while (*jitter < 1e3) {
        for (int64_t i = 0; i < size; i++) {
            triangle[i * (size + 1)] = diagonal[i] * (1 + *jitter);
        }
        bool positive = false;
        SF_TRY(sf_cholesky(run, size, triangle, &positive));
        if (positive) {
            return STEADFIT_OK;
        }
        sf_cholesky_undo(size, triangle);
        *jitter = sf_max(30 * *jitter, 16 * DBL_EPSILON);
    }
    *jitter = INFINITY;
    return STEADFIT_OK;
}

void sf_cholesky_solve(int64_t size, const double *factor, double *vector, int32_t stride) {
    SF_SERIAL_BLAS;
    if (size > 0) {
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)size, factor,
                    (int)size, vector, stride);
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)size, factor,
                    (int)size, vector, stride);
    }
}

void sf_cholesky_solve_many(int64_t size, const double *factor, int count, double *columns,
                            int stride) {
    SF_SERIAL_BLAS;
    if (count == 1 || size == 0) { /* for one column BLAS would mostly copy the factor */
        sf_cholesky_solve(size, factor, columns, stride);
        return;
    }
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)size, count,
                1, factor, (int)size, columns, stride);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)size, count, 1,
                factor, (int)size, columns, stride);
}

double sf_cholesky_cost(int64_t size) {
    const double side = (double)size;
    return side * side * (side / 30 + 8);
}
