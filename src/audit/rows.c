#include "audit/rows.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

static void add_strided(const sf_audit *audit, const char *name, const char *suffix,
                        const double *values, int64_t stride) {
    const steadfit_data *data = audit->fit->data;
    double *column = sf_tables_add_column(&audit->findings->tables, audit->rows, name, suffix);
    for (int64_t row = 0; row < data->x.rows && column != NULL; row++) {
        column[sf_data_position(data, row)] = values[row * stride];
    }
}

static void add_column(const sf_audit *audit, const char *name, const double *values) {
    add_strided(audit, name, "", values, 1);
}

static void add_numbering(const sf_audit *audit) {
    const steadfit_data *data = audit->fit->data;
    sf_tables *tables = &audit->findings->tables;
    double *numbers = sf_tables_add_column(tables, audit->rows, "row", "");
    const int64_t first = sf_data_row_number(data, 0) - sf_data_position(data, 0);
    for (int64_t at = 0; numbers != NULL && at < audit->rows->length; at++) {
        numbers[at] = (double)(first + at);
    }
    double *lines =
        sf_data_line_at(data, 0) > 0 ? sf_tables_add_column(tables, audit->rows, "line", "") : NULL;
    for (int64_t at = 0; lines != NULL && at < audit->rows->length; at++) {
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
static void add_verdicts(const sf_audit *audit, const sf_verdicts *verdicts, column_names names,
                         double *values) {
    const sf_fit *fit = audit->fit;
    const int64_t rows = sf_problem_rows(&fit->problem);
    const int32_t outputs = fit->problem.loss.outputs;
    for (int64_t i = 0; i < rows; i++) {
        values[i] = isnan(verdicts->scores[i * outputs]) ? NAN : verdicts->predictions[i];
    }
    add_column(audit, names.prediction, values);
    for (int64_t i = 0; i < rows; i++) {
        values[i] = verdicts->scores[i * outputs + (outputs > 1 ? sf_row_class(fit, i) : 0)];
    }
    add_column(audit, names.score, values);
    for (int32_t k = 0; k < outputs && outputs > 1; k++) {
        add_strided(audit, names.class_score, fit->spec->task.classes.names[k],
                    verdicts->scores + k, outputs);
    }
    if (verdicts->probabilities != NULL) {
        for (int64_t i = 0; i < rows; i++) {
            values[i] = isnan(verdicts->scores[i * outputs])
                            ? NAN
                            : sf_verdict_at(verdicts, i, audit->verdicts.predictions[i]);
        }
        add_column(audit, names.probability, values);
    }
}

steadfit_status sf_tabulate_rows(sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    const steadfit_data *data = fit->data;
    sf_tables *tables = &audit->findings->tables;
    audit->rows = sf_tables_add(tables, "rows", sf_data_source_rows(data));
    double *values = SF_NEW(&memory, double, data->x.rows);
    if (audit->rows == NULL || values == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    add_numbering(audit);
    for (int64_t i = 0; i < data->x.rows; i++) {
        values[i] = target_of(fit, i);
    }
    add_column(audit, "target", values);
    if (data->weights != NULL) {
        add_column(audit, data->weights_are_counts ? "count" : "weight", data->weights);
    }
    add_verdicts(audit, &audit->verdicts,
                 (column_names){"prediction", "score", "score_", "probability"}, values);
    return tables->memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

steadfit_status sf_tabulate_held_out(const sf_audit *audit, const sf_held_out *held_out,
                                     const sf_verdicts *unseen) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    double *values = SF_NEW(&memory, double, fit->data->x.rows);
    if (values == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    add_verdicts(audit, unseen,
                 (column_names){"loo_prediction", "loo_score", "loo_score_", "loo_probability"},
                 values);
    for (int64_t i = 0; i < fit->data->x.rows; i++) {
        values[i] = isnan(target_of(fit, i)) ? NAN : held_out->losses[i];
    }
    add_column(audit, "loo_loss", values);
    add_column(audit, "leverage", held_out->leverages);
    add_column(audit, "influence", held_out->influences);
    return audit->findings->tables.memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                                                 : STEADFIT_OK;
}
