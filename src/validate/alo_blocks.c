/* ALO for a unit with several scores: a group, or a row of softmax.
 *
 * With Q their block of Z H^-1 Z', and g and D the
 * slopes and curvatures that leave, the scores move by s, where (I - Q D) s = Q g.
 *
 * A level that the unit drops follows its rows, as a unit vector with an unknown pull. Its
 * equation says that its weight comes to 0. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "platform/jobs.h"
#include "validate/validator.h"

enum { BATCH_ROWS = 64 };

typedef struct workspace {
    double *rows;     /* packed: rows x width */
    double *products; /* Z H^-1: rows x outputs x width x outputs */
    double *system;
    double *line;
    double *pulls; /* g */
    double *moves;
    int *pivots;
} workspace;

typedef struct stepping {
    sf_validator *validator;
    sf_packer packer;
    double *inverse;
    int64_t units_per_batch;
    workspace *spaces;
    int64_t count;
    int64_t *listed;
} stepping;

static int64_t most_lines(const sf_validator *validator) {
    return validator->units.largest + validator->drops.most;
}

/* Multiplies one row's numbers by the curvature that leaves with it. */
static void curve_leaving(const sf_validator *validator, int64_t row, const double *vector,
                          double *product) {
    const int32_t outputs = validator->problem.loss.outputs;
    sf_loss_hessian_product(&validator->problem.loss, 1,
                            validator->point.curvatures + row * outputs, vector, product);
    for (int32_t k = 0; k < outputs; k++) {
        product[k] *= validator->units.leaving[row];
    }
}

/* The coefficient that is to come to 0, by its position after the scores of the row's unit. */
static double dropped_weight(const sf_validator *validator, int64_t row, int64_t at) {
    const int32_t outputs = validator->problem.loss.outputs;
    const sf_level_drops *drops = &validator->drops;
    const int64_t level = drops->levels[sf_levels_dropped_with(drops, row).first + at / outputs];
    return validator->point
        .coefficients[sf_dropped_column(validator, level) * outputs + at % outputs];
}

/* `space` starts at the unit's first row. Fills I - Q D and Q g, and the leverages. */
static void pose_system(const stepping *work, const workspace *space, const int64_t *rows,
                        int64_t count, int64_t lines) {
    sf_validator *validator = work->validator;
    const sf_kernels *kernels = validator->problem.loss.kernels;
    const int32_t outputs = validator->problem.loss.outputs;
    const int64_t width = sf_design_width(validator->problem.design);
    const int64_t scores = count * outputs;
    const int64_t side = lines * outputs;
    const sf_matrix packed = {lines, width, SF_DOUBLES, .values = space->rows};
    for (int64_t at = 0; at < scores; at++) {
        const int64_t row = rows[at / outputs];
        space->pulls[at] =
            validator->units.leaving[row] * validator->slopes[row * outputs + at % outputs];
        validator->result.leverages[row] = 0;
    }
    for (int64_t at = 0; at < side; at++) {
        double *equation = space->system + at * side;
        kernels->scores(&packed, (sf_range){0, lines}, outputs,
                        space->products + at * width * outputs, space->line);
        space->moves[at] = kernels->dot(scores, space->line, space->pulls);
        for (int64_t j = 0; j < count; j++) {
            curve_leaving(validator, rows[j], space->line + j * outputs, equation + j * outputs);
        }
        if (at < scores) {
            validator->result.leverages[rows[at / outputs]] += equation[at];
        } else {
            space->moves[at] += dropped_weight(validator, rows[0], at - scores);
        }
        for (int64_t other = 0; other < side; other++) {
            equation[other] =
                other < scores ? (other == at) - equation[other] : -space->line[other];
        }
    }
}

/* Leaves the system of the scores alone in the first equations, as the columns that stay pose it.
 * The levels' own block is definite, and needs no pivoting. */
static void eliminate_levels(sf_validator *validator, const workspace *space, const int64_t *rows,
                             int64_t scores, int64_t side) {
    const int32_t outputs = validator->problem.loss.outputs;
    for (int64_t last = side - 1; last >= scores; last--) {
        const double *pivot = space->system + last * side;
        for (int64_t at = 0; at < last; at++) {
            const double factor = space->system[at * side + last] / pivot[last];
            validator->problem.loss.kernels->add(last, -factor, pivot, space->system + at * side);
            space->moves[at] -= factor * space->moves[last];
            if (at < scores && validator->effort == SF_SURVEY) { /* as in dropped_levels.c */
                validator->result.leverages[rows[at / outputs]] += factor * pivot[at];
            }
        }
    }
}

