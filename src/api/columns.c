#include "api/columns.h"

#include "base/error.h"
#include "base/number.h"
#include "model/model.h"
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
    sf_storage *storage = &frame->data->storage;
    const size_t bytes = (size_t)frame->rows * sizeof(double);
    bool made = sf_buffer_extend(&storage->values, bytes * (size_t)frame->feature_count) != NULL &&
                (frame->target == NULL || sf_buffer_extend(&storage->targets, bytes) != NULL) &&
                (frame->weight == NULL || sf_buffer_extend(&storage->weights, bytes) != NULL) &&
                (frame->group == NULL || sf_buffer_extend(&storage->groups, bytes) != NULL);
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

static steadfit_status build(sf_frame *frame, const steadfit_column *columns, int32_t count) {
    enum { BLOCK_ROWS = 128 };
    steadfit_error *error = frame->run->error;
    sf_cell *names = SF_NEW(&frame->memory, sf_cell, count);
    frame->data->origin = SF_FROM_TABLE;
    frame->data->schema = sf_schema_create(SF_FROM_TABLE);
    if (names == NULL || frame->data->schema == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t j = 0; j < count; j++) {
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

steadfit_status sf_data_from_columns(int64_t rows, int32_t column_count,
                                     const steadfit_column *columns, bool more_follow,
                                     const steadfit_options *options, const steadfit_model *model,
                                     steadfit_data **data, steadfit_error *error) {
    if (columns == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`columns` or `data` is NULL");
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

steadfit_status steadfit_data_from_columns(int64_t rows, int32_t column_count,
                                           const steadfit_column *columns,
                                           const steadfit_options *options,
                                           const steadfit_model *model, steadfit_data **data,
                                           steadfit_error *error) {
    return sf_data_from_columns(rows, column_count, columns, false, options, model, data, error);
}
