/* ALO from a Hutchinson estimate of the leverages, for a Hessian too large to factor.
 *
 * With D the rows' curvatures and random
 * signs e and f, b = Z' D^1/2 e + (lambda Q)^1/2 f has covariance H. For u = Z H^-1 b, the mean of
 * u_i^2 is q_i and that of (e_i - D_i^1/2 u_i)^2 is 1 - D_i q_i. Their ratio keeps its relative
 * error however near 1 the leverage is (as in Kline, Saggio and Solvsten 2020). */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "linalg/gram.h"
#include "validate/validator.h"

enum { PROBES = 12, BATCHES = 4, DRAWS = PROBES * BATCHES, MOST_STEPS = 300 };

/* Of the squared residual, well below the probes' own noise. */
static const double REDUCTION = 1e-4;

typedef struct probing {
    sf_validator *validator;
    sf_passes passes;
    uint64_t key;
    double *diagonal;
    double *solution, *residual, *search, *product; /* width x PROBES */
    double *form_sums, *rest_sums;
    int batch;
    double *row_draws, *level_draws; /* u for the rows that drop levels; H^-1 b for these */
} probing;

static double sign(uint64_t key, int64_t item, int probe) {
    return (sf_random(key, (uint64_t)item) >> probe & 1) != 0 ? 1 : -1;
}

static double row_sign(const probing *work, int64_t row, int probe) {
    return sign(work->key, sf_first_row(work->validator->problem.design->x) + row, probe);
}

static double row_curvature(const probing *work, int64_t row) {
    return sf_problem_share(&work->validator->problem, row) *
           work->validator->point.curvatures[row];
}

static sf_totals draw_block(const void *context, const sf_block *block) {
    const probing *work = context;
    for (int64_t i = 0; i < block->rows.count; i++) {
        const double root = sqrt(row_curvature(work, block->rows.first + i));
        for (int p = 0; p < PROBES; p++) {
            block->multipliers[i * PROBES + p] = root * row_sign(work, block->rows.first + i, p);
        }
    }
    return (sf_totals){{0}};
}

static sf_totals curve_block(const void *context, const sf_block *block) {
    for (int64_t i = 0; i < block->rows.count; i++) {
        const double curvature = row_curvature(context, block->rows.first + i);
        for (int p = 0; p < PROBES; p++) {
            block->multipliers[i * PROBES + p] = curvature * block->scores[i * PROBES + p];
        }
    }
    return (sf_totals){{0}};
}

/* So scaled, a vector's draws serve as its root (inverse_hessian.h). */
static void store_draws(const probing *work, const double *drawn, double *draws) {
    for (int p = 0; p < PROBES; p++) {
        draws[work->batch * PROBES + p] = drawn[p] / sqrt(DRAWS);
    }
}

static sf_totals collect_block(const void *context, const sf_block *block) {
    const probing *work = context;
    for (int64_t i = 0; i < block->rows.count; i++) {
        const int64_t row = block->rows.first + i;
        const double root = sqrt(row_curvature(work, row));
        for (int p = 0; p < PROBES; p++) {
            const double score = block->scores[i * PROBES + p];
            const double rest = row_sign(work, row, p) - root * score;
            work->form_sums[row] += score * score;
            work->rest_sums[row] += rest * rest;
        }
        if (sf_drops_level(&work->validator->drops, row)) {
            store_draws(work, block->scores + i * PROBES,
                        work->row_draws + (work->validator->drops.of_row[row] - 1) * DRAWS);
        }
    }
    return (sf_totals){{0}};
}

/* The probes are alike, so conjugate gradients treats them as one long vector. Sets the search
 * direction to the preconditioned residual plus `beta` of itself, once the squares are known. */
static double turn_search(const probing *work, int64_t width, double last_squares) {
    double squares = 0;
    for (int64_t j = 0; j < width; j++) {
        const double *line = work->residual + j * PROBES;
        squares +=
            work->validator->problem.loss.kernels->dot(PROBES, line, line) / work->diagonal[j];
    }
    const double beta = squares / last_squares;
    for (int64_t j = 0; j < width; j++) {
        const double inverse = 1 / work->diagonal[j];
        for (int64_t at = j * PROBES; at < (j + 1) * PROBES; at++) {
            work->search[at] = work->residual[at] * inverse + beta * work->search[at];
        }
    }
    return squares;
}

