#include "io/cache/cache.h"

#include "base/error.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "model/model.h"
#include "options/table.h"

json_t *sf_model_outline(const steadfit_model *model) {
    const sf_classes *classes = &model->task.classes;
    return json_pack("{s:I, s:b, s:o}", "columns", (json_int_t)model->columns, "text_classes",
                     classes->count > 0 && classes->values == NULL, "schema",
                     model->schema == NULL ? json_null() : sf_schema_to_json(model->schema));
}

const char *sf_constants_kept_by(const steadfit_options *options) {
    if (sf_certifies(options)) {
        return "certify";
    }
    return options->objective.no_intercept ? "no-intercept" : "";
}

static json_t *reading_settings(const steadfit_options *options) {
    json_t *settings = json_object();
    for (const sf_option *option = sf_reading_group.options; option->name != NULL; option++) {
        if (sf_options_given(options, option->name)) {
            sf_json_set(&settings, option->name,
                        json_copy(json_object_get(options->given, option->name)));
        }
    }
    return settings;
}

json_t *sf_cache_describe(const steadfit_data *data, const steadfit_options *options,
                          const steadfit_model *model) {
    json_t *classes = json_array();
    for (int32_t k = 0; k < data->class_name_count; k++) {
        sf_json_append(&classes, json_string(data->class_names[k]));
    }
    json_t *description = json_pack(
        "{s:I, s:I, s:I, s:I, s:i, s:b, s:o, s:o, s:o, s:o, s:s}", "rows", (json_int_t)data->x.rows,
        "columns", (json_int_t)data->x.columns, "rows_left_out", (json_int_t)data->rows_left_out,
        "rows_without_target", (json_int_t)data->rows_without_target, "groups", data->group_count,
        "weights_are_counts", data->weights_are_counts, "classes", classes, "notes",
        data->notes != NULL ? json_incref(data->notes) : json_array(), "schema",
        sf_schema_to_json(data->schema), "settings", reading_settings(options), "constants_kept_by",
        sf_constants_kept_by(options));
    if (data->redactions != NULL) {
        sf_json_set(&description, "redactions", json_incref(data->redactions));
    }
    if (data->why_no_targets != NULL) {
        /* It names the source, whose path need not be UTF-8. */
        json_t *reason = json_string(data->why_no_targets);
        sf_json_set(&description, "why_no_targets",
                    reason != NULL ? reason : json_string("the cache's source had no targets"));
    }
    if (model != NULL) {
        sf_json_set(&description, "like", sf_model_outline(model));
    }
    return description;
}

/* ---- Back ------------------------------------------------------------------------------ */

static bool are_strings(const json_t *list) {
    size_t count = 0;
    while (json_is_string(json_array_get(list, count))) {
        count++;
    }
    return json_is_array(list) && count == json_array_size(list);
}

static bool are_reading_settings(const json_t *settings) {
    size_t count = 0;
    for (const sf_option *option = sf_reading_group.options; option->name != NULL; option++) {
        const json_t *value = json_object_get(settings, option->name);
        count += json_is_string(value) || json_is_boolean(value) || json_is_integer(value);
    }
    return json_is_object(settings) && count == json_object_size(settings);
}

static bool is_count(json_int_t number, json_int_t most) {
    return number >= 0 && number <= most;
}

static void take_classes(const json_t *classes, steadfit_data *data) {
    const int32_t count = (int32_t)json_array_size(classes);
    const char **names = count == 0 ? NULL : SF_NEW(&data->memory, const char *, count);
    for (int32_t k = 0; names != NULL && k < count; k++) {
        names[k] = sf_arena_copy_text(&data->memory, json_string_value(json_array_get(classes, k)));
    }
    data->class_names = names;
    data->class_name_count = count;
}

steadfit_status sf_cache_take_description(json_t *description, steadfit_data *data) {
    static const json_int_t MOST_ROWS = (json_int_t)1 << 48;
    json_int_t rows = 0;
    json_int_t columns = 0;
    json_int_t left_out = 0;
    json_int_t without_target = 0;
    json_int_t groups = 0;
    int are_counts = 0;
    json_t *classes = NULL;
    json_t *notes = NULL;
    json_t *schema = NULL;
    json_t *settings = NULL;
    const char *kept_by = NULL;
    const char *why = NULL;
    if (json_unpack(description, "{s:I, s:I, s:I, s:I, s:I, s:b, s:o, s:o, s:o, s:o, s:s, s?s}",
                    "rows", &rows, "columns", &columns, "rows_left_out", &left_out,
                    "rows_without_target", &without_target, "groups", &groups, "weights_are_counts",
                    &are_counts, "classes", &classes, "notes", &notes, "schema", &schema,
                    "settings", &settings, "constants_kept_by", &kept_by, "why_no_targets",
                    &why) != 0 ||
        rows == 0 || !is_count(rows, MOST_ROWS) || !is_count(columns, SF_MAX_FILE_COLUMNS) ||
        !is_count(left_out, MOST_ROWS) || !is_count(without_target, rows + left_out) ||
        !is_count(groups, rows < INT32_MAX ? rows : INT32_MAX) || !are_strings(classes) ||
        json_array_size(classes) > SF_MAX_CLASSES || !are_strings(notes) ||
        !are_reading_settings(settings)) {
        return STEADFIT_BAD_DATA;
    }
    SF_TRY(sf_schema_from_json(schema, columns, &data->schema, NULL));
    data->origin = data->schema->origin;
    data->x = (sf_matrix){.rows = rows, .columns = columns};
    data->rows_left_out = left_out;
    data->rows_without_target = without_target;
    data->group_count = (int32_t)groups;
    data->weights_are_counts = are_counts != 0;
    data->notes = json_incref(notes);
    data->redactions = json_incref(json_object_get(description, "redactions"));
    data->settings = json_incref(settings);
    data->why_no_targets = why == NULL ? NULL : sf_arena_copy_text(&data->memory, why);
    take_classes(classes, data);
    return data->memory.failed ? STEADFIT_NO_MEMORY : STEADFIT_OK;
}
