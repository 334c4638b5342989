/* A table's --offset and --exposure columns become one offset for each row. */
#include <math.h>

#include "base/error.h"
#include "table/contents.h"
#include "table/finish.h"

static const char *fault_of(const sf_frame_column *column, double cell) {
    const sf_meaning meaning = sf_meaning_of(column, cell);
    if ((1 << meaning & SF_USABLE_NUMBERS) == 0) {
        return sf_cell_fault(meaning == SF_MEANS_MISSING ? SF_CELL_MISSING : SF_CELL_WORD);
    }
    return column->role == SF_ROLE_EXPOSURE && !(sf_value_of(column, cell) > 0) ? "is not positive"
                                                                                : NULL;
}

/* A row that nothing is learned from may hold anything. */
static steadfit_status add_column(const sf_frame *frame, const sf_frame_column *column,
                                  double *offsets, steadfit_error *error) {
    const bool is_exposure = column->role == SF_ROLE_EXPOSURE;
    for (int64_t row = 0; row < frame->rows; row++) {
        const double cell = column->cells[row];
        const char *fault = fault_of(column, cell);
        if (fault != NULL && (frame->row_weights == NULL || frame->row_weights[row] > 0)) {
            return sf_refuse_cell(frame, column, row, error, "%s, so it is no %s", fault,
                                  is_exposure ? "exposure; leave the row out" : "offset");
        }
        if (!is_exposure) {
            offsets[row] = fault == NULL ? sf_value_of(column, cell) : 0;
        } else if (fault == NULL) {
            offsets[row] += log(sf_value_of(column, cell));
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_read_offsets(const sf_frame *frame, steadfit_error *error) {
    if (frame->offset == NULL && frame->exposure == NULL) {
        return STEADFIT_OK;
    }
    sf_buffer *buffer = &frame->data->storage.score_offsets;
    if (!sf_buffer_reserve(buffer, (size_t)frame->rows * sizeof(double))) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (frame->offset == NULL) {
        memset(buffer->start, 0, (size_t)frame->rows * sizeof(double));
    }
    sf_frame_column *const columns[] = {frame->offset, frame->exposure};
    for (int k = 0; k < 2; k++) {
        if (columns[k] != NULL) {
            SF_TRY(sf_study_column(frame, columns[k], error));
            SF_TRY(sf_agree(frame->data->cluster,
                            add_column(frame, columns[k], buffer->start, error), error));
        }
    }
    frame->data->offsets = buffer->start;
    return STEADFIT_OK;
}

void sf_keep_offsets(const sf_frame *frame) {
    steadfit_data *data = frame->data;
    double *offsets = data->storage.score_offsets.start;
    for (int64_t row = 0; row < data->x.rows && data->offsets != NULL; row++) {
        offsets[row] = offsets[sf_data_position(data, row)];
    }
}
