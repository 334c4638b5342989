/* A score test of the fit's residuals, direction by direction. The pivots of a Cholesky factor,
 * largest first, stand in for the eigenvalues. They take a fraction of the work, and keep their
 * digits where the columns' scales differ by more than an eigensolver could resolve. */
#include "fit/tuning/lambda_spectrum.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"
#include "platform/blas.h"

/* Shares of the mean squares that a pivot comes from: what keeps pivots positive, and what is only
 * rounding. */
static const double JITTER = 1e-14;
static const double DEPENDENT = 1e-12;

/* No direction can gain more than the whole loss. One that claims this many times as much is
 * dependent in the sample alone, as when a rare level was not drawn. */
static const double ABSURD_GAIN = 100;

/* Columns without a penalty are scaled this far above the others, so they are eliminated first. */
static const double AHEAD = 1e4;

typedef struct scoring {
    const sf_problem *problem;
    double *gradient; /* of the mean loss */
    double slope_squares;
    /* That of the parabola with the rows' mean loss and mean squared slope. It is 1 for squared
     * loss, and unlike the loss's own it also exists at a kink. */
    double curvature;
    sf_spectrum *spectrum;
} scoring;

static sf_totals score_block(const void *context, const sf_block *block) {
    const sf_problem *problem = context;
    const int32_t outputs = problem->loss.outputs;
    double *values = block->scratch[0];
    double *squares = block->scratch[1];
    sf_problem_losses(problem, block->rows, block->scores, values, block->multipliers, NULL);
    for (int64_t i = 0; i < block->rows.count; i++) {
        const double *slopes = block->multipliers + i * outputs;
        squares[i] = 0;
        for (int32_t k = 0; k < outputs; k++) {
            squares[i] += slopes[k] * slopes[k];
        }
    }
    sf_problem_weigh(problem, block->rows, outputs, block->multipliers);
    return (sf_totals){{sf_problem_mean(problem, block->rows, values),
                        sf_problem_mean(problem, block->rows, squares)}};
}

static steadfit_status score(scoring *work, const sf_shared_ridge *shared,
                             const double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = work->problem;
    double loss = 0;
    if (sf_shared_ridge_gradient(shared, problem, coefficients, work->gradient, &loss)) {
        work->slope_squares = 2 * loss;
        work->curvature = 1;
        return STEADFIT_OK;
    }
    memset(work->gradient, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    double *scores = SF_NEW(&memory, double, (sf_problem_rows(problem) * problem->loss.outputs));
    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const sf_totals means = sf_passes_run(&passes, (sf_pass){.coefficients = coefficients,
                                                             .scores = scores,
                                                             .map = score_block,
                                                             .context = problem,
                                                             .sum = work->gradient});
    work->slope_squares = means.of[1];
    work->curvature = means.of[1] / (2 * means.of[0]) / problem->loss.outputs;
    return STEADFIT_OK;
}

/* `products` are those of the slopes with the direction, whose mean square is `square`. */
static double gain_of(const scoring *work, double square, const double *products) {
    const sf_loss *loss = &work->problem->loss;
    return loss->kernels->dot(loss->outputs, products, products) / square / work->slope_squares;
}

static void add_direction(const scoring *work, double square, double penalty,
                          const double *products) {
    sf_spectrum *spectrum = work->spectrum;
    spectrum->eigenvalues[spectrum->count] = work->curvature * square / penalty;
    spectrum->gains[spectrum->count++] = gain_of(work, square, products);
}

static void list_columns(const scoring *work, const double *squares) {
    const sf_problem *problem = work->problem;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const double penalty = sf_penalty_diagonal(problem, j);
        if (squares[j] > 0 && penalty > 0) {
            add_direction(work, squares[j], penalty, work->gradient + j * problem->loss.outputs);
        }
    }
}

static steadfit_status sample_gram(const sf_problem *problem, double size, double *gram) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(problem);
    const sf_gram_work gram_work = sf_gram_work_create(problem->design, &memory);
    sf_weighted_rows sample = {rows, SF_NEW(&memory, int64_t, rows), SF_NEW(&memory, double, rows)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t i = 0; i < rows; i++) {
        sample.weights[i] = sf_problem_share(problem, i);
    }
    sf_importance_sample(problem->design->run, problem->design->x, NULL, size, UINT64_MAX, &sample);
    return sf_gram(&gram_work, &sample, false, gram);
}

/* Scales the columns so that each has a penalty of 1. `diagonal` keeps the matrix's. */
static void scale_by_penalty(const sf_problem *problem, double *gram, double *scales,
                             double *diagonal) {
    const int64_t width = sf_design_width(problem->design);
    double largest = 0;
    for (int64_t j = 0; j < width; j++) {
        const double penalty = sf_penalty_diagonal(problem, j);
        largest = sf_max(largest, penalty > 0 ? gram[j * (width + 1)] / penalty : 0);
    }
    for (int64_t j = 0; j < width; j++) {
        double *line = gram + j * width;
        const double penalty = sf_penalty_diagonal(problem, j);
        scales[j] = line[j] <= 0 ? 0 : sqrt(penalty > 0 ? 1 / penalty : AHEAD * largest / line[j]);
        for (int64_t k = 0; k <= j; k++) {
            line[k] *= scales[j] * scales[k];
        }
        diagonal[j] = line[j] *= 1 + JITTER;
    }
}