static steadfit_status probe_batch(probing *work) {
    const sf_problem *problem = &work->validator->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    const int64_t width = sf_design_width(problem->design);
    const int64_t size = width * PROBES;

    sf_passes_run(&work->passes,
                  (sf_pass){.map = draw_block, .context = work, .sum = work->residual});
    for (int64_t at = 0; at < size; at++) {
        work->product[at] = sign(~work->key, at / PROBES, (int)(at % PROBES));
    }
    sf_penalty_add_root_product(problem, PROBES, sqrt(problem->penalty.lambda), work->product,
                                work->residual);
    memset(work->solution, 0, (size_t)size * sizeof(double));
    double squares = turn_search(work, width, INFINITY);
    const double enough = REDUCTION * squares;
    for (int count = 0; count < MOST_STEPS && squares > enough; count++) {
        sf_passes_run(&work->passes,
                      (sf_pass){work->search, NULL, curve_block, work, work->product});
        sf_penalty_add_product(problem, PROBES, problem->penalty.lambda, work->search,
                               work->product);
        const double step = squares / kernels->dot(size, work->search, work->product);
        kernels->add(size, step, work->search, work->solution);
        kernels->add(size, -step, work->product, work->residual);
        squares = turn_search(work, width, squares);
        SF_TRY(
            sf_run_poll(problem->design->run, "holding out rows", (double)work->batch / BATCHES));
    }
    sf_passes_run(&work->passes, (sf_pass){work->solution, NULL, collect_block, work, NULL});
    for (int64_t level = 0; level < work->validator->drops.by_units; level++) {
        store_draws(work, work->solution + sf_dropped_column(work->validator, level) * PROBES,
                    work->level_draws + level * DRAWS);
    }
    return STEADFIT_OK;
}

static steadfit_status step_dropping_rows(const probing *work) {
    SF_SCOPED_ARENA(memory);
    sf_validator *validator = work->validator;
    const sf_level_drops *drops = &validator->drops;
    sf_root *levels = SF_NEW(&memory, sf_root, drops->by_units);
    double *room = SF_NEW(&memory, double, sf_alo_dropping_room(drops));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t level = 0; level < drops->by_units; level++) {
        levels[level] = (sf_root){.line = work->level_draws + level * DRAWS, .width = DRAWS};
    }
    for (int64_t k = 0; k < drops->count; k++) {
        const int64_t row = sf_unit_first_row(&validator->units, drops->units[k]);
        const sf_root own = {.line = work->row_draws + k * DRAWS, .width = DRAWS};
        /* Fewer columns cannot raise a leverage, whatever the noise says. */
        const double curvature = validator->units.leaving[row] * validator->point.curvatures[row];
        const double largest =
            curvature > 0 ? validator->result.leverages[row] / curvature : INFINITY;
        sf_alo_dropping_row(validator, row, &own, levels, largest, room);
    }
    return STEADFIT_OK;
}

static steadfit_status step_rows(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t width = sf_design_width(problem->design);
    probing work = {validator,
                    sf_passes_create(problem->design, PROBES, &memory),
                    0,
                    SF_NEW(&memory, double, width),
                    SF_NEW(&memory, double, (width * PROBES)),
                    SF_NEW(&memory, double, (width * PROBES)),
                    SF_NEW(&memory, double, (width * PROBES)),
                    SF_NEW(&memory, double, (width * PROBES)),
                    SF_NEW(&memory, double, rows),
                    SF_NEW(&memory, double, rows),
                    0,
                    SF_NEW(&memory, double, (validator->drops.count * DRAWS)),
                    SF_NEW(&memory, double, (validator->drops.by_units * DRAWS))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem_row_curvatures(problem, validator->point.curvatures, validator->forms);
    SF_TRY(sf_gram_diagonal(problem->design, validator->forms, work.diagonal));
    for (int64_t j = 0; j < width; j++) {
        const double ridge = sf_penalty_diagonal(problem, j);
        work.diagonal[j] = work.diagonal[j] / 10 + (ridge > 0 ? ridge : problem->penalty.lambda);
    }
    for (; work.batch < BATCHES; work.batch++) {
        work.key = sf_random(sf_random(validator->request.sampling.seed, 1), (uint64_t)work.batch);
        SF_TRY(probe_batch(&work));
    }
    for (int64_t i = 0; i < rows; i++) {
        if (validator->units.leaving[i] > 0) {
            /* The ratio is r without all of a counted row; the copies that stay go back in. */
            const double without_row = work.form_sums[i] / work.rest_sums[i];
            const double staying = row_curvature(&work, i) -
                                   validator->units.leaving[i] * validator->point.curvatures[i];
            sf_alo_row(validator, i, without_row / (1 + staying * without_row));
        }
    }
    return step_dropping_rows(&work);
}

static steadfit_status estimate(sf_validator *validator, bool *done) {
    *done = true;
    SF_TRY(sf_optimum_find(validator, validator->surveying));
    sf_start_result(validator, SF_HELD_OUT_APPROXIMATE,
                    "one Newton step for each row, with randomised leverages", true);
    SF_TRY(step_rows(validator));
    return validator->surveying ? STEADFIT_OK : sf_check_sample(validator);
}

static const char *refusal(const sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    if (problem->loss.kind->kinked) {
        return "a loss without a kink";
    }
    if (!(problem->penalty.lambda > 0) || !sf_penalty_is_smooth(problem)) {
        return "a lambda above 0, and no l1 or bounds";
    }
    return sf_needs_scalar_units(validator);
}

static bool is_chosen(const sf_validator *validator) {
    return !validator->surveying && !validator->factored;
}

const sf_estimator sf_hutchinson_alo = {
    .name = "hutchinson", .refusal = refusal, .is_chosen = is_chosen, .estimate = estimate};
