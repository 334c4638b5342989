/* A table from a caller's memory. */
#include "api/several.h"
#include "base/error.h"
#include "base/names.h"
#include "base/number.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "linalg/moments.h"
#include "model/model.h"
#include "options/options.h"
#include "platform/clock.h"
#include "table/finish.h"
#include "table/marks.h"
#include "table/roles.h"

static bool is_text(const char *text) {
    return text != NULL && sf_is_utf8(text, strlen(text));
}

static steadfit_status check_column(const steadfit_column *column, int32_t j, int64_t rows,
                                    steadfit_error *error) {
    if (!is_text(column->name) || (column->numbers == NULL) == (column->codes == NULL)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "columns[%d] needs a name in UTF-8, and either numbers or codes", j);
    }
    for (int32_t k = 0; column->codes != NULL && k < column->level_count; k++) {
        if (column->levels == NULL || !is_text(column->levels[k])) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "columns[%d].levels[%d] is NULL or is not UTF-8", j, k);
        }
    }
    for (int64_t row = 0; column->codes != NULL && row < rows; row++) {
        if (column->codes[row] < -1 || column->codes[row] >= column->level_count) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "columns[%d].codes[%lld] is outside the %d levels", j, (long long)row,
                           column->level_count);
        }
    }
    return STEADFIT_OK;
}

static bool copy_ids(sf_storage *storage, const steadfit_column *column, int64_t rows) {
    bool copied = true;
    for (int64_t row = 0; copied && row < rows; row++) {
        char number[SF_NUMBER_BYTES] = "";
        const char *id = number;
        if (column->codes != NULL && column->codes[row] >= 0) {
            id = column->levels[column->codes[row]];
        } else if (column->codes == NULL && !isnan(column->numbers[row])) {
            sf_format_number(column->numbers[row], number);
        }
        copied = sf_storage_add_id(storage, id, strlen(id));
    }
    return copied;
}

/* Writes the rows from `first` to `end`. A number past the limit becomes a word, as in a file. */
static bool copy_cells(const steadfit_column *source, sf_frame_column *column, int64_t first,
                       int64_t end) {
    for (int64_t row = first; row < end; row++) {
        double cell =
            source->codes != NULL ? sf_word_cell(source->codes[row]) : source->numbers[row];
        if (source->codes == NULL && !sf_is_usable(cell)) {
            char text[SF_NUMBER_BYTES];
            const int32_t word =
                isnan(cell) ? SF_NO_WORD
                            : sf_names_append(&column->words, text, sf_format_number(cell, text));
            if (word < 0 && !isnan(cell)) {
                return false;
            }
            cell = sf_word_cell(word);
        }
        column->cells[row * column->stride] = cell;
    }
    return true;
}

static bool make_room(sf_frame *frame, const steadfit_column *columns) {
    bool made = sf_frame_extend_cells(frame, frame->rows, &frame->data->storage);
    for (int32_t j = 0; j < frame->width; j++) {
        const bool has_words = columns[j].codes != NULL && frame->columns[j].role < SF_ROLE_ID;
        for (int32_t k = 0; made && has_words && k < columns[j].level_count; k++) {
            const sf_cell given = sf_cell_of(columns[j].levels[k]);
            const sf_cell word = frame->columns[j].is_verbatim ? given : sf_cell_trim(given);
            made = sf_names_append(&frame->columns[j].words, word.text, word.length) >= 0;
        }
    }
    return made;
}

/* A few rows for a model should not pay for all the levels that their column lists, so each row
 * gets a level of its own. A faulty column stays as it is. */
static steadfit_column with_own_levels(sf_frame *frame, steadfit_column column) {
    if (frame->model == NULL || column.codes == NULL || column.levels == NULL ||
        column.level_count <= frame->rows) {
        return column;
    }
    int32_t *codes = SF_NEW(&frame->memory, int32_t, frame->rows);
    const char **levels = SF_NEW(&frame->memory, const char *, frame->rows);
    int32_t count = 0;
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t code = column.codes[row];
        if (frame->memory.failed || code < -1 || code >= column.level_count ||
            (code >= 0 && !is_text(column.levels[code]))) {
            return column;
        }
        codes[row] = code < 0 ? -1 : count++;
        if (code >= 0) {
            levels[codes[row]] = column.levels[code];
        }
    }
    return (steadfit_column){column.name, column.numbers, codes, levels, count};
}

