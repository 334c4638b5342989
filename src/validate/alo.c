/* Approximate leave-one-out (ALO) for single rows, as in Rahnama Rad and Maleki (2020).
 *
 * With q = z' H^-1 z, m the share that leaves and leverage h = m loss'' q, one Newton step moves
 * the row's score by m loss' r, where r = q / (1 - h). For squared loss that is exact. */
#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "linalg/sampling.h"
#include "objective/categories.h"
#include "platform/jobs.h"
#include "validate/validator.h"

void sf_alo_row(sf_validator *validator, int64_t row, double held_out_form) {
    const sf_loss *loss = &validator->problem.loss;
    const double leaving = validator->units.leaving[row];
    const double reach = leaving * held_out_form;
    double odds = 0; /* h / (1 - h) */
    double rise = 0;
    for (int64_t at = row * loss->outputs; at < (row + 1) * loss->outputs; at++) {
        const double move = reach * validator->slopes[at];
        validator->result.scores[at] = validator->point.scores[at] + move;
        odds += reach * sf_hessian_diagonal(loss->kind->structure, validator->point.curvatures[at]);
        rise += validator->slopes[at] * move;
    }
    validator->result.leverages[row] = isnan(odds) ? 1 : odds / (1 + odds);
    validator->result.influences[row] =
        validator->problem.total_weight * leaving * rise * (1 + odds) / 2;
}

static double held_out_form(const sf_validator *validator, int64_t row) {
    const double form = validator->forms[row];
    const double leverage = validator->units.leaving[row] * validator->point.curvatures[row] * form;
    return leverage < SF_LEVERAGE_LIMIT ? form / (1 - leverage) : NAN;
}

void sf_alo_rows_from_forms(sf_validator *validator) {
    for (int64_t i = 0; i < sf_problem_rows(&validator->problem); i++) {
        if (validator->units.leaving[i] > 0) {
            sf_alo_row(validator, i, held_out_form(validator, i));
        }
    }
}

/* ---- Single rows, of which a sample may stand for the rest ------------------------------- */

typedef struct row_steps {
    sf_validator *validator;
    bool sampled;
    double *wanted; /* above 0 for the rows that get a step of their own */
    double typical; /* the r of the others */
} row_steps;

/* What a row adds to the held-out loss goes with this, times its r. One that drops a level
 * gets a step of its own. */
static double importance(const sf_validator *validator, int64_t row) {
    const int32_t outputs = validator->problem.loss.outputs;
    double squares = 0;
    for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
        squares += validator->slopes[at] * validator->slopes[at];
    }
    return sf_drops_level(&validator->drops, row) ? 0
                                                  : sf_problem_share(&validator->problem, row) *
                                                        validator->units.leaving[row] * squares;
}

static sf_totals weigh_rows(const void *context, sf_range rows) {
    const row_steps *work = context;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        work->wanted[i] = work->sampled ? importance(work->validator, i)
                                        : sf_problem_share(&work->validator->problem, i);
    }
    return (sf_totals){{0}};
}

/* A row that lies far out may be fitted all by itself. It then has no slope to be drawn by, but
 * much to lose. Its length, against the others', stands in for its leverage. */
static steadfit_status want_far_rows(sf_validator *validator, double *wanted) {
    static const double FAR_LEVERAGE = 0.05;
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    if (validator->far_rows == NULL) {
        SF_SCOPED_ARENA(memory);
        double *squares = SF_NEW(&memory, double, rows);
        int64_t *listed = SF_NEW(&validator->memory, int64_t, rows + 1);
        if (memory.failed || listed == NULL) {
            return SF_OUT_OF_MEMORY(problem->design->run->error);
        }
        SF_TRY(sf_design_row_squares(problem->design, squares));
        const double least = FAR_LEVERAGE * sf_problem_global_mean(problem, squares) /
                             (double)sf_design_width(problem->design);
        for (int64_t i = 0; i < rows; i++) {
            squares[i] = validator->units.leaving[i] * squares[i] > least;
        }
        validator->far_count = sf_list_positive(rows, squares, listed);
        validator->far_rows = listed;
    }
    for (int64_t k = 0; k < validator->far_count; k++) {
        const int64_t row = validator->far_rows[k];
        wanted[row] = wanted[row] > 0 ? wanted[row] : DBL_MIN;
    }
    return STEADFIT_OK;
}

