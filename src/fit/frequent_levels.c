#include "fit/frequent_levels.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/text.h"
#include "model/model.h"

static json_t *note_on_levels(const sf_schema *read, const sf_schema *kept, int64_t least_rows) {
    sf_column_list list = {0};
    for (int64_t j = 0; j < read->column_count; j++) {
        const int32_t lost = read->columns[j].level_count - kept->columns[j].level_count;
        if (lost > 0) {
            char remark[16];
            (void)snprintf(remark, sizeof remark, " (%d)", lost);
            sf_list_column_name(&list, read->columns[j].name, remark);
        }
    }
    return json_sprintf("levels of fewer than %lld rows get no name or weight in the model "
                        "(--min-level-rows 1 keeps them): %s",
                        (long long)least_rows, list.text);
}

/* The reader's notes, in which the one on categories counts the levels that stay. */
static json_t *recounted_notes(const steadfit_data *data, const sf_schema *kept) {
    const sf_column_list staying = sf_list_categories(kept);
    json_auto_t *as_read = json_sprintf(SF_CATEGORIES_NOTE, sf_list_categories(data->schema).text);
    json_t *notes = as_read != NULL ? json_array() : NULL;
    for (size_t k = 0; k < json_array_size(data->notes); k++) {
        const json_t *note = json_array_get(data->notes, k);
        if (!json_equal(note, as_read)) {
            sf_json_append(&notes, json_deep_copy(note));
        } else if (staying.used > 0) {
            sf_json_append(&notes, json_sprintf(SF_CATEGORIES_NOTE, staying.text));
        }
    }
    return notes;
}

static steadfit_status leave_out_rare(const sf_run *run, const steadfit_data *data,
                                      int64_t least_rows, sf_frequent_levels *kept) {
    kept->data = data;
    SF_TRY(sf_schema_without_rare_levels(run, data, least_rows, &kept->schema));
    if (kept->schema == NULL) {
        return STEADFIT_OK;
    }
    if (sf_schema_features(kept->schema) == 0) {
        return SF_FAIL(run->error, STEADFIT_BAD_DATA,
                       "%s has no feature left, since every level has fewer than %lld rows; lower "
                       "--min-level-rows",
                       data->name, (long long)least_rows);
    }
    steadfit_data *noted = SF_NEW(&kept->memory, steadfit_data, 1);
    kept->notes = recounted_notes(data, kept->schema);
    sf_json_append(&kept->notes, note_on_levels(data->schema, kept->schema, least_rows));
    if (noted == NULL || kept->notes == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    *noted = *data;
    noted->notes = kept->notes;
    return sf_data_with_levels_of(run, noted, kept->schema, &kept->memory, &kept->data);
}

steadfit_status sf_keep_frequent_levels(const steadfit_data *data, steadfit_options *options,
                                        sf_frequent_levels *kept, steadfit_error *error) {
    const sf_run run = sf_options_run(options, error);
    const steadfit_model *start = options->gradient.start;
    const int64_t least_rows = options->objective.min_level_rows;

    SF_TRY(start != NULL
               ? sf_data_with_levels_of(&run, data, start->schema, &kept->memory, &kept->data)
               : leave_out_rare(&run, data, least_rows, kept));
    const steadfit_data **validation = &options->gradient.validation;
    return *validation == NULL ? STEADFIT_OK
                               : sf_data_with_levels_of(&run, *validation, kept->data->schema,
                                                        &kept->memory, validation);
}

void sf_frequent_levels_release(sf_frequent_levels *kept) {
    sf_arena_release(&kept->memory);
    sf_schema_free(kept->schema);
    json_decref(kept->notes);
}

steadfit_status sf_forget_examples(const steadfit_data *data, json_t **summary,
                                   steadfit_error *error) {
    const json_t *told = json_object_get(*summary, "notes");
    json_t *notes = json_array();
    for (size_t k = 0; k < json_array_size(told); k++) {
        json_t *note = json_array_get(told, k);
        json_t *redacted = json_object_get(data->redactions, json_string_value(note));
        sf_json_append(&notes, json_incref(json_is_string(redacted) ? redacted : note));
    }
    sf_json_set(summary, "notes", notes);
    return *summary != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
