/* A table from a caller's memory. */
#include "api/table.h"

#include "api/several.h"
#include "base/error.h"
#include "model/model.h"
#include "platform/clock.h"
#include "table/fields.h"
#include "table/finish.h"
#include "table/marks.h"
#include "table/roles.h"

static steadfit_status build(sf_frame *frame, const steadfit_field *fields, int32_t count) {
    steadfit_error *error = frame->run->error;
    sf_cell *names = SF_NEW(&frame->memory, sf_cell, count);
    frame->data->origin = SF_FROM_TABLE;
    frame->data->schema = sf_schema_create(SF_FROM_TABLE);
    if (names == NULL || frame->data->schema == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t j = 0; j < count; j++) {
        if (!sf_is_text(fields[j].name) || fields[j].format == NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "fields[%d] needs a name in UTF-8, and a format", j);
        }
        names[j] = sf_cell_trim(sf_cell_of(fields[j].name));
    }
    SF_TRY(sf_frame_declare_missing(frame));
    SF_TRY(sf_frame_name_columns(frame, names, count));
    sf_frame_choose_mark(frame, 0, 0);
    SF_TRY(sf_read_fields(frame, fields));
    return sf_frame_finish(frame);
}

steadfit_status sf_data_from_fields(const steadfit_table *table, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error) {
    const int64_t rows = table->rows;
    const int32_t column_count = table->field_count;
    *data = NULL;
    if (rows < 0 || column_count < 1 || column_count > SF_MAX_TABLE_COLUMNS ||
        rows > INT64_MAX / 64 / column_count) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "no table has %lld rows and %d columns",
                       (long long)rows, column_count);
    }
    if (rows == 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "the table has no rows");
    }
    if (model != NULL && (model->schema == NULL || model->schema->origin != SF_FROM_TABLE)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the model was not trained on a table, so it has no column names to match");
    }
    const double start = sf_seconds();
    options = sf_options_or_defaults(options);
    const sf_run run = sf_options_run(options, error);
    sf_frame frame = {.run = &run,
                      .options = options,
                      .model = model,
                      .data = sf_data_create("the table"),
                      .rows = rows,
                      .more_columns_follow = table->sparse != NULL};
    const steadfit_status status =
        frame.data == NULL ? SF_OUT_OF_MEMORY(error) : build(&frame, table->fields, column_count);
    sf_frame_release(&frame);
    if (status != STEADFIT_OK) {
        steadfit_data_free(frame.data);
        return status;
    }
    frame.data->read_seconds = sf_seconds() - start;
    *data = frame.data;
    return STEADFIT_OK;
}

static steadfit_status read_for_one(void *context, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    bool *has_target, steadfit_error *error) {
    const steadfit_table *table = context;
    const char *target = sf_options_or_defaults(options)->reading.target;
    for (int32_t j = 0; j < table->field_count && target != NULL; j++) {
        *has_target |= table->fields[j].name != NULL && strcmp(table->fields[j].name, target) == 0;
    }
    return (table->sparse != NULL ? sf_data_with_sparse : sf_data_from_fields)(table, options,
                                                                               model, data, error);
}

steadfit_status steadfit_data_from_table(const steadfit_table *table,
                                         const steadfit_options *options,
                                         const steadfit_model *model, steadfit_data **data,
                                         steadfit_error *error) {
    if (table == NULL || data == NULL || (table->fields == NULL && table->field_count > 0)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`table`, its `fields` or `data` is NULL");
    }
    steadfit_table own = *table;
    return sf_read_each_target((sf_table_source){&own, read_for_one}, options, model, data, error);
}
