#include "report/json/several.h"

#include "base/tree.h"

static bool holds(const json_t *list, const json_t *item) {
    for (size_t k = 0; k < json_array_size(list); k++) {
        if (json_equal(json_array_get(list, k), item)) {
            return true;
        }
    }
    return false;
}

static bool all_hold(const json_t *reports, const char *key, const json_t *item) {
    bool all = true;
    for (size_t k = 0; k < json_array_size(reports) && all; k++) {
        all = holds(json_object_get(json_array_get(reports, k), key), item);
    }
    return all;
}

/* A note, or a caution. */
static json_t *with_name(const json_t *item, const char *name) {
    if (json_is_string(item)) {
        return json_sprintf("%s: %s", name, text_of(item));
    }
    json_t *named = json_deep_copy(item);
    sf_json_set(&named, "text", json_sprintf("%s: %s", name, text_at(item, "text")));
    return named;
}

/* What all targets say stands once, and the rest under their names. */
static json_t *gathered(const json_t *reports, const char *key) {
    json_t *all = json_array();
    for (size_t k = 0; k < json_array_size(reports); k++) {
        const json_t *report = json_array_get(reports, k);
        const json_t *items = json_object_get(report, key);
        for (size_t i = 0; i < json_array_size(items); i++) {
            json_t *item = json_array_get(items, i);
            if (k > 0 ? holds(all, item) : all_hold(reports, key, item)) {
                if (k == 0) {
                    sf_json_append(&all, json_incref(item));
                }
            } else {
                sf_json_append(&all, with_name(item, text_at(report, "target")));
            }
        }
    }
    return all;
}

json_t *sf_several_json(json_t *reports) {
    return reports == NULL
               ? NULL
               : json_pack("{so so so}", "targets", reports, "notes", gathered(reports, "notes"),
                           "cautions", gathered(reports, "cautions"));
}

json_t *sf_several_trainings_json(const steadfit_model *model) {
    json_t *reports = json_array();
    for (int32_t k = 0; k < model->target_count; k++) {
        sf_json_append(&reports, json_deep_copy(model->targets[k]->training));
    }
    return sf_several_json(reports);
}

json_t *sf_several_models_json(const steadfit_model *model) {
    json_t *models = json_array();
    for (int32_t k = 0; k < model->target_count; k++) {
        json_t *own = sf_model_json(model->targets[k]);
        sf_json_set(&own, "target", json_string(steadfit_model_target_name(model, k)));
        sf_json_append(&models, own);
    }
    return json_pack("{so so}", "targets", models, "training", sf_several_trainings_json(model));
}
