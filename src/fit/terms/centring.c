/* Terms overlap: a pair can hold a curve, and a curve a constant. The penalty settles that for the
 * solver; for a reader it is settled here by the training rows, as in Lengerich et al. (2020). A
 * cell's share of them is the mean of its hat function, which the design has as its centre. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/terms/terms.h"
#include "linalg/cholesky.h"
#include "linalg/submatrix.h"
#include "model/model.h"

typedef struct centring {
    const sf_fit *fit;
    int64_t count;
    double *raw;
    double *intercepts;
    double *margins; /* a line for each knot of a pair's two axes, and one more */
    double *normal;
} centring;

static void add_line(const centring *work, double scale, const double *from, double *to) {
    work->fit->problem.loss.kernels->add(work->count, scale, from, to);
}

static double *lines_of(const centring *work, const sf_term *term) {
    return work->raw + sf_cells_of(work->fit->basis, term).first * work->count;
}

static const double *shares_of(const sf_fit *fit, const sf_term *term) {
    return fit->problem.design->centers + sf_cells_of(fit->basis, term).first;
}

static int32_t knot_of(const sf_term *term, int32_t axis, int32_t cell) {
    return term->axis_count == 1 ? cell
           : axis == 0           ? cell / term->axes[1].count
                                 : cell % term->axes[1].count;
}

/* A pair's knots are some of its curves', so a curve can hold its margin exactly. */
static void give_to_curve(const centring *work, const sf_term_axis *axis, const double *margin) {
    const sf_term *curve = sf_curve_of(&work->fit->basis->terms, axis->feature, axis->kind);
    double *line = lines_of(work, curve);
    for (int32_t k = 0; k < curve->axes[0].count; k++, line += work->count) {
        const double place = sf_axis_locate(axis, curve->axes[0].knots[k]);
        const int32_t knot = (int32_t)place;
        add_line(work, 1 - (place - knot), margin + knot * work->count, line);
        add_line(work, place - knot, margin + (knot + 1) * work->count, line);
    }
}

/* Levels without a weight of their own get that of the rest, or else the average. */
static void give_to_levels(const centring *work, const sf_term_axis *axis, const double *margin) {
    const bool has_rest = axis->knots[axis->count - 1] < 0;
    double *common = work->margins + 2 * work->count * SF_AXIS_KNOTS;
    memset(common, 0, (size_t)work->count * sizeof *common);
    for (int32_t k = 0; k < axis->count; k++) {
        add_line(work, has_rest ? axis->knots[k] < 0 : axis->density[k], margin + k * work->count,
                 common);
    }
    for (int32_t k = 0; k < axis->count - has_rest; k++) {
        double *line = work->raw + (int64_t)axis->knots[k] * work->count;
        add_line(work, 1, margin + k * work->count, line);
        add_line(work, -1, common, line);
    }
    add_line(work, 1, common, work->intercepts);
}

/* The margins are the weighted least-squares fit of a function of each axis. */
static steadfit_status purify(const centring *work, const sf_term *pair) {
    const int64_t count = work->count;
    const int64_t rows = pair->axes[0].count;
    const int64_t size = rows + pair->axes[1].count;
    const double *shares = shares_of(work->fit, pair);
    double *lines = lines_of(work, pair);
    memset(work->normal, 0, (size_t)(size * size) * sizeof(double));
    memset(work->margins, 0, (size_t)(size * count) * sizeof(double));
    for (int32_t cell = 0; cell < sf_term_size(pair); cell++) {
        const int64_t a = knot_of(pair, 0, cell);
        const int64_t b = rows + knot_of(pair, 1, cell);
        work->normal[b * size + a] = shares[cell];
        work->normal[a * (size + 1)] += shares[cell] + 1e-13;
        work->normal[b * (size + 1)] += shares[cell] + 1e-13;
        add_line(work, shares[cell], lines + cell * count, work->margins + a * count);
        add_line(work, shares[cell], lines + cell * count, work->margins + b * count);
    }
    bool positive = false;
    SF_TRY(sf_cholesky(sf_fit_run(work->fit), size, work->normal, &positive));
    if (!positive) {
        return SF_FAIL(sf_fit_error(work->fit), STEADFIT_FIT_FAILED, "a pair cannot be centred");
    }
    sf_cholesky_solve_many(size, work->normal, (int)count, work->margins, (int)count);
    for (int32_t a = 0; a < 2; a++) {
        const double *margin = work->margins + a * rows * count;
        for (int32_t cell = 0; cell < sf_term_size(pair); cell++) {
            add_line(work, -1, margin + knot_of(pair, a, cell) * count, lines + cell * count);
        }
        (pair->axes[a].kind == SF_AXIS_LEVELS ? give_to_levels
                                              : give_to_curve)(work, &pair->axes[a], margin);
    }
    return STEADFIT_OK;
}

