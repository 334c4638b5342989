#include "model/model.h"

#include <stdlib.h>

#include "dataset/schema.h"
#include "options/options.h"

steadfit_model *sf_model_create(void) {
    return calloc(1, sizeof(steadfit_model));
}

/* NOLINTNEXTLINE(misc-no-recursion): a target's model has no targets */
void steadfit_model_free(steadfit_model *model) {
    if (model == NULL) {
        return;
    }
    for (int32_t k = 0; k < model->target_count; k++) {
        steadfit_model_free(model->targets[k]);
    }
    sf_schema_free(model->schema);
    json_decref(model->settings);
    json_decref(model->training);
    sf_arena_release(&model->memory);
    free(model);
}

sf_scoring sf_model_scoring(const steadfit_model *model, sf_arena *memory) {
    if (model->unseen == NULL) {
        return (sf_scoring){model->weights, model->intercepts};
    }
    const int32_t outputs = sf_task_outputs(&model->task);
    double *weights = SF_NEW(memory, double, (outputs * model->columns));
    double *intercepts = SF_NEW(memory, double, outputs);
    for (int32_t k = 0; k < outputs && !memory->failed; k++) {
        intercepts[k] = model->intercepts[k];
        for (int64_t c = 0, j = k * model->columns; c < model->schema->column_count; c++) {
            const double unseen = model->unseen[c * outputs + k];
            intercepts[k] += unseen;
            for (int64_t end = j + sf_column_features(&model->schema->columns[c]); j < end; j++) {
                weights[j] = model->weights[j] - unseen;
            }
        }
    }
    return (sf_scoring){weights, intercepts};
}

sf_scoring sf_model_scoring_by_entry(const steadfit_model *model, sf_matrix *x, sf_arena *memory) {
    const int32_t outputs = sf_task_outputs(&model->task);
    const int64_t shifted = model->unseen != NULL ? model->schema->column_count : 0;
    const int64_t entries = sf_matrix_start(x, x->rows);
    double *weights = SF_NEW(memory, double, (outputs * entries));
    double *intercepts = SF_NEW(memory, double, outputs);
    int64_t *indices = SF_NEW(memory, int64_t, entries);
    for (int32_t k = 0; k < outputs && !memory->failed; k++) {
        intercepts[k] = model->intercepts[k];
        for (int64_t c = 0; c < shifted; c++) {
            intercepts[k] += model->unseen[c * outputs + k];
        }
        for (int64_t row = 0; row < x->rows; row++) {
            int64_t c = -1; /* the entry's column, which ends before `end` */
            for (int64_t e = sf_matrix_start(x, row), end = 0; e < sf_matrix_start(x, row + 1);
                 e++) {
                const int64_t j = sf_matrix_index(x, e);
                while (shifted > 0 && end <= j) {
                    end += sf_column_features(&model->schema->columns[++c]);
                }
                weights[k * entries + e] = model->weights[k * model->columns + j] -
                                           (shifted > 0 ? model->unseen[c * outputs + k] : 0);
                indices[e] = e;
            }
        }
    }
    x->columns = entries;
    x->indices = indices;
    x->wide_indices = true;
    return (sf_scoring){weights, intercepts};
}

int64_t sf_model_min_level_rows(const steadfit_model *model) {
    const json_t *given = json_object_get(model->settings, "min-level-rows");
    return json_is_integer(given) ? json_integer_value(given)
                                  : sf_options_or_defaults(NULL)->objective.min_level_rows;
}

int64_t steadfit_model_columns(const steadfit_model *model) {
    return model->columns;
}

int64_t steadfit_model_input_count(const steadfit_model *model) {
    model = model->target_count > 0 ? model->targets[0] : model;
    return sf_model_has_table(model) ? model->schema->column_count : model->columns;
}

int32_t steadfit_model_outputs(const steadfit_model *model) {
    return model->target_count > 0 ? model->target_count : sf_task_outputs(&model->task);
}

int32_t steadfit_model_class_count(const steadfit_model *model) {
    return model->task.classes.count;
}

const char *steadfit_model_class_name(const steadfit_model *model, int32_t index) {
    const sf_classes *classes = &model->task.classes;
    return index >= 0 && index < classes->count ? classes->names[index] : NULL;
}

bool steadfit_model_has_probabilities(const steadfit_model *model) {
    bool any = model->target_count == 0 && model->task.loss->link->probabilities != NULL;
    for (int32_t k = 0; k < model->target_count; k++) {
        any |= model->targets[k]->task.loss->link->probabilities != NULL;
    }
    return any;
}

const double *steadfit_model_weights(const steadfit_model *model) {
    return model->weights;
}

const double *steadfit_model_intercepts(const steadfit_model *model) {
    return model->intercepts;
}
