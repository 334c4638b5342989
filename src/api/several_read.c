/* A table is read once for each target, with the others left out. Rows that lack one target then
 * still serve the rest, and each gets the encoding that it would get alone. */
#include <string.h>

#include "api/several.h"
#include "base/error.h"
#include "dataset/schema.h"
#include "scan/csv.h"

bool sf_may_read_several(const steadfit_options *options, const steadfit_model *model) {
    const char *target = sf_options_or_defaults(options)->reading.target;
    return model != NULL ? model->target_count > 0 : target != NULL && strchr(target, ',') != NULL;
}

typedef struct reader {
    sf_table_source source;
    steadfit_options options; /* for the target in hand; it borrows the caller's texts */
    sf_arena *memory;
    const char **names; /* that the option lists */
    int32_t count;
    steadfit_error *error;
} reader;

static steadfit_status list_names(reader *work) {
    sf_list list;
    SF_TRY(sf_list_read("target", work->options.reading.target, work->memory, &list, work->error));
    work->names = SF_NEW(work->memory, const char *, list.count);
    for (int64_t k = 0; k < list.count && !work->memory->failed; k++) {
        char *name = SF_NEW(work->memory, char, (int64_t)list.items[k].length + 1);
        if (name != NULL && list.items[k].length > 0) {
            work->names[work->count++] = memcpy(name, list.items[k].text, list.items[k].length);
        }
    }
    return work->memory->failed ? SF_OUT_OF_MEMORY(work->error) : STEADFIT_OK;
}

static steadfit_status read_one(const reader *work, const steadfit_model *model,
                                steadfit_data **data) {
    return work->source.read(work->source.context, &work->options, model, data, &(bool){false},
                             work->error);
}

/* ---- For training ---------------------------------------------------------------------- */

/* All names but one, as a list in quotes. False when memory runs out. */
static bool list_others(const reader *work, int32_t own, sf_buffer *list) {
    bool fits = true;
    for (int32_t k = 0; k < work->count; k++) {
        if (k == own) {
            continue;
        }
        fits &= sf_buffer_append(list, "\"", 1);
        for (const char *at = work->names[k]; *at != '\0'; at++) {
            fits &= *at == '"' ? sf_buffer_append(list, "\"\"", 2) : sf_buffer_append(list, at, 1);
        }
        fits &= sf_buffer_append(list, "\",", 2);
    }
    return fits && sf_buffer_append(list, "", 1);
}

static steadfit_status read_to_train(reader *work, int32_t position, steadfit_data **data) {
    SF_SCOPED_BUFFER(others);
    if (!list_others(work, position, &others)) {
        return SF_OUT_OF_MEMORY(work->error);
    }
    work->options.reading.target = work->names[position];
    work->options.reading.other_targets = others.start;
    const steadfit_status status = read_one(work, NULL, data);
    work->options.reading.other_targets = NULL;
    return status;
}

static steadfit_status read_listed(reader *work, steadfit_data **data) {
    if (work->count > 1 && work->options.reading.no_header) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "--no-header does not go with several targets, which new rows could not be "
                       "told to lack; give the file a header");
    }
    SF_TRY(read_to_train(work, 0, data));
    for (int32_t k = 0; k < work->count && work->count > 1; k++) {
        steadfit_data *reading = NULL;
        SF_TRY(k > 0 ? read_to_train(work, k, &reading) : STEADFIT_OK);
        const char *name = (k > 0 ? reading : *data)->schema->target;
        SF_TRY(sf_data_add_reading(*data, name, reading, work->error));
    }
    return STEADFIT_OK;
}

/* The whole text is one name if there is such a column, whatever it holds. */
static steadfit_status read_for_training(reader *work, steadfit_data **data) {
    bool is_one_name = false;
    const steadfit_status status = work->source.read(work->source.context, &work->options, NULL,
                                                     data, &is_one_name, work->error);
    if (is_one_name || (status != STEADFIT_BAD_ARGUMENT && status != STEADFIT_BAD_DATA)) {
        return status;
    }
    SF_TRY(list_names(work));
    return work->count > 0 ? read_listed(work, data) : status;
}

/* ---- For a model ----------------------------------------------------------------------- */

static json_t *encoding_of(const steadfit_model *model) {
    json_t *json = model->schema != NULL ? sf_schema_to_json(model->schema) : json_null();
    (void)json_object_del(json, "target");
    (void)json_object_del(json, "verbatim_target");
    return json;
}

/* Rows without targets are the same for all models that encode them alike. */
static bool first_reading_serves(const steadfit_data *first, const json_t *first_encoding,
                                 const steadfit_model *model) {
    if (first->targets != NULL && first->origin == SF_FROM_TABLE) {
        return false;
    }
    json_auto_t *encoding = encoding_of(model);
    return encoding != NULL && json_equal(encoding, first_encoding);
}

static steadfit_status read_to_predict(reader *work, const steadfit_model *model, int32_t position,
                                       steadfit_data **data) {
    work->options.reading.target = work->count > 0 ? work->names[position] : NULL;
    return read_one(work, model->targets[position], data);
}

static steadfit_status read_for_model(reader *work, const steadfit_model *model,
                                      steadfit_data **data) {
    SF_TRY(list_names(work));
    if (work->count > 0 && work->count != model->target_count) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "--target must list a column for each of the model's %d targets",
                       model->target_count);
    }
    SF_TRY(read_to_predict(work, model, 0, data));
    json_auto_t *first_encoding = encoding_of(model->targets[0]);
    int32_t served = 1;
    while (served < model->target_count &&
           first_reading_serves(*data, first_encoding, model->targets[served])) {
        served++;
    }
    for (int32_t k = 0; k < model->target_count && served < model->target_count; k++) {
        steadfit_data *reading = NULL;
        SF_TRY(k >= served ? read_to_predict(work, model, k, &reading) : STEADFIT_OK);
        SF_TRY(
            sf_data_add_reading(*data, steadfit_model_target_name(model, k), reading, work->error));
    }
    return STEADFIT_OK;
}

steadfit_status sf_read_each_target(sf_table_source source, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    if (!sf_may_read_several(options, model)) {
        return source.read(source.context, options, model, data, &(bool){false}, error);
    }
    reader work = {.source = source,
                   .options = *sf_options_or_defaults(options),
                   .memory = &memory,
                   .error = error};
    *data = NULL;
    const steadfit_status status =
        model != NULL ? read_for_model(&work, model, data) : read_for_training(&work, data);
    if (status != STEADFIT_OK) {
        steadfit_data_free(*data);
        *data = NULL;
    }
    return status;
}