static sf_totals step_wanted_rows(const void *context, sf_range rows) {
    const row_steps *work = context;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        if (work->wanted[i] > 0 && work->validator->units.leaving[i] > 0) {
            sf_alo_row(work->validator, i, held_out_form(work->validator, i));
        }
    }
    return (sf_totals){{0}};
}

/* With several outputs, the r that would move the row as far along its slopes as its step did. */
static double stepped_form(const sf_validator *validator, int64_t row) {
    const int32_t outputs = validator->problem.loss.outputs;
    if (outputs == 1) {
        return held_out_form(validator, row);
    }
    double rise = 0;
    for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
        rise +=
            validator->slopes[at] * (validator->result.scores[at] - validator->point.scores[at]);
    }
    return sf_problem_share(&validator->problem, row) * rise / importance(validator, row);
}

/* For the r that gives the rows outside the sample their due share of the loss, on average. */
static sf_totals sum_forms(const void *context, sf_range rows) {
    const row_steps *work = context;
    sf_totals sums = {{0}};
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const double stood_for =
            work->wanted[i] > 0 ? work->wanted[i] - importance(work->validator, i) : 0;
        if (stood_for > DBL_MIN) { /* a far row stands for no other */
            sf_add_totals((sf_totals){{stood_for * stepped_form(work->validator, i), stood_for}},
                          &sums);
        }
    }
    return sums;
}

static sf_totals step_other_rows(const void *context, sf_range rows) {
    const row_steps *work = context;
    sf_validator *validator = work->validator;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const bool had_step = work->wanted[i] > 0 || (validator->problem.loss.outputs > 1 &&
                                                      sf_drops_level(&validator->drops, i));
        if (!had_step && validator->units.leaving[i] > 0) {
            sf_alo_row(validator, i, work->typical);
        }
    }
    return (sf_totals){{0}};
}

static steadfit_status step_rows(sf_validator *validator, double sample) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_run *run = problem->design->run;
    const int64_t rows = sf_problem_rows(problem);
    row_steps work = {validator, isfinite(sample), SF_NEW(&memory, double, rows), 0};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_map_rows(run, rows, weigh_rows, &work);
    if (work.sampled) {
        sf_importance_weights(run, problem->design->x, sample, UINT64_MAX, work.wanted);
        SF_TRY(problem->loss.outputs > 1 ? want_far_rows(validator, work.wanted) : STEADFIT_OK);
        validator->result.method = SF_HELD_OUT_APPROXIMATE;
        validator->result.how = "one Newton step for each row, with sampled leverages";
    }
    if (problem->loss.outputs > 1) {
        SF_TRY(sf_alo_blocks(validator, work.wanted));
    } else {
        SF_TRY(sf_factor_forms(&validator->hessian, work.wanted, work.sampled, validator->forms));
        sf_map_rows(run, rows, step_wanted_rows, &work);
    }
    if (work.sampled) {
        sf_totals sums = sf_map_rows(run, rows, sum_forms, &work);
        sf_rows_sum_array(problem->design->x, 2, sums.of);
        work.typical = sums.of[1] > 0 ? sums.of[0] / sums.of[1] : 0;
        sf_map_rows(run, rows, step_other_rows, &work);
    }
    return STEADFIT_OK;
}

/* ---- Rows that drop levels --------------------------------------------------------------- */

/* The Newton step for a row that drops levels. With E their unit vectors, A = E' H^-1 E and
 * b = E' H^-1 z, holding their weights w at 0 shifts the row's score by -b' A^-1 w, and leaves its
 * form at q - b' A^-1 b. The usual step follows from there. For squared loss it is exact. */

enum { BATCH = 64 };

int64_t sf_alo_dropping_room(const sf_level_drops *drops) {
    return drops->most * (drops->most + 2);
}

