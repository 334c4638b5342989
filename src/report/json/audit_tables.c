/* An audit's long results, as tables. "rows" has an entry for each data row of the source, in
 * order; a row that the fit left out has its number and line, and NaN elsewhere. */
#include <math.h>
#include <string.h>

#include "dataset/empty_columns.h"
#include "report/json/audit.h"

const char *sf_metric_key(sf_metric metric) {
    static const char *const KEYS[SF_METRIC_COUNT] = {"loss",  "error", "auc",
                                                      "brier", "r2",    "calibration_slope"};
    return KEYS[metric];
}

const char *sf_setting_key(const sf_fit *fit, sf_setting setting) {
    const sf_spec *spec = fit->spec;
    const char *const keys[SF_SETTING_COUNT] = {
        [SF_CHOSEN_LAMBDA] = "lambda",
        [SF_CHOSEN_L1] = fit->problem.penalty.l1 > 0 ? "l1" : NULL,
        [SF_CHOSEN_LOSS_SETTING] =
            spec->learns_loss_parameter ? spec->task.loss->setting->key : NULL};
    return keys[setting];
}

/* ---- Coefficients ---------------------------------------------------------------------- */

static void add_variation(const sf_bootstrap *resamples, sf_tables *tables, sf_table *table) {
    double *sds = sf_tables_add_column(tables, table, "sd", "");
    double *lows = sf_tables_add_column(tables, table, "low", "");
    double *highs = sf_tables_add_column(tables, table, "high", "");
    double *signs = sf_tables_add_column(tables, table, "sign_stability", "");
    double *selected = sf_tables_add_column(tables, table, "selected", "");
    for (int64_t at = 0; at < table->length && !tables->memory.failed; at++) {
        const sf_variation variation = sf_spread_at(&resamples->coefficients, at);
        sds[at] = variation.sd;
        lows[at] = variation.low;
        highs[at] = variation.high;
        signs[at] = variation.same_sign;
        selected[at] = variation.not_zero;
    }
}

static void add_errors(const sf_audit *audit, sf_tables *tables, sf_table *table) {
    const sf_standard_errors *found = &audit->standard_errors;
    double *errors = sf_tables_add_column(tables, table, "standard_error", "");
    double *lows = sf_tables_add_column(tables, table, "interval_low", "");
    double *highs = sf_tables_add_column(tables, table, "interval_high", "");
    double *tails = found->penalised ? NULL : sf_tables_add_column(tables, table, "p_value", "");
    const double quantile = sf_student_quantile(found->freedom + 1);
    for (int64_t at = 0; at < table->length && found->values != NULL && !tables->memory.failed;
         at++) {
        const double value = audit->coefficients.values[at];
        errors[at] = found->values[at];
        lows[at] = value - quantile * errors[at];
        highs[at] = value + quantile * errors[at];
        if (tails != NULL) {
            tails[at] = sf_student_tails(value / errors[at], found->freedom);
        }
    }
}

/* The terms' own coefficients go. Those that share their work with a term are blank, the intercept
 * too. */
static void leave_out_terms(const sf_audit *audit, sf_table *table) {
    const int32_t outputs = audit->fit->problem.loss.outputs;
    const int64_t features = audit->fit->data->x.columns;
    table->length = (features + 1) * outputs;
    for (const sf_table_column *column = table->columns; column != NULL; column = column->next) {
        const bool names =
            strcmp(column->name, "feature") == 0 || strcmp(column->name, "class") == 0;
        for (int64_t at = 0; at < table->length && !names; at++) {
            if (at / outputs == features || isnan(audit->coefficients.column_sds[at / outputs])) {
                column->values[at] = NAN;
            }
        }
    }
}