static void centre_curve(const centring *work, const sf_term *curve) {
    const sf_term_axis *axis = &curve->axes[0];
    const size_t bytes = (size_t)work->count * sizeof(double);
    double *lines = lines_of(work, curve);
    double *slope = work->raw + axis->feature * work->count;
    double *mean = memset(work->margins, 0, bytes);
    for (int32_t k = 0; k < axis->count; k++) {
        if (axis->kind == SF_AXIS_VALUE) {
            add_line(work, sf_straight_part(axis, axis->knots[k]), slope, lines + k * work->count);
        }
        add_line(work, axis->density[k], lines + k * work->count, mean);
    }
    for (int32_t k = 0; k < axis->count; k++) {
        add_line(work, -1, mean, lines + k * work->count);
    }
    add_line(work, 1, mean, work->intercepts);
    if (axis->kind == SF_AXIS_VALUE) {
        memset(slope, 0, bytes);
    }
}

static void find_densities(const sf_fit *fit, sf_term *term) {
    const double *shares = shares_of(fit, term);
    for (int32_t a = 0; a < term->axis_count; a++) {
        memset(term->axes[a].density, 0, sizeof term->axes[a].density);
        for (int32_t cell = 0; cell < sf_term_size(term); cell++) {
            term->axes[a].density[knot_of(term, a, cell)] += shares[cell];
        }
    }
}

steadfit_status sf_centre_terms(const sf_fit *fit, int32_t count, double *raw) {
    SF_SCOPED_ARENA(memory);
    const int64_t side = 2 * SF_AXIS_KNOTS + 1;
    const centring work = {fit,
                           count,
                           raw,
                           raw + fit->problem.design->x->columns * count,
                           SF_NEW(&memory, double, (side * count)),
                           SF_NEW(&memory, double, (side * side))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    /* A pair comes after its curves. */
    for (int64_t t = fit->basis->terms.count - 1; t >= 0; t--) {
        sf_term *term = &fit->basis->terms.list[t];
        find_densities(fit, term);
        if (term->axis_count == 2) {
            SF_TRY(purify(&work, term));
        } else {
            centre_curve(&work, term);
        }
    }
    return STEADFIT_OK;
}

/* A row's entries in the design come term by term. */
static void measure_spreads(const sf_fit *fit, const double *raw, const sf_terms *terms) {
    const sf_matrix *x = fit->problem.design->x;
    const int32_t outputs = fit->problem.loss.outputs;
    for (int64_t i = 0; i < x->rows; i++) {
        const double share = sf_problem_share(&fit->problem, i);
        for (int32_t k = 0; k < outputs; k++) {
            int64_t end = fit->data->x.columns;
            int64_t entry = sf_entry_from(x, i, end);
            for (sf_term *term = terms->list; term < terms->list + terms->count; term++) {
                double value = 0;
                for (end += sf_term_size(term);
                     entry < sf_matrix_start(x, i + 1) && sf_matrix_index(x, entry) < end;
                     entry++) {
                    value +=
                        sf_matrix_value(x, entry) * raw[sf_matrix_index(x, entry) * outputs + k];
                }
                term->spread += share * value * value;
            }
        }
    }
    for (int64_t t = 0; t < terms->count; t++) {
        terms->list[t].spread = sqrt(terms->list[t].spread);
    }
}

static double *kept(const double *values, int64_t count, sf_arena *memory) {
    double *copy = values != NULL ? SF_NEW(memory, double, count) : NULL;
    return copy != NULL ? memcpy(copy, values, (size_t)count * sizeof *copy) : NULL;
}

steadfit_status sf_keep_terms(const sf_fit *fit, double *raw, steadfit_model *model) {
    const int32_t outputs = fit->problem.loss.outputs;
    const sf_terms *own = &fit->basis->terms;
    SF_TRY(sf_centre_terms(fit, outputs, raw));
    model->terms = (sf_terms){own->count, SF_NEW(&model->memory, sf_term, own->count)};
    for (int64_t t = 0; t < own->count && !model->memory.failed; t++) {
        const sf_range cells = sf_cells_of(fit->basis, &own->list[t]);
        sf_term *term = &model->terms.list[t];
        *term = own->list[t];
        term->values = kept(raw + cells.first * outputs, cells.count * outputs, &model->memory);
        term->errors = kept(term->errors, cells.count * outputs, &model->memory);
        if (term->axis_count == 1 && term->axes[0].kind == SF_AXIS_VALUE) {
            /* The design's centre and scale are of the straight part. */
            const int64_t j = term->axes[0].feature;
            const double low = term->axes[0].knots[0];
            const double high = term->axes[0].knots[cells.count - 1];
            model->centers[j] = model->centers[j] * (high - low) + sf_clamp(0, low, high);
            model->spreads[j] *= high - low;
        }
    }
    if (model->memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    measure_spreads(fit, raw, &model->terms);
    return STEADFIT_OK;
}
