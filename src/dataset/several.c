#include "dataset/several.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

steadfit_data sf_data_of_target(const steadfit_data *data, int32_t position) {
    if (sf_data_target_count(data) == 0) {
        return *data;
    }
    const sf_target *target = sf_data_target(data, position);
    steadfit_data view = target->reading != NULL ? *target->reading : *data;
    view.several = (sf_buffer){0};
    if (target->values != NULL) {
        view.targets = target->values;
        view.class_names = target->class_names;
        view.class_name_count = target->class_name_count;
    }
    return view;
}

static bool has_same_bytes(const sf_buffer *a, const sf_buffer *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->start, b->start, a->size) == 0);
}

/* Unless the targets are missing in different rows, all readings have the same matrix. */
static void share_matrix(const steadfit_data *first, steadfit_data *reading) {
    sf_storage *own = &reading->storage;
    const bool same = reading->x.rows == first->x.rows && reading->x.columns == first->x.columns &&
                      reading->x.value_type == first->x.value_type &&
                      reading->x.values == own->values.start &&
                      first->x.values == first->storage.values.start &&
                      has_same_bytes(&own->values, &first->storage.values) &&
                      has_same_bytes(&own->indices, &first->storage.indices) &&
                      has_same_bytes(&own->offsets, &first->storage.offsets);
    if (same) {
        reading->x.values = first->x.values;
        reading->x.indices = first->x.indices;
        reading->x.offsets = first->x.offsets;
        sf_buffer_release(&own->values);
        sf_buffer_release(&own->indices);
        sf_buffer_release(&own->offsets);
    }
}

steadfit_status sf_data_add_reading(steadfit_data *data, const char *name, steadfit_data *reading,
                                    steadfit_error *error) {
    const sf_target target = {.name = sf_arena_copy_text(&data->memory, name), .reading = reading};
    if (target.name == NULL || !sf_buffer_append(&data->several, &target, sizeof target)) {
        steadfit_data_free(reading);
        return SF_OUT_OF_MEMORY(error);
    }
    if (reading != NULL) {
        share_matrix(data, reading);
        data->read_seconds += reading->read_seconds;
    }
    return STEADFIT_OK;
}

steadfit_status sf_require_one_reading(const steadfit_data *data, steadfit_error *error) {
    return sf_data_target_count(data) == 0 || sf_data_target(data, 0)->values != NULL
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                         "%s was read for several targets, so only its own columns can describe "
                         "its rows",
                         data->name);
}

steadfit_status steadfit_data_add_target(steadfit_data *data, const char *name,
                                         steadfit_error *error) {
    if (data == NULL || name == NULL || !sf_is_utf8(name, strlen(name))) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "a target needs `data`, and a name in UTF-8");
    }
    SF_TRY(sf_require_one_reading(data, error));
    if (data->targets == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "set the target '%s' before adding it",
                       sf_excerpt_of_string(name).text);
    }
    for (int32_t k = 0; k < sf_data_target_count(data); k++) {
        if (strcmp(sf_data_target(data, k)->name, name) == 0) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "several targets are named '%s'",
                           sf_excerpt_of_string(name).text);
        }
    }
    double *values = SF_NEW(&data->memory, double, data->x.rows);
    const sf_target target = {.name = sf_arena_copy_text(&data->memory, name),
                              .values = values,
                              .class_names = data->class_names,
                              .class_name_count = data->class_name_count};
    if (data->memory.failed || !sf_buffer_append(&data->several, &target, sizeof target)) {
        return SF_OUT_OF_MEMORY(error);
    }
    memcpy(values, data->targets, (size_t)data->x.rows * sizeof *values);
    data->targets = NULL;
    data->class_names = NULL;
    data->class_name_count = 0;
    return STEADFIT_OK;
}

void sf_data_release_targets(steadfit_data *data) {
    for (int32_t k = 0; k < sf_data_target_count(data); k++) {
        steadfit_data_free(sf_data_target(data, k)->reading);
    }
    sf_buffer_release(&data->several);
}
