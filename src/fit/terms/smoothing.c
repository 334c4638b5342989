/* The factors of the penalty's blocks, by the marginal likelihood. One inverse of the Hessian H
 * updates them all (Wood and Fasiolo 2017): factor <- phi edf / w'Sw, where a block with the matrix
 * S has edf = size - factor tr(H^-1 S) degrees of freedom. Several outputs are taken as apart. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/terms/terms.h"
#include "fit/validation.h"
#include "linalg/cholesky.h"
#include "platform/blas.h"
#include "solvers/smooth/hessian.h"

static const double SEARCH_TOLERANCE = 1e-5;
static const double HESSIAN_ROWS_PER_COLUMN = 30;
static const double STALE_DRIFT = 0.1;

/* A block that is no firmer than this has all but vanished. */
static const double VANISHED = 0.02;

/* The limits of a factor, in rows' worth of curvature. */
static const double WEAKEST = 1e-4;
static const double STRONGEST = 1e4; /* for each row */

/* ---- The residuals ----------------------------------------------------------------------- */

steadfit_status sf_residuals_start(const sf_fit *fit, sf_arena *memory, sf_residuals *residuals) {
    const sf_problem *problem = &fit->problem;
    const sf_sampling sampling = sf_fit_sampling(fit);
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    *residuals = (sf_residuals){.slopes = SF_NEW(memory, double, scores),
                                .curvatures = SF_NEW(memory, double, scores),
                                .units = sf_units_create(problem, &sampling, memory),
                                .design_effect = 1};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    residuals->rows =
        1 / sf_problem_mean(problem, sf_problem_all(problem), residuals->units.leaving);
    return STEADFIT_OK;
}

void sf_measure_design_effect(const sf_fit *fit, sf_residuals *residuals) {
    const sf_units *units = &residuals->units;
    double together = 0;
    double apart = 0;
    for (int32_t k = 0; k < fit->problem.loss.outputs; k++) {
        const double *slopes = residuals->slopes + k * sf_problem_rows(&fit->problem);
        for (int64_t unit = 0; unit < units->count; unit++) {
            double sum = 0;
            for (int64_t at = units->starts[unit]; at < units->starts[unit + 1]; at++) {
                sum += slopes[units->rows[at]];
                apart += slopes[units->rows[at]] * slopes[units->rows[at]];
            }
            together += sum * sum;
        }
    }
    residuals->design_effect = together > apart ? together / apart : 1;
}

/* A probability has the variance that its curvature says. Any other is read off the slopes. */
double sf_residual_noise(const sf_fit *fit, const sf_residuals *residuals) {
    const sf_problem *problem = &fit->problem;
    const bool is_known = problem->loss.kind->link->probabilities != NULL;
    const int64_t rows = sf_problem_rows(problem);
    double variance = 0;
    double curvature = 0;
    for (int64_t i = 0; i < rows; i++) {
        const double leaving = residuals->units.leaving[i];
        for (int64_t at = i; at < rows * problem->loss.outputs && leaving > 0; at += rows) {
            const double slope = residuals->slopes[at];
            variance += leaving * (is_known ? residuals->curvatures[at]
                                            : slope * slope / sf_problem_share(problem, i));
            curvature += residuals->curvatures[at];
        }
    }
    const double used = is_known ? 0 : residuals->freedom / problem->loss.outputs / residuals->rows;
    const double noise = residuals->design_effect * variance / curvature / sf_max(1 - used, 0.05);
    return noise > 0 && isfinite(noise) ? noise : INFINITY; /* which leaves nothing to explain */
}

/* ---- The steps --------------------------------------------------------------------------- */

typedef struct smoothing {
    sf_fit *fit;
    sf_residuals *residuals;
    sf_arena memory;
    sf_hessian gram;    /* the loss's part alone */
    sf_hessian hessian; /* a factor L for each output */
    double *roots;      /* L^-1 for each output */
    double *losses;
    double *slopes;
    double *curvatures;
    double *gram_curvatures;
    double *inverse; /* a diagonal block of H^-1, times its factor */
    double *product; /* as large */
    double *vectors; /* three as wide as the design */
    bool is_last;
} smoothing;

