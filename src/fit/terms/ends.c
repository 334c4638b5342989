/* The knots stay where they are when rows are held out, so a curve's straight part runs on to rows
 * that lie beyond all the others. A refit would be flat there, as the model is for new rows. */
#include <math.h>

#include "base/error.h"
#include "fit/terms/terms.h"
#include "resample/folds.h"

/* Rows that leave together: a unit, or in time a period, which is predicted from earlier ones. */
typedef struct parts {
    const sf_units *units;
    const int32_t *folds; /* of the units; NULL without times */
    int64_t count;
    sf_limits *own;  /* the range of each part's values, */
    sf_limits *rest; /* and that of the rows that predict it */
    double *values;
} parts;

static const sf_limits EMPTY = {INFINITY, -INFINITY};

static sf_limits join(sf_limits a, sf_limits b) {
    return (sf_limits){sf_min(a.low, b.low), sf_max(a.high, b.high)};
}

static int64_t part_of(const parts *work, int64_t unit) {
    return work->folds != NULL ? work->folds[unit] + 1 : unit;
}

static void find_ranges(const parts *work) {
    const sf_units *units = work->units;
    for (int64_t part = 0; part < work->count; part++) {
        work->own[part] = EMPTY;
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        sf_limits *own = &work->own[part_of(work, unit)];
        for (int64_t at = units->starts[unit]; at < units->starts[unit + 1]; at++) {
            const double value = work->values[units->rows[at]];
            *own = join(*own, (sf_limits){value, value});
        }
    }
    sf_limits passed = EMPTY;
    for (int64_t part = 0; part < work->count; part++) {
        work->rest[part] = passed;
        passed = join(passed, work->own[part]);
    }
    passed = EMPTY;
    for (int64_t part = work->count - 1; part >= 0 && work->folds == NULL; part--) {
        work->rest[part] = join(work->rest[part], passed);
        passed = join(passed, work->own[part]);
    }
}

static void flatten(const sf_fit *fit, const parts *work, int64_t feature, double *shifts) {
    const sf_units *units = work->units;
    const int32_t outputs = fit->problem.loss.outputs;
    const double *slopes = fit->solution.coefficients + feature * outputs;
    const double scale = sf_design_scale(fit->problem.design, feature);
    for (int64_t unit = 0; unit < units->count; unit++) {
        const sf_limits rest = work->rest[part_of(work, unit)];
        for (int64_t at = units->starts[unit]; at < units->starts[unit + 1]; at++) {
            const int64_t row = units->rows[at];
            const double value = work->values[row];
            const bool copy_stays =
                units->kind == SF_COPY_UNITS && work->folds == NULL && fit->draw.weights[row] > 1;
            const double step = rest.low > rest.high || copy_stays
                                    ? 0
                                    : sf_clamp(value, rest.low, rest.high) - value;
            for (int32_t k = 0; k < outputs && step != 0; k++) {
                shifts[row * outputs + k] += step * scale * slopes[k];
            }
        }
    }
}

steadfit_status sf_flatten_ends(const sf_fit *fit, const sf_units *units) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &fit->data->x;
    const sf_terms *terms = &fit->basis->terms;
    const bool is_timed = units->sampling.times != NULL;
    parts work = {.units = units, .count = is_timed ? SF_FORWARD_FOLDS + 1 : units->count};
    work.folds =
        is_timed ? sf_deal_folds(&fit->problem, units, SF_FORWARD_FOLDS, &memory).of_unit : NULL;
    work.own = SF_NEW(&memory, sf_limits, work.count);
    work.rest = SF_NEW(&memory, sf_limits, work.count);
    work.values = SF_NEW(&memory, double, x->rows);
    double *shifts = SF_NEW(fit->memory, double, (x->rows * fit->problem.loss.outputs));
    if (memory.failed || fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (const sf_term *term = terms->list; term < terms->list + terms->count; term++) {
        const sf_term_axis *axis = term->axes;
        if (term->axis_count == 1 && axis->kind == SF_AXIS_VALUE) {
            SF_FOR_EACH_ROW (row, x, sf_all_rows(x)) {
                work.values[row] = sf_straight_part(axis, sf_axis_read(axis, x, row));
            }
            find_ranges(&work);
            flatten(fit, &work, axis->feature, shifts);
        }
    }
    fit->basis->end_shifts = shifts;
    return STEADFIT_OK;
}