static steadfit_status build(sf_frame *frame, const steadfit_column *given, int32_t count) {
    enum { BLOCK_ROWS = 128 };
    steadfit_error *error = frame->run->error;
    sf_cell *names = SF_NEW(&frame->memory, sf_cell, count);
    steadfit_column *columns = SF_NEW(&frame->memory, steadfit_column, count);
    frame->data->origin = SF_FROM_TABLE;
    frame->data->schema = sf_schema_create(SF_FROM_TABLE);
    if (frame->memory.failed || frame->data->schema == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t j = 0; j < count; j++) {
        columns[j] = with_own_levels(frame, given[j]);
        SF_TRY(check_column(&columns[j], j, frame->rows, error));
        names[j] = sf_cell_trim(sf_cell_of(columns[j].name));
    }
    SF_TRY(sf_frame_declare_missing(frame));
    SF_TRY(sf_frame_name_columns(frame, names, count));
    sf_frame_choose_mark(frame, 0, 0);
    bool copied =
        make_room(frame, columns) &&
        (frame->id == NULL ||
         copy_ids(&frame->data->storage, &columns[frame->id - frame->columns], frame->rows));
    if (copied) {
        sf_frame_locate_cells(frame);
    }
    for (int64_t first = 0; copied && first < frame->rows; first += BLOCK_ROWS) {
        const int64_t end = first + BLOCK_ROWS < frame->rows ? first + BLOCK_ROWS : frame->rows;
        for (int32_t j = 0; copied && j < count; j++) {
            copied = frame->columns[j].role >= SF_ROLE_ID ||
                     copy_cells(&columns[j], &frame->columns[j], first, end);
        }
    }
    return copied ? sf_frame_finish(frame) : SF_OUT_OF_MEMORY(error);
}

/* If more columns follow, these need give no feature. */
static steadfit_status data_from_columns(int64_t rows, int32_t column_count,
                                         const steadfit_column *columns, bool more_follow,
                                         const steadfit_options *options,
                                         const steadfit_model *model, steadfit_data **data,
                                         steadfit_error *error) {
    if (columns == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`columns` is NULL");
    }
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
                      .more_columns_follow = more_follow};
    const steadfit_status status =
        frame.data == NULL ? SF_OUT_OF_MEMORY(error) : build(&frame, columns, column_count);
    sf_frame_release(&frame);
    if (status != STEADFIT_OK) {
        steadfit_data_free(frame.data);
        return status;
    }
    frame.data->read_seconds = sf_seconds() - start;
    *data = frame.data;
    return STEADFIT_OK;
}

/* ---- A table whose last columns are sparse, and never become cells --------------------- */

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

static steadfit_status
data_from_sparse_columns(int32_t column_count, const steadfit_column *columns,
                         const steadfit_data *sparse, const char *const *names,
                         const int64_t *positions, const steadfit_options *options,
                         const steadfit_model *model, steadfit_data **data, steadfit_error *error) {
    *data = NULL;
    const sf_matrix *more = &sparse->x;
    for (int64_t j = 0; j < more->columns; j++) {
        if (names[j] == NULL || !sf_is_utf8(names[j], strlen(names[j]))) {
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
            : data_from_columns(more->rows, column_count, columns, true, options,
                                model != NULL ? &narrower : NULL, data, error);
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

/* ---- For each target ------------------------------------------------------------------- */

typedef struct callers_table {
    int64_t rows;
    int32_t column_count;
    const steadfit_column *columns;
    const steadfit_data *sparse; /* or NULL */
    const char *const *names;
    const int64_t *positions;
} callers_table;

static steadfit_status read_for_one(void *context, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    bool *has_target, steadfit_error *error) {
    const callers_table *table = context;
    const char *target = sf_options_or_defaults(options)->reading.target;
    for (int32_t j = 0; j < table->column_count && target != NULL && table->columns != NULL; j++) {
        *has_target |=
            table->columns[j].name != NULL && strcmp(table->columns[j].name, target) == 0;
    }
    return table->sparse != NULL
               ? data_from_sparse_columns(table->column_count, table->columns, table->sparse,
                                          table->names, table->positions, options, model, data,
                                          error)
               : data_from_columns(table->rows, table->column_count, table->columns, false, options,
                                   model, data, error);
}

steadfit_status steadfit_data_from_columns(int64_t rows, int32_t column_count,
                                           const steadfit_column *columns,
                                           const steadfit_options *options,
                                           const steadfit_model *model, steadfit_data **data,
                                           steadfit_error *error) {
    if (columns == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`columns` or `data` is NULL");
    }
    callers_table table = {.rows = rows, .column_count = column_count, .columns = columns};
    return sf_read_each_target((sf_table_source){&table, read_for_one}, options, model, data,
                               error);
}

steadfit_status steadfit_data_from_sparse_columns(
    int32_t column_count, const steadfit_column *columns, const steadfit_data *sparse,
    const char *const *names, const int64_t *positions, const steadfit_options *options,
    const steadfit_model *model, steadfit_data **data, steadfit_error *error) {
    if (sparse == NULL || names == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`sparse`, `names` or `data` is NULL");
    }
    callers_table table = {sparse->x.rows, column_count, columns, sparse, names, positions};
    return sf_read_each_target((sf_table_source){&table, read_for_one}, options, model, data,
                               error);
}