static void tabulate_coefficients(const sf_audit *audit, sf_tables *tables) {
    const sf_coefficients *found = &audit->coefficients;
    const int32_t outputs = audit->fit->problem.loss.outputs;
    const int64_t size = sf_problem_size(&audit->fit->problem);
    sf_table *table = sf_tables_add(tables, "coefficients", size);
    double *features = sf_tables_add_column(tables, table, "feature", "");
    double *classes = outputs > 1 ? sf_tables_add_column(tables, table, "class", "") : NULL;
    double *values = sf_tables_add_column(tables, table, "coefficient", "");
    double *effects = sf_tables_add_column(tables, table, "effect", "");
    for (int64_t at = 0; at < size && !tables->memory.failed; at++) {
        const int64_t column = at / outputs;
        features[at] = (double)sf_source_column(audit->fit->data, column);
        if (classes != NULL) {
            classes[at] = (double)(at % outputs);
        }
        values[at] = found->values[at];
        if (column < audit->fit->data->x.columns) {
            effects[at] = values[at] * found->column_sds[column];
        }
    }
    if (audit->bootstrap != NULL && !tables->memory.failed) {
        add_variation(audit->bootstrap, tables, table);
    }
    if (!tables->memory.failed) {
        add_errors(audit, tables, table);
    }
    if (audit->fit->basis != NULL && !tables->memory.failed) {
        leave_out_terms(audit, table);
    }
}

/* ---- Rows ------------------------------------------------------------------------------ */

typedef struct row_table {
    const sf_audit *audit;
    sf_tables *tables;
    sf_table *table;
} row_table;

static void add_strided(const row_table *rows, const char *name, const char *suffix,
                        const double *values, int64_t stride) {
    const steadfit_data *data = rows->audit->global->data;
    double *column = sf_tables_add_column(rows->tables, rows->table, name, suffix);
    for (int64_t row = 0; row < data->x.rows && column != NULL; row++) {
        column[sf_data_position(data, row)] = values[row * stride];
    }
}

static void add_column(const row_table *rows, const char *name, const double *values) {
    add_strided(rows, name, "", values, 1);
}

static void add_numbering(const row_table *rows) {
    const steadfit_data *data = rows->audit->global->data;
    sf_tables *tables = rows->tables;
    double *numbers = sf_tables_add_column(tables, rows->table, "row", "");
    const int64_t first = sf_data_row_number(data, 0) - sf_data_position(data, 0);
    for (int64_t at = 0; numbers != NULL && at < rows->table->length; at++) {
        numbers[at] = (double)(first + at);
    }
    double *lines =
        sf_data_line_at(data, 0) > 0 ? sf_tables_add_column(tables, rows->table, "line", "") : NULL;
    for (int64_t at = 0; lines != NULL && at < rows->table->length; at++) {
        lines[at] = (double)sf_data_line_at(data, at);
    }
}

/* A row of weight 0 may be of a class that the model lacks. */
static double target_of(const sf_fit *fit, int64_t row) {
    const steadfit_data *data = fit->data;
    const sf_classes *classes = &fit->spec->task.classes;
    if (classes->count == 0) {
        return data->targets[row];
    }
    const int32_t position = sf_row_class(fit, row);
    if (data->weights == NULL || data->weights[row] > 0) {
        return position;
    }
    const bool known =
        data->class_names != NULL
            ? strcmp(data->class_names[(int32_t)data->targets[row]], classes->names[position]) == 0
            : classes->values != NULL && classes->values[position] == data->targets[row];
    return known ? (double)position : NAN;
}

/* The names of one set of columns: the model's own, or the held-out ones. */
typedef struct column_names {
    const char *prediction;
    const char *score;
    const char *class_score;
    const char *probability;
} column_names;

/* With softmax, the single score is that of the row's own class. */
static void add_predictions(const row_table *rows, const sf_predictions *predicted,
                            column_names names, double *values) {
    const sf_fit *fit = rows->audit->global;
    const int64_t count = sf_problem_rows(&fit->problem);
    const int32_t outputs = fit->problem.loss.outputs;
    for (int64_t i = 0; i < count; i++) {
        values[i] = isnan(predicted->scores[i * outputs]) ? NAN : predicted->values[i];
    }
    add_column(rows, names.prediction, values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = predicted->scores[i * outputs + (outputs > 1 ? sf_row_class(fit, i) : 0)];
    }
    add_column(rows, names.score, values);
    for (int32_t k = 0; k < outputs && outputs > 1; k++) {
        add_strided(rows, names.class_score, fit->spec->task.classes.names[k],
                    predicted->scores + k, outputs);
    }
    if (predicted->probabilities != NULL) {
        for (int64_t i = 0; i < count; i++) {
            values[i] = isnan(predicted->scores[i * outputs])
                            ? NAN
                            : sf_prediction_at(predicted, i, rows->audit->predicted.values[i]);
        }
        add_column(rows, names.probability, values);
    }
}

