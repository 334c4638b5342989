#include "fit/forward.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/row_sample.h"

/* ---- --time ---------------------------------------------------------------------------- */

static steadfit_status refuse(const char *name, const char *reason, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--time: the column '%s' %s",
                   sf_excerpt_of_string(name).text, reason);
}

static steadfit_status find_table_column(const char *name, const sf_schema *schema,
                                         sf_time_spec *time, steadfit_error *error) {
    char numbered[64];
    (void)snprintf(numbered, sizeof numbered, "column %s", name);
    const sf_column *found = NULL;
    for (int64_t j = 0, first = 0; j < schema->column_count; j++) {
        const sf_column *column = &schema->columns[j];
        const bool is_like = strcasecmp(column->name, name) == 0 ||
                             (schema->headless_width > 0 && strcmp(column->name, numbered) == 0);
        if (strcmp(column->name, name) == 0 || (is_like && found == NULL)) {
            found = column;
            *time = (sf_time_spec){.column = column->name, .feature = first};
        }
        first += sf_column_features(column);
    }
    if (found == NULL) {
        return refuse(name, "must be one that the model uses, so not ignored or in another role",
                      error);
    }
    if (!sf_column_is_numeric(found)) {
        return refuse(name, "must hold numbers, or dates such as 2024-01-31, that differ", error);
    }
    return found->marks_missing ? refuse(name, "has missing cells; every row needs a time", error)
                                : STEADFIT_OK;
}

/* By its index in a LIBSVM file, or its position in an array. */
static steadfit_status find_feature(const char *name, const steadfit_data *data, sf_time_spec *time,
                                    steadfit_error *error) {
    const int64_t first = data->schema != NULL ? data->schema->first_index : 0;
    char *end = NULL;
    const int64_t index = strtoll(name, &end, 10);
    if (end == name || *end != '\0' || index < first || index - first >= data->x.columns) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--time: %s has no column '%s'; its columns are numbered from %lld to %lld",
                       data->name, sf_excerpt_of_string(name).text, (long long)first,
                       (long long)(first + data->x.columns - 1));
    }
    *time = (sf_time_spec){.column = name, .feature = index - first};
    return STEADFIT_OK;
}

steadfit_status sf_read_times(const char *name, const steadfit_data *data, sf_arena *memory,
                              sf_time_spec *time, steadfit_error *error) {
    SF_TRY(data->origin == SF_FROM_TABLE ? find_table_column(name, data->schema, time, error)
                                         : find_feature(name, data, time, error));
    double *values = SF_NEW(memory, double, data->x.rows);
    if (values == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_read_column(&data->x, time->feature, values);
    time->values = values;
    double ends[] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < data->x.rows; i++) {
        ends[0] = sf_max(ends[0], -values[i]);
        ends[1] = sf_max(ends[1], values[i]);
    }
    sf_rows_max_array(&data->x, 2, ends);
    return -ends[0] < ends[1] ? STEADFIT_OK : refuse(name, "is the same in every row", error);
}

/* ---- Intervals ------------------------------------------------------------------------- */

/* On the scale of logarithms, since a period's mean is positive and skewed. */
static void widen(const sf_problem *problem, const sf_folds *folds, const double *values,
                  double most, sf_estimate *estimate) {
    const sf_units *units = folds->units;
    double sums[2][SF_FORWARD_FOLDS] = {{0}};
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int32_t fold = folds->of_unit[unit];
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1] && fold >= 0; k++) {
            const int64_t row = units->rows[k];
            sums[0][fold] += sf_problem_share(problem, row);
            sums[1][fold] += sf_problem_share(problem, row) * values[row];
        }
    }
    sf_rows_sum_array(problem->design->x, 2LL * SF_FORWARD_FOLDS, (double *)sums);
    double total = 0;
    double squares = 0;
    for (int32_t fold = 0; fold < folds->count; fold++) {
        total += sums[0][fold];
        squares += pow(sums[1][fold] - sums[0][fold] * estimate->value, 2);
    }
    if (folds->count > 1 && estimate->value > 0 && isfinite(squares)) {
        const double error = sqrt(squares * folds->count / (folds->count - 1)) / total;
        const double factor = exp(sf_student_quantile(folds->count) * error / estimate->value);
        estimate->low = sf_min(estimate->low, estimate->value / factor);
        estimate->high = sf_max(estimate->high, sf_min(estimate->value * factor, most));
    }
}

