#include "model/model.h"

#include <stdlib.h>

#include "dataset/schema.h"
#include "options/options.h"

steadfit_model *sf_model_create(void) {
    return calloc(1, sizeof(steadfit_model));
}

void steadfit_model_free(steadfit_model *model) {
    if (model == NULL) {
        return;
    }
    sf_schema_free(model->schema);
    json_decref(model->settings);
    json_decref(model->training);
    sf_arena_release(&model->memory);
    free(model);
}

int64_t sf_model_min_level_rows(const steadfit_model *model) {
    const json_t *given = json_object_get(model->settings, "min-level-rows");
    return json_is_integer(given) ? json_integer_value(given)
                                  : sf_options_or_defaults(NULL)->objective.min_level_rows;
}

int64_t steadfit_model_columns(const steadfit_model *model) {
    return model->columns;
}

int32_t steadfit_model_outputs(const steadfit_model *model) {
    return sf_task_outputs(&model->task);
}

int32_t steadfit_model_class_count(const steadfit_model *model) {
    return model->task.classes.count;
}

const char *steadfit_model_class_name(const steadfit_model *model, int32_t index) {
    const sf_classes *classes = &model->task.classes;
    return index >= 0 && index < classes->count ? classes->names[index] : NULL;
}

bool steadfit_model_has_probabilities(const steadfit_model *model) {
    return model->task.loss->link->probabilities != NULL;
}

const double *steadfit_model_weights(const steadfit_model *model) {
    return model->weights;
}

const double *steadfit_model_intercepts(const steadfit_model *model) {
    return model->intercepts;
}
