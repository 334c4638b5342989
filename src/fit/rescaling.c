#include "fit/rescaling.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/validation.h"

enum { MOST_REFITS = 4 };

static const double MOST_ROWS = 500;
static const double MOST_CELLS = 2.5e5;
static const double MATERIAL_SHARE = 0.5;

/* Among so many normal cells, the largest square hardly ever exceeds 2 log(cells) by this. */
static const double BEYOND_NORMAL = 6;

typedef struct rescaling {
    const sf_fit *fit;
    sf_units units;
    sf_packer packer;
    double *cells; /* of one row of the view */
} rescaling;

/* The share of the column's variance that leaves with the row in `cells`. 0 if the scale is not
 * learned, or if nothing would be left of the column, whose weight is then 0 at any scale. */
static double leaving_share(const rescaling *work, int64_t row, int64_t column) {
    const double *fixed = work->fit->problem.design->fixed_spreads;
    const double leaving = work->units.leaving[row];
    const double share = work->cells[column] * work->cells[column] * leaving / (1 - leaving);
    return (fixed == NULL || fixed[column] == 0) && share < 1 - 1e-9 ? share : 0;
}

/* The largest part of the row's score that comes from an extreme cell, or -1 if it has none. */
static double stake_of(const rescaling *work, int64_t row, double extreme_square) {
    const sf_problem *problem = &work->fit->problem;
    const int32_t outputs = problem->loss.outputs;
    double stake = -1;
    sf_pack_row(&work->packer, row, 1, false, work->cells);
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const double cell = work->cells[j];
        if (cell * cell > extreme_square && leaving_share(work, row, j) > MATERIAL_SHARE) {
            for (int32_t k = 0; k < outputs; k++) {
                stake = fmax(stake, fabs(cell * work->fit->solution.coefficients[j * outputs + k]));
            }
        }
    }
    return stake;
}

/* `row` is -1 on the processes that lack it. */
static steadfit_status refit_without(const rescaling *work, int64_t row, sf_held_out *result) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = work->fit;
    const sf_units *units = &work->units;
    const sf_matrix *x = fit->problem.design->x;
    const int32_t outputs = fit->problem.loss.outputs;
    double *scales = SF_NEW(&memory, double, x->columns);
    double *weights = SF_NEW(&memory, double, x->rows);
    double *slopes = SF_NEW(&memory, double, outputs);
    sf_solution solution = {.coefficients = SF_NEW(&memory, double, sf_problem_size(&fit->problem)),
                            .scores = SF_NEW(&memory, double, (x->rows * outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    int64_t listed = 0;
    if (row >= 0) {
        sf_pack_row(&work->packer, row, 1, false, work->cells);
        for (int64_t j = 0; j < x->columns; j++) {
            const double share = leaving_share(work, row, j);
            const double variance = share > 0 ? (1 - share) / (1 - units->leaving[row]) : 1;
            scales[j] = sf_design_scale(fit->problem.design, j) / sqrt(variance);
        }
        for (int64_t k = 0; units->rows[k] != row; k++) {
            listed += k + 1 == units->starts[listed + 1];
        }
        listed += units->place.first;
    }
    sf_rows_sum_array(x, x->columns, scales);
    listed = sf_rows_count(x, listed);
    sf_weigh_without(&fit->problem, units, listed, weights);

    sf_design design = *fit->problem.design;
    design.scales = scales;
    sf_problem problem = fit->problem;
    problem.design = &design;
    const sf_refit refit = {.run = sf_fit_run(fit),
                            .problem = &problem,
                            .weights = weights,
                            .levels = &units->sampling.levels};
    const sf_stopping stopping = sf_stopping_for(&problem, sf_default_tolerance(&problem.loss));
    const steadfit_status status = sf_refit_solve(&refit, &stopping, &solution);
    if (status != STEADFIT_OK) { /* unpenalised columns may separate the other rows */
        return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
    }

    double rise = 0;
    if (row >= 0) {
        double *scores = result->scores + row * outputs;
        memcpy(scores, solution.scores + row * outputs, (size_t)outputs * sizeof *scores);
        rise = -result->losses[row];
        sf_problem_losses(&problem, (sf_range){row, 1}, scores, &result->losses[row], slopes, NULL);
        rise = (rise + result->losses[row]) * sf_problem_share(&problem, row);
    }
    rise = sf_rows_sum(x, rise);
    result->loss_low += rise;
    result->loss_high += rise;
    result->rescaled++;
    return STEADFIT_OK;
}

/* Bounds are held in the view's units, which other scales would move. With --time, a refit without
 * one row would have seen the later ones. */
static bool scales_matter(const sf_fit *fit) {
    const sf_spec *spec = fit->spec;
    const sf_penalty *penalty = &fit->problem.penalty;
    return spec->standardises && fit->basis == NULL && spec->intercept && spec->resumed == NULL &&
           !spec->bounds.certifies && sf_fit_is_exact(fit) && penalty->bounds == NULL &&
           spec->time.values == NULL && (penalty->lambda > 0 || penalty->l1 > 0);
}

steadfit_status sf_rescale_held_out(const sf_fit *fit, sf_held_out *result) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = fit->problem.design;
    const double rows = (double)sf_global_rows(design->x);
    const double cells = rows * (double)design->x->columns;
    if (!scales_matter(fit) || rows > MOST_ROWS || cells > MOST_CELLS) {
        return STEADFIT_OK;
    }
    const sf_sampling sampling = sf_fit_sampling(fit);
    const rescaling work = {.fit = fit,
                            .units = sf_units_create(&fit->problem, &sampling, &memory),
                            .packer = sf_packer_create(design, &memory),
                            .cells = SF_NEW(&memory, double, sf_design_width(design))};
    double *stakes = SF_NEW(&memory, double, design->x->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < design->x->rows; i++) {
        const bool leaves = work.units.leaving[i] > 0 && !isnan(result->losses[i]);
        stakes[i] = leaves ? stake_of(&work, i, 2 * log(cells) + BEYOND_NORMAL) : -1;
    }
    for (int done = 0; done < MOST_REFITS; done++) {
        int64_t row = -1;
        double highest = -1;
        for (int64_t i = 0; i < design->x->rows; i++) {
            row = stakes[i] > highest ? i : row;
            highest = fmax(highest, stakes[i]);
        }
        if (sf_rows_max(design->x, highest) < 0) {
            break;
        }
        row = sf_rows_hold_max(design->x, highest) ? row : -1;
        SF_TRY(refit_without(&work, row, result));
        if (row >= 0) {
            stakes[row] = -1;
        }
    }
    return STEADFIT_OK;
}