steadfit_status sf_allow_for_periods(const sf_fit *fit, const double *losses, const double *wrong,
                                     sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const sf_sampling sampling = sf_fit_sampling(fit);
    const sf_units units = sf_units_create(problem, &sampling, &memory);
    const sf_folds folds =
        memory.failed ? (sf_folds){0} : sf_deal_folds(problem, &units, SF_FORWARD_FOLDS, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    widen(problem, &folds, losses, INFINITY, &figures->loss);
    if (wrong != NULL) {
        widen(problem, &folds, wrong, 1, &figures->error);
    }
    return STEADFIT_OK;
}

/* ---- The figure for later rows --------------------------------------------------------- */

/* At the fit's own penalty. */
static steadfit_status measure_forwards(const sf_fit *fit, sf_held_out_figures *figures) {
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_REFIT);
    sf_validator *validator = NULL;
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    steadfit_status status = sf_validator_measure(validator, &fit->solution);
    if (status == STEADFIT_OK) {
        status = sf_held_out_sum_up(fit, sf_validator_result(validator), figures);
    }
    sf_validator_free(validator);
    return status;
}

steadfit_status sf_measure_by_time(sf_fit *fit) {
    if (fit->spec->time.values == NULL || fit->held_out != NULL) {
        return STEADFIT_OK;
    }
    sf_held_out_figures *figures = SF_NEW(fit->memory, sf_held_out_figures, 1);
    sf_fit aside;
    SF_TRY(sf_fit_aside(fit, &aside));
    SF_TRY(figures != NULL ? measure_forwards(&aside, figures)
                           : SF_OUT_OF_MEMORY(sf_fit_error(fit)));
    fit->held_out = figures;
    return STEADFIT_OK;
}

/* As if --time had named the drift's order, or with NULL a random one. A group's later rows are
 * predicted from its earlier ones. The loss is NaN if the early rows alone have no optimum. */
static steadfit_status measure_along(const sf_fit *fit, const sf_drift *drift,
                                     sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    sf_fit timed = *fit;
    SF_TRY(sf_thin_fit(&timed, SF_AMPLE_ROWS * (double)sf_problem_size(&fit->problem), &memory));
    const sf_matrix *x = &timed.data->x;
    double *times = SF_NEW(&memory, double, x->rows);
    if (times == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < x->rows; i++) {
        const int64_t row = sf_first_row(x) + i;
        times[i] = drift != NULL ? (double)row : sf_random_unit(1, (uint64_t)row);
    }
    const int64_t feature = drift != NULL ? drift->feature : -1;
    if (feature >= 0) {
        sf_read_column(x, feature, times);
    }
    sf_spec spec = *fit->spec;
    spec.time = (sf_time_spec){drift != NULL ? drift->column : NULL, feature, times};
    steadfit_data ungrouped = *timed.data;
    ungrouped.groups = NULL;
    ungrouped.group_count = 0;
    timed.spec = &spec;
    timed.data = &ungrouped;
    const steadfit_status status = measure_forwards(&timed, figures);
    if (status == STEADFIT_FIT_FAILED) {
        *figures = (sf_held_out_figures){.loss.value = NAN};
        return STEADFIT_OK;
    }
    return status;
}

/* Drift can be beyond doubt and still cost next to nothing. The loss must rise by a tenth, and by
 * half of the way to its interval's end, or else double; and not only in the rounding of a perfect
 * fit. */
static bool is_material(const sf_held_out_figures *known, double later_loss) {
    const sf_estimate loss = known->loss;
    const double noise = fmin((loss.high - loss.value) / 2, loss.value);
    return later_loss - loss.value > fmax(0.1 * loss.value, noise) + 1e-9 * known->constant_loss;
}

steadfit_status sf_assess_later_rows(const sf_fit *fit, bool trusts_file, sf_later_rows *later) {
    const sf_time_spec *time = &fit->spec->time;
    *later = (sf_later_rows){.is_measured = time->values != NULL};
    SF_TRY(sf_find_drift(fit, trusts_file && fit->data->groups == NULL, &later->drift));
    if (time->values != NULL) {
        later->stricter = (sf_stricter_figures){time->column, *fit->held_out};
        return STEADFIT_OK;
    }
    if (!later->drift.found) {
        return STEADFIT_OK;
    }
    sf_fit aside;
    SF_TRY(sf_fit_aside(fit, &aside));
    later->stricter.column = later->drift.column;
    SF_TRY(measure_along(&aside, &later->drift, &later->stricter.figures));
    const double loss = later->stricter.figures.loss.value;
    later->is_measured = !isnan(loss);
    sf_held_out_figures known;
    SF_TRY(sf_headline_figures(&aside, &known));
    later->headline_loss = known.loss.value;
    later->matters = !later->is_measured || is_material(&known, loss);
    /* Fewer rows raise the loss in any order, above all under a strong penalty or with few steps.
     */
    if (later->matters && loss < 2 * known.loss.value) {
        sf_held_out_figures shuffled;
        SF_TRY(measure_along(&aside, NULL, &shuffled));
        const double of_fewer = shuffled.loss.value - known.loss.value - known.standard_error;
        later->matters = is_material(&known, loss - fmax(of_fewer, 0));
    }
    return STEADFIT_OK;
}
