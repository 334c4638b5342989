#include "model/describe.h"

#include "base/error.h"
#include "base/report.h"
#include "dataset/schema.h"

void sf_describe_classes(json_t **report, const sf_classes *classes) {
    if (classes->count == 0) {
        return;
    }
    json_t *names = json_array();
    for (int32_t k = 0; k < classes->count; k++) {
        sf_json_append(&names, json_string(classes->names[k]));
    }
    sf_json_set(report, "classes", names);
    if (classes->count == 2) {
        sf_json_set(report, "positive", json_string(classes->names[classes->positive]));
    }
}

static void describe_coefficients(json_t **report, const steadfit_model *model) {
    const int32_t outputs = sf_task_outputs(&model->task);
    sf_json_set(report, "features", sf_schema_feature_names(model->schema, model->columns));
    if (outputs == 1) {
        sf_json_set(report, "weights", sf_json_numbers(model->weights, model->columns));
        sf_json_set(report, "intercept", sf_json_number(model->intercepts[0]));
        return;
    }
    json_t *weights = json_array();
    for (int32_t k = 0; k < outputs; k++) {
        sf_json_append(&weights,
                       sf_json_numbers(model->weights + k * model->columns, model->columns));
    }
    sf_json_set(report, "weights", weights);
    sf_json_set(report, "intercept", sf_json_numbers(model->intercepts, outputs));
}

/* A table's columns, which its features were made from. */
static void describe_inputs(json_t **report, const sf_schema *schema) {
    if (schema == NULL || schema->origin != SF_FROM_TABLE) {
        return;
    }
    json_t *names = json_array();
    json_t *encodings = json_array();
    for (int64_t j = 0; j < schema->column_count; j++) {
        const sf_column *column = &schema->columns[j];
        sf_json_append(&names, json_string(column->name));
        json_t *encoding = json_pack("{ss sI}", "kind", sf_column_kind_name(column->kind),
                                     "features", (json_int_t)sf_column_features(column));
        if (schema->is_reordered) {
            sf_json_set(&encoding, "position", json_integer(column->position));
        }
        sf_json_append(&encodings, encoding);
    }
    sf_json_set(report, "inputs", names);
    sf_json_set(report, "encodings", encodings);
}

steadfit_status steadfit_model_describe(const steadfit_model *model, steadfit_report **report,
                                        steadfit_error *error) {
    if (model == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "model must not be NULL");
    }
    json_t *root = json_pack("{s:s}", "loss", model->task.loss->name);
    sf_describe_classes(&root, &model->task.classes);
    if (model->task.classes.count == 2 && model->task.loss->probabilities != NULL) {
        sf_json_set(&root, "threshold", sf_json_number(model->threshold));
    }
    describe_inputs(&root, model->schema);
    describe_coefficients(&root, model);
    if (model->row_limit.norm > 0) {
        sf_json_set(&root, "row_limit", json_real(model->row_limit.norm));
    }
    sf_json_set(&root, "settings", json_deep_copy(model->settings));
    sf_json_set(&root, "training", json_deep_copy(model->training));
    return sf_report_create(root, report, error);
}
