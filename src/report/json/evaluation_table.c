#include "report/json/evaluation_table.h"

static void add_column(sf_tables *tables, sf_table *table, const char *name, const char *suffix,
                       const double *values, int32_t stride) {
    double *column = sf_tables_add_column(tables, table, name, suffix);
    for (int64_t row = 0; column != NULL && row < table->length; row++) {
        column[row] = values[row * stride];
    }
}

/* With a score for each class, the single one is that of the row's own class. The probability is
 * that of the positive class or, with more than two, of the predicted one. */
void sf_tabulate_evaluation(const sf_task *task, const steadfit_data *data,
                            const sf_evaluation *result, sf_tables *tables) {
    const int32_t outputs = sf_task_outputs(task);
    sf_table *table = sf_tables_add(tables, "rows", data->x.rows);
    add_column(tables, table, "target", "", result->targets, 1);
    if (data->weights != NULL) {
        add_column(tables, table, data->weights_are_counts ? "count" : "weight", "", data->weights,
                   1);
    }
    add_column(tables, table, "prediction", "", result->predictions, 1);
    double *scores = sf_tables_add_column(tables, table, "score", "");
    for (int64_t row = 0; scores != NULL && row < data->x.rows; row++) {
        scores[row] =
            result->scores[row * outputs + (outputs > 1 ? (int64_t)result->targets[row] : 0)];
    }
    for (int32_t k = 0; k < outputs && outputs > 1; k++) {
        add_column(tables, table, "score_", task->classes.names[k], result->scores + k, outputs);
    }
    double *probabilities = result->probabilities != NULL
                                ? sf_tables_add_column(tables, table, "probability", "")
                                : NULL;
    for (int64_t row = 0; probabilities != NULL && row < data->x.rows; row++) {
        const int64_t named =
            outputs > 2 ? (int64_t)result->predictions[row] : task->classes.positive;
        probabilities[row] = result->probabilities[row * outputs + (outputs > 1 ? named : 0)];
    }
}
