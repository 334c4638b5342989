/* A table whose last columns are sparse, and never become cells. */
#include "api/table.h"
#include "base/error.h"
#include "base/names.h"
#include "dataset/schema.h"
#include "linalg/moments.h"
#include "model/model.h"
#include "options/options.h"

/* The model's last columns must be these numbers. `rest` is its schema without them. */
static steadfit_status split_schema(const sf_schema *schema, int64_t count,
                                    const char *const *names, sf_schema *rest,
                                    steadfit_error *error) {
    bool matches = schema != NULL && schema->column_count >= count;
    for (int64_t j = 0; matches && j < count; j++) {
        const sf_column *column = &schema->columns[schema->column_count - count + j];
        matches = column->kind == SF_COLUMN_NUMBER && !column->marks_missing &&
                  strcmp(column->name, names[j]) == 0;
    }
    if (!matches) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the sparse columns must be the model's last, in its order, and numbers "
                       "that had no missing cell");
    }
    *rest = *schema;
    rest->column_count -= count;
    return STEADFIT_OK;
}

static steadfit_status start_empty_table(int64_t rows, steadfit_data **data,
                                         steadfit_error *error) {
    *data = sf_data_create("the table");
    if (*data == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    (*data)->origin = SF_FROM_TABLE;
    (*data)->x.rows = rows;
    (*data)->schema = sf_schema_create(SF_FROM_TABLE);
    return (*data)->schema != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

/* Copies a row's numbers that are not 0, and returns the new count of entries. */
static int64_t copy_row(const sf_matrix *x, int64_t row, int64_t first_feature, double *values,
                        int32_t *indices, int64_t entries) {
    const int64_t start = sf_matrix_start(x, row);
    for (int64_t k = start; k < sf_matrix_start(x, row + 1); k++) {
        const int64_t column = sf_matrix_is_sparse(x) ? sf_matrix_index(x, k) : k - start;
        values[entries] = sf_matrix_value(x, k);
        indices[entries] = (int32_t)(first_feature + column);
        entries += values[entries] != 0;
    }
    return entries;
}

static steadfit_status join_rows(const sf_run *run, const sf_matrix *more, steadfit_data *data) {
    const sf_matrix own = data->x;
    const int64_t features = own.columns + more->columns;
    if (features > SF_MAX_FILE_COLUMNS) {
        return SF_FAIL(run->error, STEADFIT_BAD_DATA, "%s gives more features than the limit of %d",
                       data->name, SF_MAX_FILE_COLUMNS);
    }
    const int64_t room = sf_matrix_entries(&own) + sf_matrix_entries(more);
    double *values = SF_NEW(&data->memory, double, room);
    int32_t *indices = SF_NEW(&data->memory, int32_t, room);
    int64_t *offsets = SF_NEW(&data->memory, int64_t, own.rows + 1);
    double *spreads = SF_NEW(&data->memory, double, features);
    if (data->memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t row = 0; row < own.rows; row++) {
        const int64_t middle = copy_row(&own, row, 0, values, indices, offsets[row]);
        offsets[row + 1] =
            copy_row(more, sf_data_position(data, row), own.columns, values, indices, middle);
    }
    sf_buffer_release(&data->storage.values);
    sf_buffer_release(&data->storage.indices);
    sf_buffer_release(&data->storage.offsets);
    if (data->fixed_spreads != NULL) {
        data->fixed_spreads =
            memcpy(spreads, data->fixed_spreads, (size_t)own.columns * sizeof *spreads);
    }
    const sf_matrix x = {.rows = own.rows,
                         .columns = features,
                         .values = values,
                         .offsets = offsets,
                         .indices = indices,
                         .wide_offsets = true};
    return sf_data_adopt(run, x, data);
}

/* `fills` has a number for each new column. */
static steadfit_status extend_schema(int64_t count, const char *const *names, const double *fills,
                                     steadfit_data *data, steadfit_error *error) {
    SF_SCOPED_NAMES(seen);
    sf_schema *schema = data->schema;
    const int64_t known = schema->column_count;
    sf_column *columns = SF_NEW(&schema->memory, sf_column, known + count);
    for (int64_t j = 0; j < known + count && columns != NULL; j++) {
        columns[j] = j < known ? schema->columns[j]
                               : (sf_column){.name = sf_schema_keep(schema, names[j - known]),
                                             .kind = SF_COLUMN_NUMBER,
                                             .fill = fills[j - known]};
        const char *name = columns[j].name;
        const int32_t number = name == NULL ? -1 : sf_names_add(&seen, name, strlen(name));
        if (number < 0) {
            return SF_OUT_OF_MEMORY(error);
        }
        if (number < j) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: several columns are named '%s'",
                           data->name, sf_excerpt_of_string(name).text);
        }
    }
    schema->columns = columns;
    schema->column_count = known + count;
    return columns != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

static steadfit_status join(const sf_run *run, const sf_matrix *more, const char *const *names,
                            steadfit_data *data) {
    SF_SCOPED_ARENA(scratch);
    const int64_t first = data->x.columns;
    SF_TRY(join_rows(run, more, data));
    double *means = SF_NEW(&scratch, double, data->x.columns);
    double *variances = SF_NEW(&scratch, double, data->x.columns);
    if (scratch.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_column_moments(run, &data->x, data->weights, means, variances));
    return extend_schema(more->columns, names, means + first, data, run->error);
}

/* The schema numbers the dense columns among themselves, and the sparse ones come between them. */
static void record_positions(int64_t count, const int64_t *positions, sf_schema *schema) {
    const int64_t dense = schema->column_count - count;
    for (int64_t j = 0, before = 0; j < dense; j++) {
        while (before < count && positions[before] <= schema->columns[j].position + before) {
            before++;
        }
        schema->columns[j].position += before;
        schema->is_reordered |= before > 0;
    }
    for (int64_t j = 0; j < count; j++) {
        schema->columns[dense + j].position = positions[j];
    }
}

steadfit_status sf_data_with_sparse(const steadfit_table *table, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error) {
    const sf_matrix *more = &table->sparse->x;
    const char *const *names = table->sparse_names;
    const int64_t *positions = table->sparse_positions;
    const int32_t column_count = table->field_count;
    *data = NULL;
    if (names == NULL || more->rows != table->rows) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`sparse` needs names, and the table's rows");
    }
    for (int64_t j = 0; j < more->columns; j++) {
        if (!sf_is_text(names[j])) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "names[%lld] is NULL or is not UTF-8",
                           (long long)j);
        }
        if (positions != NULL && (positions[j] <= (j > 0 ? positions[j - 1] : -1) ||
                                  positions[j] >= column_count + more->columns)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "positions[%lld] does not rise, or is outside the table", (long long)j);
        }
    }
    sf_schema other_columns = {0};
    steadfit_model narrower = {0};
    if (model != NULL) {
        SF_TRY(split_schema(model->schema, more->columns, names, &other_columns, error));
        narrower = *model;
        narrower.schema = &other_columns;
        narrower.columns -= more->columns;
    }
    steadfit_status status =
        column_count == 0 && other_columns.column_count == 0
            ? start_empty_table(more->rows, data, error)
            : sf_data_from_fields(table, options, model != NULL ? &narrower : NULL, data, error);
    if (status == STEADFIT_OK) {
        const sf_run run = sf_options_run(sf_options_or_defaults(options), error);
        status = join(&run, more, names, *data);
    }
    if (status == STEADFIT_OK && positions != NULL && model == NULL) {
        record_positions(more->columns, positions, (*data)->schema);
    }
    if (status != STEADFIT_OK) {
        steadfit_data_free(*data);
        *data = NULL;
    }
    return status;
}