static void step_unit(const stepping *work, const workspace *space, const int64_t *rows,
                      int64_t count, int64_t lines) {
    sf_validator *validator = work->validator;
    const int32_t outputs = validator->problem.loss.outputs;
    const int side = (int)(lines * outputs);
    const int scores = (int)(count * outputs);
    const int one = 1;
    int info = 0;
    pose_system(work, space, rows, count, lines);
    eliminate_levels(validator, space, rows, scores, side);
    SF_BLAS(LAPACK_dgetrf(&scores, &scores, space->system, &side, space->pivots, &info));
    bool regular = true;
    for (int64_t at = 0; at < scores; at++) {
        regular &= fabs(space->system[at * (side + 1)]) > sqrt(1 - SF_LEVERAGE_LIMIT);
    }
    SF_BLAS(LAPACK_dgetrs("T", &scores, &one, space->system, &side, space->pivots, space->moves,
                          &side, &info));
    double rise = 0;
    for (int64_t at = scores; at < side; at++) {
        const double *equation = space->system + at * side;
        space->moves[at] -= validator->problem.loss.kernels->dot(at, equation, space->moves);
        space->moves[at] /= equation[at];
        rise -= space->moves[at] * dropped_weight(validator, rows[0], at - scores) / 2;
    }
    for (int64_t j = 0; j < count; j++) {
        const double *move = space->moves + j * outputs;
        curve_leaving(validator, rows[j], move, space->line);
        for (int32_t k = 0; k < outputs; k++) {
            const int64_t at = rows[j] * outputs + k;
            validator->result.scores[at] = regular ? validator->point.scores[at] + move[k] : NAN;
            rise += (space->pulls[j * outputs + k] + space->line[k]) * move[k] / 2;
        }
    }
    for (int64_t j = 0; j < count; j++) {
        validator->result.influences[rows[j]] =
            regular ? validator->problem.total_weight * rise : NAN;
    }
}

static int64_t count_lines(const sf_validator *validator, sf_range members) {
    return members.count +
           sf_levels_dropped_with(&validator->drops, validator->units.rows[members.first]).count;
}

static void pack_unit(const stepping *work, sf_range members, double *lines) {
    const sf_validator *validator = work->validator;
    const int64_t width = sf_design_width(validator->problem.design);
    const int64_t *rows = validator->units.rows + members.first;
    sf_pack_panel(&work->packer, rows, (sf_range){0, members.count}, NULL, false, lines);
    lines += members.count * width;
    const sf_range dropped = sf_levels_dropped_with(&validator->drops, rows[0]);
    for (int64_t k = dropped.first; k < dropped.first + dropped.count; k++, lines += width) {
        memset(lines, 0, (size_t)width * sizeof *lines);
        lines[sf_dropped_column(validator, validator->drops.levels[k])] = 1;
    }
}

static steadfit_status step_batch(void *context, int64_t job, int worker, const sf_run *run) {
    (void)run;
    const stepping *work = context;
    const sf_problem *problem = &work->validator->problem;
    const sf_units *units = &work->validator->units;
    const int width = (int)sf_design_width(problem->design);
    const int64_t line = problem->loss.outputs * sf_problem_size(problem);
    const sf_range batch =
        sf_block_at((sf_range){0, work->count}, job * work->units_per_batch, work->units_per_batch);
    workspace space = work->spaces[worker];
    int64_t count = 0;
    for (int64_t k = batch.first; k < batch.first + batch.count; k++) {
        const sf_range members = sf_unit_members(units, work->listed[k]);
        pack_unit(work, members, space.rows + count * width);
        count += count_lines(work->validator, members);
    }
    SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, (int)line, width, 1,
                        space.rows, width, work->inverse, (int)line, 0, space.products, (int)line));
    for (int64_t k = batch.first; k < batch.first + batch.count; k++) {
        const sf_range members = sf_unit_members(units, work->listed[k]);
        const int64_t lines = count_lines(work->validator, members);
        step_unit(work, &space, units->rows + members.first, members.count, lines);
        space.rows += lines * width;
        space.products += lines * line;
    }
    return STEADFIT_OK;
}

steadfit_status sf_alo_blocks(sf_validator *validator, const double *wanted) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const sf_run *run = problem->design->run;
    const int64_t size = sf_problem_size(problem);
    if (units->count == 0 || size == 0) {
        return STEADFIT_OK;
    }
    const int64_t side = most_lines(validator) * problem->loss.outputs;
    stepping work = {validator,
                     sf_packer_create(problem->design, &memory),
                     SF_NEW(&memory, double, (size * size)),
                     1 + BATCH_ROWS / most_lines(validator),
                     SF_NEW(&memory, workspace, run->threads),
                     0,
                     SF_NEW(&memory, int64_t, units->count)};
    const int64_t batch_rows = work.units_per_batch * most_lines(validator);
    for (int worker = 0; worker < run->threads && !memory.failed; worker++) {
        work.spaces[worker] =
            (workspace){SF_NEW(&memory, double, (batch_rows * sf_design_width(problem->design))),
                        SF_NEW(&memory, double, (batch_rows * problem->loss.outputs * size)),
                        SF_NEW(&memory, double, (side * side)),
                        SF_NEW(&memory, double, side),
                        SF_NEW(&memory, double, side),
                        SF_NEW(&memory, double, side),
                        SF_NEW(&memory, int, side)};
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t unit = units->place.first; unit < units->place.first + units->count; unit++) {
        if (wanted == NULL || wanted[sf_unit_first_row(units, unit)] > 0 ||
            sf_unit_drops_level(validator, unit)) {
            work.listed[work.count++] = unit;
        }
    }
    sf_factor_invert(&validator->hessian, work.inverse);
    const int64_t batches = (work.count + work.units_per_batch - 1) / work.units_per_batch;
    const sf_run alone = sf_run_alone(run);
    return sf_run_jobs(&alone, "holding out rows", batches,
                       (double)batch_rows * sf_unit_operations(&validator->shape, SF_BLOCK_STEP),
                       step_batch, &work);
}