void sf_alo_dropping_row(sf_validator *validator, int64_t row, const sf_root *own,
                         const sf_root *levels, double largest_form, double *room) {
    const sf_kernels *kernels = validator->problem.loss.kernels;
    const sf_level_drops *drops = &validator->drops;
    const sf_range dropped = sf_levels_dropped_with(drops, row);
    const int64_t *listed = drops->levels + dropped.first;
    const int64_t count = dropped.count;
    double *cross = room; /* b and w, each times the inverse of A's triangle */
    double *weights = room + count;
    double *triangle = room + 2 * count;
    for (int64_t j = 0; j < count; j++) {
        double *line = triangle + j * count;
        for (int64_t k = 0; k <= j; k++) {
            const double rest = sf_root_product(kernels, &levels[listed[j]], &levels[listed[k]]) -
                                kernels->dot(k, line, triangle + k * count);
            line[k] = k < j ? rest / triangle[k * count + k] : sqrt(rest);
        }
        const double weight =
            validator->point.coefficients[sf_dropped_column(validator, listed[j])];
        const double product = sf_root_product(kernels, own, &levels[listed[j]]);
        cross[j] = (product - kernels->dot(j, line, cross)) / line[j];
        weights[j] = (weight - kernels->dot(j, line, weights)) / line[j];
    }
    const double shift = -kernels->dot(count, cross, weights);
    const double form = sf_clamp(
        sf_root_product(kernels, own, own) - kernels->dot(count, cross, cross), 0, largest_form);
    const double leaving = validator->units.leaving[row];
    const double curvature = leaving * validator->point.curvatures[row];
    const double pull =
        curvature * form < SF_LEVERAGE_LIMIT
            ? (leaving * validator->slopes[row] + curvature * shift) / (1 - curvature * form)
            : NAN;
    const double score = validator->point.scores[row] + shift + pull * form;
    validator->result.scores[row] = isfinite(score) ? score : NAN;
    if (validator->effort == SF_SURVEY) { /* where it says how far to trust the step */
        validator->result.leverages[row] = curvature * form;
    }
    validator->result.influences[row] =
        validator->problem.total_weight *
        (kernels->dot(count, weights, weights) + pull * pull * form) / 2;
}

typedef struct stepping {
    sf_validator *validator;
    sf_packer packer;
    int64_t width; /* of a root */
    sf_root *levels;
    double *level_lines;
    double *spaces; /* for each worker, a batch of lines and the room for a step */
} stepping;

static int64_t space_size(const stepping *work) {
    return BATCH * work->width + sf_alo_dropping_room(&work->validator->drops);
}

static steadfit_status root_levels(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    (void)run;
    const stepping *work = context;
    const sf_validator *validator = work->validator;
    const sf_range batch =
        sf_block_at((sf_range){0, validator->drops.by_units}, job * BATCH, BATCH);
    int64_t columns[BATCH] = {0};
    for (int64_t k = 0; k < batch.count; k++) {
        columns[k] = sf_dropped_column(validator, batch.first + k);
    }
    sf_factor_column_roots(&validator->hessian, batch.count, columns,
                           work->level_lines + batch.first * work->width,
                           work->levels + batch.first);
    return STEADFIT_OK;
}

static steadfit_status step_batch(void *context, int64_t job, int worker, const sf_run *run) {
    (void)run;
    const stepping *work = context;
    sf_validator *validator = work->validator;
    const sf_range batch = sf_block_at((sf_range){0, validator->drops.count}, job * BATCH, BATCH);
    double *lines = work->spaces + worker * space_size(work);
    int64_t rows[BATCH] = {0};
    sf_root roots[BATCH];
    for (int64_t k = 0; k < batch.count; k++) {
        rows[k] = sf_unit_first_row(&validator->units, validator->drops.units[batch.first + k]);
    }
    sf_factor_row_roots(&validator->hessian, &work->packer, batch.count, rows, lines, roots);
    const sf_range places = {0, batch.count};
    SF_FOR_EACH_LISTED (k, work->packer.design->x, rows, places) {
        sf_alo_dropping_row(validator, rows[k], &roots[k], work->levels, INFINITY,
                            lines + BATCH * work->width);
    }
    return STEADFIT_OK;
}

