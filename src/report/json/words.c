/* The words of a model's texts that have the largest weights. */
#include "base/ranking.h"
#include "base/report.h"
#include "model/model.h"
#include "report/json/json.h"

enum { MOST_WORDS = 8 };

/* Those of one sign. With several scores, a word speaks for the class that it favours most. */
static void list_words(const steadfit_model *model, const sf_column *column, int64_t first,
                       double sign, json_t **list) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = sf_task_outputs(&model->task);
    double *sizes = SF_NEW(&memory, double, column->level_count);
    int32_t *classes = SF_NEW(&memory, int32_t, column->level_count);
    if (memory.failed) {
        sf_json_append(list, NULL);
        return;
    }
    for (int32_t k = 0; k < outputs; k++) {
        for (int32_t j = 0; j < column->level_count; j++) {
            const double size = sign * model->weights[k * model->columns + first + j];
            classes[j] = size > sizes[j] ? k : classes[j];
            sizes[j] = size > sizes[j] ? size : sizes[j];
        }
    }
    sf_ranked largest[MOST_WORDS];
    const int count = sf_largest(column->level_count, sizes, 0, MOST_WORDS, largest);
    for (int k = 0; k < count; k++) {
        const int64_t j = largest[k].position;
        sf_json_append(list, json_pack("{ss ss so ss*}", "column", column->name, "word",
                                       column->levels[j], "weight",
                                       sf_json_number(sign * largest[k].value), "class",
                                       outputs > 1 ? model->task.classes.names[classes[j]] : NULL));
    }
}

void sf_describe_words(const steadfit_model *model, json_t **report) {
    if (!sf_schema_has_text(model->schema)) {
        return;
    }
    json_t *list = json_array();
    for (int64_t c = 0, first = 0; c < model->schema->column_count;
         first += sf_column_features(&model->schema->columns[c++])) {
        const sf_column *column = &model->schema->columns[c];
        if (column->kind == SF_COLUMN_TEXT) {
            list_words(model, column, first, 1, &list);
        }
        if (column->kind == SF_COLUMN_TEXT && sf_task_outputs(&model->task) == 1) {
            list_words(model, column, first, -1, &list);
        }
    }
    sf_json_set(report, "strongest_words", list);
}
