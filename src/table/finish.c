#include "table/finish.h"

#include "base/error.h"
#include "base/number.h"
#include "model/model.h"
#include "scan/list.h"
#include "table/encode.h"
#include "table/notes.h"
#include "table/rows.h"
#include "table/typing.h"

static void empty_cells_holding(double number, const sf_buffer *buffer) {
    double *cells = buffer->start;
    for (size_t k = 0; k < buffer->size / sizeof *cells; k++) {
        cells[k] = cells[k] == number ? sf_word_cell(SF_NO_WORD) : cells[k];
        if (buffer->spill != NULL) {
            sf_buffer_passed(buffer, k * sizeof *cells, (k + 1) * sizeof *cells);
        }
    }
}

static steadfit_status declare_missing(sf_frame *frame, const char *text) {
    SF_SCOPED_ARENA(memory);
    sf_list list;
    SF_TRY(sf_list_read("missing", text, &memory, &list, frame->run->error));
    for (int64_t k = 0; k < list.count; k++) {
        const sf_cell word = list.items[k];
        if (word.length == 0) {
            continue;
        }
        double number = 0;
        if (sf_parse_number(word.text, word.length, &number)) {
            empty_cells_holding(number, &frame->data->storage.values);
            empty_cells_holding(number, &frame->data->storage.targets);
        }
        if (sf_names_add(&frame->missing_words, word.text, word.length) < 0) {
            return SF_OUT_OF_MEMORY(frame->run->error);
        }
    }
    return STEADFIT_OK;
}

/* Training leaves such a row out. With a model it stays, to be predicted, and has no weight. */
static steadfit_status set_unlabelled_aside(const sf_frame *frame) {
    steadfit_data *data = frame->data;
    double *targets = frame->target->cells;
    double *weights = data->storage.weights.start;
    data->rows_without_target = (int64_t)frame->target->contents.of_meaning[SF_MEANS_MISSING];
    if (data->rows_without_target == 0) {
        return STEADFIT_OK;
    }
    if (frame->model != NULL) {
        for (int64_t row = 0; row < frame->rows; row++) {
            targets[row] = isnan(targets[row]) ? 0 : targets[row];
        }
        return STEADFIT_OK;
    }
    int64_t *positions = SF_NEW(&data->memory, int64_t, frame->rows);
    if (positions == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    int64_t kept = 0;
    for (int64_t row = 0; row < frame->rows; row++) {
        if (!isnan(targets[row])) {
            targets[kept] = targets[row];
            weights[kept] = weights[row];
            positions[kept++] = row;
        }
    }
    data->positions = positions;
    data->rows_left_out = frame->rows - kept;
    return STEADFIT_OK;
}

static steadfit_status keep_groups(const sf_frame *frame) {
    SF_SCOPED_ARENA(scratch);
    steadfit_data *data = frame->data;
    int64_t *keys = SF_NEW_SPILLED(&scratch, data->storage.spill, int64_t, data->x.rows);
    if (keys == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    for (int64_t row = 0; row < data->x.rows; row++) {
        keys[row] = (int64_t)frame->group->cells[sf_data_position(data, row)];
    }
    return steadfit_data_set_groups(data, keys, frame->run->error);
}

steadfit_status sf_frame_finish(sf_frame *frame) {
    steadfit_data *data = frame->data;
    const char *missing = frame->options->reading.missing;
    data->schema->missing = sf_schema_keep(data->schema, missing);
    SF_TRY(declare_missing(frame, missing));
    SF_TRY(declare_missing(frame, frame->model == NULL ? NULL : frame->model->schema->missing));
    SF_TRY(sf_settle_rows(frame));
    const double *weights = frame->row_weights;
    frame->row_weights = frame->model == NULL ? weights : NULL;
    SF_TRY(sf_type_columns(frame));
    if (frame->target != NULL) {
        SF_TRY(set_unlabelled_aside(frame));
        data->targets = frame->target->cells;
    }
    SF_TRY(sf_write_notes(frame));
    SF_TRY(sf_encode_rows(frame));
    if (weights != NULL && (frame->weight != NULL || frame->model != NULL)) {
        SF_TRY(sf_data_adopt_weights(data, weights,
                                     frame->weight == NULL || data->schema->count != NULL,
                                     frame->run->error));
    }
    return frame->group == NULL ? STEADFIT_OK : keep_groups(frame);
}