static void add_bootstrap(const row_table *rows, const sf_bootstrap *resamples) {
    const sf_fit *fit = rows->audit->global;
    sf_tables *tables = rows->tables;
    double *lows = sf_tables_add_column(tables, rows->table, "bootstrap_low", "");
    double *highs = sf_tables_add_column(tables, rows->table, "bootstrap_high", "");
    double *changes = sf_tables_add_column(tables, rows->table, "bootstrap_change", "");
    double *flips = fit->spec->task.classes.count > 0
                        ? sf_tables_add_column(tables, rows->table, "bootstrap_flips", "")
                        : NULL;
    for (int64_t row = 0; row < fit->data->x.rows && !tables->memory.failed; row++) {
        const sf_variation variation = sf_spread_at(&resamples->predictions, row);
        const int64_t at = sf_data_position(fit->data, row);
        lows[at] = variation.low;
        highs[at] = variation.high;
        changes[at] = variation.absolute_change;
        if (flips != NULL) {
            flips[at] = resamples->flips[row] / (double)resamples->predictions.samples;
        }
    }
}

static void tabulate_rows(const sf_audit *audit, sf_tables *tables) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->global;
    const steadfit_data *data = fit->data;
    const row_table rows = {audit, tables,
                            sf_tables_add(tables, "rows", sf_data_source_rows(data))};
    double *values = SF_NEW(&memory, double, data->x.rows);
    tables->memory.failed |= memory.failed;
    if (tables->memory.failed) {
        return;
    }
    add_numbering(&rows);
    for (int64_t i = 0; i < data->x.rows; i++) {
        values[i] = target_of(fit, i);
    }
    add_column(&rows, "target", values);
    if (data->weights != NULL) {
        add_column(&rows, data->weights_are_counts ? "count" : "weight", data->weights);
    }
    add_predictions(&rows, &audit->predicted,
                    (column_names){"prediction", "score", "score_", "probability"}, values);
    add_predictions(&rows, &audit->unseen,
                    (column_names){"loo_prediction", "loo_score", "loo_score_", "loo_probability"},
                    values);
    for (int64_t i = 0; i < data->x.rows; i++) {
        values[i] = isnan(target_of(fit, i)) ? NAN : audit->held_out.losses[i];
    }
    add_column(&rows, "loo_loss", values);
    add_column(&rows, "leverage", audit->held_out.leverages);
    add_column(&rows, "influence", audit->held_out.influences);
    if (audit->bootstrap != NULL) {
        add_bootstrap(&rows, audit->bootstrap);
    }
    if (audit->focus != NULL) {
        add_column(&rows, "focus_effect", audit->focus->effects);
        add_column(&rows, "focus_sign", audit->focus->sign.dropped);
        add_column(&rows, "focus_significance", audit->focus->significance.dropped);
    }
}

/* ---- Resamples ------------------------------------------------------------------------- */

static void tabulate_resamples(const sf_fit *fit, const sf_bootstrap *resamples,
                               sf_tables *tables) {
    const sf_resample *each = resamples->each;
    sf_table *table = sf_tables_add(tables, "resamples", resamples->count);
    for (sf_setting setting = 0; setting < SF_SETTING_COUNT; setting++) {
        const char *key = sf_setting_key(fit, setting);
        double *column = key != NULL ? sf_tables_add_column(tables, table, key, "") : NULL;
        for (int64_t k = 0; k < resamples->count && column != NULL; k++) {
            column[k] = each[k].fitted ? each[k].settings[setting] : NAN;
        }
    }
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        if (!resamples->applies[metric]) {
            continue;
        }
        double *own = sf_tables_add_column(tables, table, sf_metric_key(metric), "_on_resample");
        double *all = sf_tables_add_column(tables, table, sf_metric_key(metric), "_on_data");
        for (int64_t k = 0; k < resamples->count && !tables->memory.failed; k++) {
            own[k] = each[k].fitted ? each[k].on_resample.of[metric] : NAN;
            all[k] = each[k].fitted ? each[k].on_data.of[metric] : NAN;
        }
    }
}

void sf_tabulate_audit(const sf_audit *audit, sf_tables *tables) {
    tabulate_coefficients(audit, tables);
    tabulate_rows(audit, tables);
    if (audit->bootstrap != NULL) {
        tabulate_resamples(audit->fit, audit->bootstrap, tables);
    }
}