static steadfit_status step_dropping_rows(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_level_drops *drops = &validator->drops;
    if (drops->count == 0) {
        return STEADFIT_OK;
    }
    const sf_run alone = sf_run_alone(problem->design->run);
    const sf_schur *schur = validator->hessian.schur;
    stepping work = {.validator = validator,
                     .packer = sf_packer_create(problem->design, &memory),
                     .width = schur != NULL ? schur->others : sf_problem_size(problem),
                     .levels = SF_NEW(&memory, sf_root, drops->by_units)};
    work.level_lines = SF_NEW(&memory, double, (drops->by_units * work.width));
    work.spaces = SF_NEW(&memory, double, (alone.threads * space_size(&work)));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(alone.error);
    }
    const double cost = BATCH * sf_unit_operations(&validator->shape, SF_HALF_SOLVE);
    SF_TRY(sf_run_jobs(&alone, "holding out rows", (drops->by_units + BATCH - 1) / BATCH, cost,
                       root_levels, &work));
    return sf_run_jobs(&alone, "holding out rows", (drops->count + BATCH - 1) / BATCH, cost,
                       step_batch, &work);
}

/* A model scores a row that has no level of an unpenalised category as the average level, which
 * no step foresees. So such units are left to be refitted, unless they change nothing. */
static void doubt_rows_without_level(sf_validator *validator) {
    const sf_units *units = &validator->units;
    const int32_t outputs = validator->problem.loss.outputs;
    for (int64_t unit = 0; unit < units->count; unit++) {
        bool doubted = sf_unit_drops_level(validator, units->place.first + unit);
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            doubted |= units->leaving[units->rows[k]] == 0;
        }
        doubted &= !sf_unit_is_absorbed(units, unit);
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1] && doubted; k++) {
            for (int32_t output = 0; output < outputs; output++) {
                validator->result.scores[units->rows[k] * outputs + output] = NAN;
            }
        }
    }
}

steadfit_status sf_alo(sf_validator *validator, double sample) {
    const bool exact = validator->problem.loss.kind->quadratic && validator->well_conditioned;
    sf_start_result(validator, exact ? SF_HELD_OUT_EXACT : SF_HELD_OUT_APPROXIMATE,
                    exact ? "the closed form for squared loss" : "one Newton step each", true);
    if (sf_has_scalar_units(validator)) {
        SF_TRY(step_rows(validator, sample));
        SF_TRY(step_dropping_rows(validator));
    } else if (validator->well_conditioned) {
        /* Groups and several outputs need the whole inverse, which a poor factor cannot give. */
        SF_TRY(isfinite(sample) ? step_rows(validator, sample) : sf_alo_blocks(validator, NULL));
    }
    const bool will_refit = !validator->surveying &&
                            validator->request.estimator != &sf_plain_alo &&
                            validator->request.estimator != &sf_sampled_alo;
    if (will_refit && sf_has_free_category(&validator->problem)) {
        doubt_rows_without_level(validator);
    }
    return STEADFIT_OK;
}

static steadfit_status estimate_from(sf_validator *validator, double sample) {
    SF_TRY(sf_optimum_find(validator, validator->surveying));
    SF_TRY(sf_alo(validator, sample));
    return validator->problem.loss.kind->quadratic ? STEADFIT_OK
                                                   : sf_refit_high_leverage(validator);
}

static steadfit_status estimate_from_all(sf_validator *validator, bool *done) {
    *done = true;
    return estimate_from(validator, INFINITY);
}

/* Forced on few rows, it samples half of them. */
static steadfit_status estimate_from_sample(sf_validator *validator, bool *done) {
    const double sample = sf_policy_leverage_rows(&validator->shape);
    *done = true;
    return estimate_from(validator, isfinite(sample) ? sample : validator->shape.rows / 2);
}

static bool is_survey(const sf_validator *validator) {
    return validator->surveying;
}

static bool is_large_survey(const sf_validator *validator) {
    return validator->surveying && isfinite(sf_policy_leverage_rows(&validator->shape));
}

static const char *needs_single_rows(const sf_validator *validator) {
    return validator->units.largest <= 1 ? NULL : "single rows, and no groups";
}

const sf_estimator sf_plain_alo = {.name = "alo",
                                   .factor = SF_NEEDS_FACTOR,
                                   .is_chosen = is_survey,
                                   .estimate = estimate_from_all};

const sf_estimator sf_sampled_alo = {.name = "sampled-alo",
                                     .factor = SF_NEEDS_FACTOR,
                                     .refusal = needs_single_rows,
                                     .is_chosen = is_large_survey,
                                     .estimate = estimate_from_sample};