static void release(smoothing *work) {
    work->fit->solution.preconditioner = NULL;
    sf_arena_release(&work->gram.memory);
    sf_arena_release(&work->memory);
}

static void find_residuals(const smoothing *work) {
    const sf_problem *problem = &work->fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int32_t outputs = problem->loss.outputs;
    sf_problem_all_losses(problem, work->fit->solution.scores, work->losses, work->slopes,
                          work->curvatures);
    for (int32_t k = 0; k < outputs; k++) {
        sf_problem_output_curvatures(problem, work->curvatures, k,
                                     work->residuals->curvatures + k * rows);
        for (int64_t i = 0; i < rows; i++) {
            const double slope = work->slopes[i * outputs + k];
            const double weighted = sf_problem_share(problem, i) * slope;
            work->residuals->slopes[k * rows + i] = weighted;
            /* Where the loss is straight, a step would seem to gain without end. The parabola
             * with its value and slope that touches 0 stands for it. */
            if (work->curvatures[i * outputs + k] == 0 && work->losses[i] > 0) {
                work->residuals->curvatures[k * rows + i] =
                    weighted * slope / (2 * work->losses[i]);
            }
        }
    }
}

static steadfit_status factor_hessian(smoothing *work) {
    const sf_problem *problem = &work->fit->problem;
    const int64_t width = sf_design_width(problem->design);
    if (work->gram.factor == NULL ||
        sf_curvature_drift(problem, work->gram_curvatures, work->curvatures) > STALE_DRIFT) {
        sf_hessian_plan plan = work->hessian.plan;
        plan.unfactored = true;
        SF_TRY(sf_hessian_update(&work->gram, plan, work->curvatures));
        sf_mark_curvatures(problem, work->curvatures, work->gram_curvatures);
    }
    for (int32_t k = 0; k < problem->loss.outputs; k++) {
        double *factor = work->hessian.factor + k * width * width;
        double jitter = 0;
        memcpy(factor, work->gram.factor + k * width * width,
               (size_t)(width * width) * sizeof *factor);
        sf_penalty_add_to_matrix(problem, 1, problem->penalty.lambda, factor);
        SF_TRY(sf_cholesky_jittered(problem->design->run, width, factor, work->vectors, &jitter));
        if (isinf(jitter)) {
            return SF_FAIL(sf_fit_error(work->fit), STEADFIT_FIT_FAILED,
                           "the values are so large that their squares overflow; rescale the data");
        }
    }
    return STEADFIT_OK;
}

static void invert_factors(const smoothing *work) {
    const int width = (int)sf_design_width(work->fit->problem.design);
    for (int64_t line = 0; line < (int64_t)width * work->fit->problem.loss.outputs; line++) {
        memcpy(work->roots + line * width, work->hessian.factor + line * width,
               (size_t)(line % width + 1) * sizeof(double));
        if (line % width == width - 1) {
            int info = 0;
            double *root = work->roots + (line + 1 - width) * width;
            SF_BLAS(LAPACK_dtrtri("U", "N", &width, root, &width, &info));
        }
    }
}

/* Of one block, summed over the outputs. A = I - factor H^-1 S is what the fit keeps of it. */
typedef struct figures {
    double edf;      /* tr A */
    double size;     /* w'Sw */
    double firmness; /* tr A^2, twice the information on log factor */
    double pull;     /* |d scores / d log factor|^2, by the curvatures */
} figures;

/* out = in S, for so many lines. */
static void penalise(const sf_penalty_block *block, int lines, const double *in, double *out) {
    const int n = (int)block->size;
    if (block->matrix == NULL) {
        memcpy(out, in, (size_t)n * lines * sizeof *out);
    } else if (lines == 1) {
        SF_BLAS(cblas_dsymv(CblasRowMajor, CblasLower, n, 1, block->matrix, n, in, 1, 0, out, 1));
    } else {
        SF_BLAS(cblas_dsymm(CblasRowMajor, CblasRight, CblasLower, lines, n, 1, block->matrix, n,
                            in, n, 0, out, n));
    }
}