/* Fills the factor, and then a line each of scales, the diagonal and the pivots, which are 0 beyond
 * the rank. */
static steadfit_status find_pivots(const sf_problem *problem, double sampled_rows, double *factor) {
    SF_SCOPED_ARENA(memory);
    const int n = (int)sf_design_width(problem->design);
    double *scales = factor + (int64_t)n * n;
    double *scratch = SF_NEW(&memory, double, (int64_t)2 * n);
    int *pivots = SF_NEW(&memory, int, n);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(sample_gram(problem, sampled_rows, factor));
    scale_by_penalty(problem, factor, scales, scales + n);
    const double cut = 0;
    int rank = 0;
    int info = 0;
    if (n > 0) {
        SF_BLAS(LAPACK_dpstrf("U", &n, factor, &n, pivots, &rank, &cut, scratch, &info));
    }
    for (int64_t k = 0; k < rank; k++) {
        scales[2LL * n + k] = pivots[k];
    }
    return STEADFIT_OK;
}

static steadfit_status list_pivots(const scoring *work, sf_shared_ridge *shared,
                                   double sampled_rows) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = work->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t n = sf_design_width(problem->design);
    double *factor = SF_NEW(&memory, double, (n * (n + 3)));
    double *cancellations = SF_NEW(&memory, double, n);
    double *products = SF_NEW(&memory, double, sf_problem_size(problem));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const sf_memo memo = {shared, problem, SF_SPECTRUM_PIVOTS, sampled_rows, factor, n * (n + 3)};
    if (!sf_memo_read(&memo)) {
        SF_TRY(find_pivots(problem, sampled_rows, factor));
        sf_memo_write(&memo);
    }
    const double *scales = factor + n * n;
    const double *diagonal = scales + n;
    const double *pivots = diagonal + n;
    for (int64_t k = 0; k < n && pivots[k] > 0; k++) {
        const int64_t j = (int64_t)pivots[k] - 1;
        const double *line = factor + k * n;
        const double square = line[k] * line[k];
        double sources = diagonal[j];
        for (int64_t i = 0; i < k; i++) {
            sources += line[i] * line[i] * cancellations[i];
        }
        double *own = products + k * outputs;
        for (int32_t output = 0; output < outputs; output++) {
            own[output] = scales[j] * work->gradient[j * outputs + output] -
                          SF_BLAS(cblas_ddot((int)k, line, 1, products + output, outputs));
        }
        const bool is_new =
            square > DEPENDENT * sources && gain_of(work, square, own) < ABSURD_GAIN;
        cancellations[k] = is_new ? sources / square : 0;
        if (is_new && sf_penalty_diagonal(problem, j) > 0) {
            add_direction(work, square, 1, own);
        }
        for (int32_t output = 0; output < outputs; output++) {
            own[output] = is_new ? own[output] / line[k] : 0;
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_spectrum_find(const sf_problem *problem, sf_shared_ridge *shared,
                                 const double *coefficients, const double *squares,
                                 double sampled_rows, sf_arena *memory, sf_spectrum *spectrum) {
    const int64_t width = sf_design_width(problem->design);
    sf_problem at_one = *problem;
    at_one.penalty.lambda = 1;
    *spectrum = (sf_spectrum){.eigenvalues = SF_NEW(memory, double, width),
                              .gains = SF_NEW(memory, double, width),
                              .is_whole = sampled_rows > 0};
    scoring work = {.problem = &at_one,
                    .gradient = SF_NEW(memory, double, sf_problem_size(problem)),
                    .spectrum = spectrum};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(score(&work, shared, coefficients));
    if (!(work.curvature > 0 && isfinite(work.curvature))) { /* the fit is perfect */
        return STEADFIT_OK;
    }
    if (spectrum->is_whole) {
        return list_pivots(&work, shared, sampled_rows);
    }
    list_columns(&work, squares);
    return STEADFIT_OK;
}

double sf_spectrum_foresee(const sf_spectrum *spectrum, double from, double to, double price) {
    double gained = 0;
    double entered = 0;
#pragma omp simd reduction(+ : gained, entered)
    for (int64_t k = 0; k < spectrum->count; k++) {
        const double out_before = from / (from + spectrum->eigenvalues[k]);
        const double out_after = to / (to + spectrum->eigenvalues[k]);
        gained += spectrum->gains[k] * (out_before * out_before - out_after * out_after);
        entered += out_before - out_after;
    }
    /* Columns that stand in for eigenvectors may each claim the same gain. */
    const double left = spectrum->is_whole ? sf_max(1 - gained, 0) : exp(-gained);
    return left * exp(price * entered);
}
