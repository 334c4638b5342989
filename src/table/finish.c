#include "table/finish.h"

#include "base/error.h"
#include "table/encode.h"
#include "table/marks.h"
#include "table/notes.h"
#include "table/rows.h"
#include "table/targets.h"
#include "table/totals.h"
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

static void empty_missing_numbers(const sf_frame *frame) {
    for (int32_t k = 0; k < frame->missing_numbers.count; k++) {
        double number = 0;
        memcpy(&number, sf_names_get(&frame->missing_numbers, k), sizeof number);
        empty_cells_holding(number, &frame->data->storage.values);
        empty_cells_holding(number, &frame->data->storage.targets);
    }
}

/* Predictions need no targets, so with a model a fault in them is kept for whoever asks for them.
 */
static steadfit_status check_labels(sf_frame *frame, steadfit_status status,
                                    const steadfit_error *fault) {
    steadfit_data *data = frame->data;
    if (status == STEADFIT_BAD_DATA && frame->model != NULL) {
        data->why_no_targets = sf_arena_copy_text(&data->memory, fault->message);
        frame->target = frame->weight = NULL;
        frame->row_weights = NULL;
        return data->why_no_targets == NULL ? SF_OUT_OF_MEMORY(frame->run->error) : STEADFIT_OK;
    }
    return status == STEADFIT_OK ? status
                                 : SF_FAIL(frame->run->error, status, "%s", fault->message);
}

static steadfit_status type_cells(sf_frame *frame) {
    steadfit_error fault;
    const bool has_lines = frame->is_file && frame->target != NULL;
    empty_missing_numbers(frame);
    steadfit_status status = has_lines ? sf_refuse_named_totals(frame, &fault) : STEADFIT_OK;
    status = status == STEADFIT_OK ? sf_settle_labels(frame, &fault) : status;
    SF_TRY(check_labels(frame, status, &fault));
    if (frame->group != NULL) {
        SF_TRY(sf_number_groups(frame, frame->run->error));
    }
    /* A model needs the features of every row. */
    const double *weights = frame->row_weights;
    frame->row_weights = frame->model == NULL ? weights : NULL;
    SF_TRY(sf_type_columns(frame));
    frame->row_weights = weights;
    sf_record_mark(frame);
    if (has_lines && frame->model == NULL) {
        SF_TRY(sf_refuse_second_header(frame, frame->run->error));
    }
    return has_lines && frame->target != NULL
               ? check_labels(frame, sf_refuse_sums(frame, &fault), &fault)
               : STEADFIT_OK;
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
    SF_TRY(type_cells(frame));
    const double *weights = frame->row_weights;
    if (frame->target != NULL) {
        SF_TRY(set_unlabelled_aside(frame));
        data->targets = frame->target->cells;
    }
    SF_TRY(sf_write_notes(frame));
    SF_TRY(sf_require_features(frame));
    SF_TRY(sf_encode_rows(frame));
    if (weights != NULL && (frame->weight != NULL || frame->model != NULL)) {
        SF_TRY(sf_data_adopt_weights(data, weights,
                                     frame->weight == NULL || data->schema->count != NULL,
                                     frame->run->error));
    }
    return frame->group == NULL ? STEADFIT_OK : keep_groups(frame);
}