static void measure_block(const smoothing *work, const sf_penalty_block *block, int64_t first,
                          int32_t output, figures *sums) {
    const sf_problem *problem = &work->fit->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    const int64_t width = sf_design_width(problem->design);
    const int64_t n = block->size;
    const double factor = block->factor;
    const double *columns = work->roots + (output * width + first) * width + first;
    SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, (int)(width - first), factor,
                        columns, (int)width, 0, work->inverse, (int)n));
    sf_mirror_triangle(n, work->inverse);
    double *w = work->vectors;
    double *pushed = w + n; /* S w */
    for (int64_t i = 0; i < n; i++) {
        w[i] = work->fit->solution.coefficients[(first + i) * problem->loss.outputs + output];
        const double *line = work->inverse + i * n;
        sums->edf += 1 - (block->matrix ? kernels->dot(n, line, block->matrix + i * n) : line[i]);
    }
    penalise(block, 1, w, pushed);
    sums->size += kernels->dot(n, w, pushed);
    if (!work->is_last) {
        return;
    }
    double *moved = pushed + n; /* factor H^-1 S w */
    penalise(block, (int)n, work->inverse, work->product);
    for (int64_t i = 0; i < n; i++) {
        work->product[i * (n + 1)] -= 1;
        for (int64_t j = 0; j <= i; j++) {
            sums->firmness += (1 + (j < i)) * work->product[i * n + j] * work->product[j * n + i];
        }
        moved[i] = kernels->dot(n, work->inverse + i * n, pushed);
    }
    penalise(block, 1, moved, w);
    sums->pull += factor * (kernels->dot(n, moved, pushed) - kernels->dot(n, moved, w));
}

static void measure(const smoothing *work, figures *all) {
    const sf_penalty_blocks *blocks = &work->fit->basis->blocks;
    const int32_t outputs = work->fit->problem.loss.outputs;
    invert_factors(work);
    work->residuals->freedom = outputs;
    for (int64_t b = 0, first = 0; b < blocks->count; first += blocks->blocks[b++].size) {
        all[b] = (figures){0};
        for (int32_t k = 0; k < outputs; k++) {
            measure_block(work, &blocks->blocks[b], first, k, &all[b]);
        }
        all[b].edf = sf_max(all[b].edf, 0);
        work->residuals->freedom += all[b].edf;
    }
}

static void update_factors(const smoothing *work, const figures *all) {
    const sf_penalty_blocks *blocks = &work->fit->basis->blocks;
    const double curvature = sf_problem_curvature(&work->fit->problem);
    const double noise = sf_residual_noise(work->fit, work->residuals) / curvature;
    for (int64_t b = 0; b < blocks->count; b++) {
        const double own = noise * all[b].edf / all[b].size;
        blocks->blocks[b].factor =
            curvature *
            (own > 0 ? sf_clamp(own, WEAKEST / work->residuals->rows, STRONGEST) : STRONGEST);
    }
}

/* ---- The last step ----------------------------------------------------------------------- */

/* A factor that was fitted to the targets is one more parameter. By the implicit function theorem
 * it adds 2 pull / (phi firmness) degrees of freedom (Tibshirani and Rosset 2019), unless its block
 * has all but vanished. */
static void count_freedom(const smoothing *work, const figures *all) {
    work->fit->basis->freedom = work->residuals->freedom;
    sf_basis *basis = work->fit->basis;
    const double noise = sf_residual_noise(work->fit, work->residuals);
    for (int64_t b = 0, first = 0; b < basis->blocks.count;
         first += basis->blocks.blocks[b++].size) {
        basis->flattery += sf_clamp(2 * all[b].pull / noise / (all[b].firmness + VANISHED), 0, 2);
        const sf_term *term = b < basis->feature_blocks
                                  ? sf_curve_of(&basis->terms, first, SF_AXIS_VALUE)
                                  : &basis->terms.list[b - basis->feature_blocks];
        if (term != NULL) {
            basis->terms.list[term - basis->terms.list].edf += all[b].edf;
        }
    }
}

