/* The Newton step for a row that makes levels fall. With E their unit vectors, A = E' H^-1 E and
 * b = E' H^-1 z, holding their weights w at 0 shifts the row's score by -b' A^-1 w, and leaves its
 * form at q - b' A^-1 b. The usual step follows from there. For squared loss it is exact. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/paging.h"
#include "platform/jobs.h"
#include "validate/factor.h"
#include "validate/state.h"

enum { BATCH = 64 };

int64_t sf_fall_step_room(const sf_falls *falls) {
    return falls->most * (falls->most + 2);
}

void sf_step_falling_row(sf_validator *validator, int64_t row, const sf_root *own,
                         const sf_root *levels, double largest_form, double *room) {
    const sf_kernels *kernels = validator->problem.loss.kernels;
    const sf_falls *falls = &validator->falls;
    const sf_range fallen = sf_falls_with(falls, row);
    const int64_t *listed = falls->levels + fallen.first;
    const int64_t count = fallen.count;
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
            validator->point.coefficients[sf_falling_column(validator, listed[j])];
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
    return BATCH * work->width + sf_fall_step_room(&work->validator->falls);
}

static steadfit_status root_levels(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    (void)run;
    const stepping *work = context;
    const sf_validator *validator = work->validator;
    const sf_range batch = sf_block_at((sf_range){0, validator->falls.falling}, job * BATCH, BATCH);
    int64_t columns[BATCH] = {0};
    for (int64_t k = 0; k < batch.count; k++) {
        columns[k] = sf_falling_column(validator, batch.first + k);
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
    const sf_range batch = sf_block_at((sf_range){0, validator->falls.count}, job * BATCH, BATCH);
    double *lines = work->spaces + worker * space_size(work);
    int64_t rows[BATCH] = {0};
    sf_root roots[BATCH];
    for (int64_t k = 0; k < batch.count; k++) {
        rows[k] = sf_unit_first_row(&validator->units, validator->falls.units[batch.first + k]);
    }
    sf_factor_row_roots(&validator->hessian, &work->packer, batch.count, rows, lines, roots);
    for (int64_t k = 0; k < batch.count; k++) {
        sf_step_falling_row(validator, rows[k], &roots[k], work->levels, INFINITY,
                            lines + BATCH * work->width);
        sf_listed_row_passed(work->packer.design->x, rows, k);
    }
    return STEADFIT_OK;
}

static double root_cost(const sf_problem *problem) {
    const double width = (double)sf_factor_root_width(problem);
    return 200 + width * (4 + width / 12);
}

double sf_step_falls_cost(const sf_problem *problem, const sf_falls *falls) {
    return (double)(falls->falling + falls->total) * root_cost(problem);
}

steadfit_status sf_step_falls(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_falls *falls = &validator->falls;
    if (falls->count == 0) {
        return STEADFIT_OK;
    }
    const sf_run alone = sf_run_alone(problem->design->run);
    const sf_arrow *arrow = validator->hessian.arrow;
    stepping work = {.validator = validator,
                     .packer = sf_packer_create(problem->design, &memory),
                     .width = arrow != NULL ? arrow->others : sf_problem_size(problem),
                     .levels = SF_NEW(&memory, sf_root, falls->falling)};
    work.level_lines = SF_NEW(&memory, double, (falls->falling * work.width));
    work.spaces = SF_NEW(&memory, double, (alone.threads * space_size(&work)));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(alone.error);
    }
    const double cost = BATCH * root_cost(problem);
    SF_TRY(sf_run_jobs(&alone, "holding out rows", (falls->falling + BATCH - 1) / BATCH, cost,
                       root_levels, &work));
    return sf_run_jobs(&alone, "holding out rows", (falls->count + BATCH - 1) / BATCH, cost,
                       step_batch, &work);
}
