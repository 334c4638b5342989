#include "table/rows.h"

#include "base/error.h"
#include "model/model.h"
#include "table/contents.h"
#include "table/targets.h"
#include "table/texts.h"

static bool lacks_target(const sf_frame *frame, int64_t row) {
    return frame->target != NULL && isnan(frame->target->cells[row]);
}

static steadfit_status check_weights(const sf_frame *frame, steadfit_error *error) {
    sf_frame_column *column = frame->weight;
    const bool are_counts = frame->data->schema->count != NULL;
    for (int64_t row = 0; row < frame->rows; row++) {
        const sf_meaning meaning = sf_meaning_of(column, column->cells[row]);
        const char *fault =
            sf_cell_fault(meaning == SF_MEANS_MISSING ? SF_CELL_MISSING : SF_CELL_WORD);
        if ((1 << meaning & SF_USABLE_NUMBERS) != 0) {
            fault = sf_weight_fault(sf_value_of(column, column->cells[row]), are_counts);
        }
        if (fault != NULL && !lacks_target(frame, row)) {
            return sf_refuse_cell(frame, column, row, error, "%s, so it is no %s", fault,
                                  are_counts ? "count" : "weight");
        }
    }
    sf_resolve_numbers(frame, column);
    return STEADFIT_OK;
}

static steadfit_status settle_weights(sf_frame *frame, steadfit_error *error) {
    if (frame->weight != NULL) {
        SF_TRY(sf_study_column(frame, frame->weight, error));
        SF_TRY(sf_agree(frame->data->cluster, check_weights(frame, error), error));
    } else if (frame->target == NULL || frame->target->contents.of_meaning[SF_MEANS_MISSING] == 0) {
        return STEADFIT_OK;
    }
    sf_buffer *buffer = &frame->data->storage.weights;
    if (!sf_buffer_reserve(buffer, (size_t)frame->rows * sizeof(double))) {
        return SF_OUT_OF_MEMORY(error);
    }
    double *weights = buffer->start;
    double total = 0;
    for (int64_t row = 0; row < frame->rows; row++) {
        const double weight = frame->weight == NULL ? 1 : weights[row];
        weights[row] = lacks_target(frame, row) ? 0 : weight;
        total += weights[row];
    }
    if (!sf_any(frame->data->cluster, total > 0)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: every %s is zero", frame->data->name,
                       frame->data->schema->count != NULL ? "count" : "weight");
    }
    frame->row_weights = weights;
    return STEADFIT_OK;
}

steadfit_status sf_number_groups(const sf_frame *frame, steadfit_error *error) {
    SF_SCOPED_TEXTS(texts);
    sf_frame_column *column = frame->group;
    SF_TRY(sf_study_column(frame, column, error));
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_list_texts(column, &texts, error));
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t word = sf_cell_word(column->cells[row]);
        const int32_t text = word == SF_NO_WORD ? -1 : texts.of_word[word];
        if (text < 0 && !lacks_target(frame, row)) {
            return sf_refuse_cell(frame, column, row, error, "names no group");
        }
        column->cells[row] = text;
    }
    return STEADFIT_OK;
}

steadfit_status sf_settle_labels(sf_frame *frame, steadfit_error *error) {
    const char *wanted = frame->model == NULL ? NULL : frame->model->schema->target;
    if (frame->target != NULL) {
        SF_TRY(sf_settle_targets(frame, error));
    } else if (wanted != NULL) {
        return SF_FAIL(
            error, STEADFIT_BAD_DATA,
            "%s has no target column '%s'; if it has another name, give it with --target",
            frame->data->name, sf_excerpt_of_string(wanted).text);
    }
    return settle_weights(frame, error);
}