/* The coefficients' posterior covariance is phi H^-1, so the lines of L^-1 are its roots. */
static steadfit_status find_bands(const smoothing *work) {
    const sf_fit *fit = work->fit;
    const sf_terms *terms = &fit->basis->terms;
    const int64_t width = sf_design_width(fit->problem.design);
    const int32_t outputs = fit->problem.loss.outputs;
    const double noise = sf_residual_noise(fit, work->residuals);
    for (int32_t k = 0; k < outputs; k++) {
        double *roots = work->roots + k * width * width;
        sf_mirror_triangle(width, roots);
        for (int64_t i = 0; i < width; i++) {
            memset(roots + i * width, 0, (size_t)i * sizeof *roots);
        }
        sf_design_to_raw(fit->problem.design, (int32_t)width, roots);
        SF_TRY(sf_centre_terms(fit, (int32_t)width, roots));
        for (sf_term *term = terms->list; term < terms->list + terms->count; term++) {
            const sf_range cells = sf_cells_of(fit->basis, term);
            if (k == 0 && term->axis_count == 1) {
                term->errors = SF_NEW(fit->memory, double, (cells.count * outputs));
            }
            for (int64_t c = 0; c < cells.count && term->errors != NULL; c++) {
                const double *line = roots + (cells.first + c) * width;
                term->errors[c * outputs + k] =
                    isfinite(noise)
                        ? sqrt(noise * fit->problem.loss.kernels->dot(width, line, line))
                        : 0;
            }
        }
    }
    return fit->memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

/* ---- The loop ---------------------------------------------------------------------------- */

static steadfit_status start(smoothing *work) {
    const sf_problem *problem = &work->fit->problem;
    const sf_penalty_blocks *blocks = &work->fit->basis->blocks;
    const int64_t width = sf_design_width(problem->design);
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    int64_t largest = 0;
    for (int64_t b = 0; b < blocks->count; b++) {
        largest = sf_max_count(largest, blocks->blocks[b].size);
    }
    sf_arena *memory = &work->memory;
    work->gram.problem = problem;
    work->hessian =
        (sf_hessian){.problem = problem,
                     .plan = {.sample = sf_max(HESSIAN_ROWS_PER_COLUMN * (double)width, 3e4),
                              .by_output = true,
                              .by_leverage = true},
                     .factor = SF_NEW(memory, double, sf_problem_size(problem) * width)};
    work->roots = SF_NEW(memory, double, sf_problem_size(problem) * width);
    work->losses = SF_NEW(memory, double, sf_problem_rows(problem));
    work->slopes = SF_NEW(memory, double, scores);
    work->curvatures = SF_NEW(memory, double, scores);
    work->gram_curvatures = SF_NEW(memory, double, sf_curvature_mark_count(problem));
    work->inverse = SF_NEW(memory, double, (largest * largest));
    work->product = SF_NEW(memory, double, (largest * largest));
    work->vectors = SF_NEW(memory, double, 3 * width);
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(work->fit)) : STEADFIT_OK;
}

steadfit_status sf_smooth(sf_fit *fit, int updates, bool concludes, sf_residuals *residuals) {
    smoothing work __attribute__((cleanup(release))) = {.fit = fit, .residuals = residuals};
    figures *all = SF_NEW(&work.memory, figures, fit->basis->blocks.count);
    SF_TRY(start(&work));
    find_residuals(&work);
    for (int step = 0; step <= updates; step++) {
        SF_TRY(sf_run_poll(sf_fit_run(fit), "smoothing", (double)step / (updates + 1)));
        SF_TRY(factor_hessian(&work));
        fit->solution.preconditioner = &work.hessian;
        sf_stopping stopping = sf_stopping_for(&fit->problem, SEARCH_TOLERANCE);
        stopping.estimate_suffices = true;
        work.is_last = concludes && step == updates;
        SF_TRY(work.is_last ? sf_fit_train(fit, SF_FOR_REFIT)
                            : sf_solve(&fit->problem, &stopping, sf_newton.name, &fit->solution));
        find_residuals(&work);
        measure(&work, all);
        if (step < updates) {
            update_factors(&work, all);
        }
    }
    if (!concludes) {
        return STEADFIT_OK;
    }
    count_freedom(&work, all);
    return find_bands(&work);
}
