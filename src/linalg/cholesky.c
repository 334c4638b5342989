#include "linalg/cholesky.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/panels.h"
#include "platform/blas.h"
#include "platform/parallel.h"

/* Up to UNTILED a matrix goes to LAPACK in one piece. Beyond, threads share tiles of it. */
enum { UNTILED = 256, TILE = 96, COPY_TILE = 32 };

static bool factor_tile(int size, double *tile, int stride) {
    int info = 0;
    SF_BLAS(LAPACK_dpotrf("U", &size, tile, &stride, &info));
    /* OpenBLAS's own dpotrf lets NaN through, and any NaN reaches the diagonal. */
    for (int64_t i = 0; i < size && info == 0; i++) {
        info = !isfinite(tile[i * (stride + 1)]);
    }
    return info == 0;
}

/* The strips of rows under a factored tile. */
typedef struct panel {
    int size;
    double *triangle;
    int64_t corner;
    int64_t strips;
} panel;

static void solve_strip(const void *context, int64_t strip, int thread) {
    (void)thread;
    const panel *under = context;
    const int size = under->size;
    const int64_t corner = under->corner;
    const int64_t first = corner + (strip + 1) * TILE;
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                        (int)sf_min_count(TILE, size - first), TILE, 1,
                        under->triangle + corner * (size + 1), size,
                        under->triangle + first * size + corner, size));
}

/* The last strips are the longest, so they go first. */
static void update_strip(const void *context, int64_t item, int thread) {
    (void)thread;
    const panel *under = context;
    const int size = under->size;
    const int64_t corner = under->corner;
    const int64_t rest = corner + TILE;
    const int64_t first = rest + (under->strips - 1 - item) * TILE;
    const int lines = (int)sf_min_count(TILE, size - first);
    double *line = under->triangle + first * size;
    const sf_panel solved = {under->triangle + rest * size + corner, TILE, size};
    sf_add_inner_products(solved, (sf_range){first - rest, lines}, -1, line + rest, size);
}

/* Solves the panel under a factored tile, and takes its square from the rest of the matrix. */
static void update_rest(int threads, int size, double *triangle, int64_t corner) {
    const panel under = {size, triangle, corner, (size - corner - 1) / TILE};
    sf_for_each_dynamic(threads, under.strips, solve_strip, &under);
    sf_for_each_dynamic(threads, under.strips, update_strip, &under);
}

steadfit_status sf_cholesky(const sf_run *run, int64_t size, double *triangle, bool *positive) {
    int64_t corner = 0;
    *positive = true;
    for (; size - corner > UNTILED && *positive; corner += TILE) {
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
    if (size > 0) {
        SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
                            factor, (int)size, vector, stride));
        SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)size, factor,
                            (int)size, vector, stride));
    }
}

void sf_cholesky_solve_many(int64_t size, const double *factor, int count, double *columns,
                            int stride) {
    if (count == 1 || size == 0) { /* for one column BLAS would mostly copy the factor */
        sf_cholesky_solve(size, factor, columns, stride);
        return;
    }
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
                        count, 1, factor, (int)size, columns, stride));
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)size,
                        count, 1, factor, (int)size, columns, stride));
}

typedef struct inversion {
    int size;
    const double *factor;
    double *inverse;
} inversion;

/* From the diagonal on, the inverse's lines need only the part of the factor that starts there. */
static void invert_strip(const void *context, int64_t strip, int thread) {
    (void)thread;
    const inversion *job = context;
    const int64_t size = job->size;
    const int64_t first = strip * UNTILED;
    const int rest = (int)(size - first);
    const int count = (int)sf_min_count(UNTILED, rest);
    const double *factor = job->factor + first * (size + 1);
    double *lines = job->inverse + first * (size + 1);
    for (int64_t i = 0; i < count; i++) {
        memset(lines + i * size, 0, (size_t)rest * sizeof *lines);
        lines[i * (size + 1)] = 1;
    }
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count,
                        rest, 1, factor, job->size, lines, job->size));
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, count,
                        rest, 1, factor, job->size, lines, job->size));
    for (int64_t j = 1; j < rest; j++) {
        for (int64_t i = 0; i < sf_min_count(j, count); i++) {
            lines[j * size + i] = lines[i * size + j];
        }
    }
}

void sf_cholesky_invert(const sf_run *run, int64_t size, const double *factor, double *inverse) {
    sf_for_each_dynamic(run->threads, (size + UNTILED - 1) / UNTILED, invert_strip,
                        &(inversion){(int)size, factor, inverse});
}

double sf_cholesky_pivot_share(int64_t size, const double *factor, int64_t j) {
    const double *line = factor + j * size;
    return line[j] * line[j] / SF_BLAS(cblas_ddot((int)j + 1, line, 1, line, 1));
}

void sf_cholesky_residual_direction(int64_t size, const double *factor, int64_t j,
                                    double *direction) {
    for (int64_t k = 0; k < size; k++) {
        direction[k] = k == j ? factor[j * (size + 1)] : 0;
    }
    SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)j + 1, factor,
                        (int)size, direction, 1));
}

void sf_cholesky_drop_column(int64_t size, double *factor, int64_t j) {
    static const double STIFF = 1e50;
    for (int64_t k = 0; k < size; k++) {
        factor[k < j ? j * size + k : k * size + j] = k == j ? STIFF : 0;
    }
}

double sf_cholesky_cost(int64_t size) {
    const double side = (double)size;
    return side * side * (side / 30 + 8);
}
