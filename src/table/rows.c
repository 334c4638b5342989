#include "table/rows.h"

#include "base/error.h"
#include "model/model.h"
#include "table/contents.h"
#include "table/counts.h"
#include "table/fold.h"
#include "table/levels.h"

static steadfit_status study(const sf_frame *frame, sf_frame_column *column,
                             steadfit_error *error) {
    SF_TRY(sf_count_cells(frame, &column, 1, error));
    return sf_read_words(frame, column, error);
}

static void resolve_numbers(const sf_frame *frame, const sf_frame_column *column) {
    for (int64_t row = 0; column->words.count > 0 && row < frame->rows; row++) {
        column->cells[row] = sf_value_of(column, column->cells[row]);
    }
}

static int32_t text_at(const sf_frame_column *column, const sf_texts *texts, int64_t row) {
    const int32_t word = sf_cell_word(column->cells[row]);
    return word == SF_NO_WORD ? -1 : texts->of_word[word];
}

/* ---- Targets --------------------------------------------------------------------------- */

static steadfit_status refuse_slip(const sf_frame *frame, const sf_texts *texts, int32_t rare,
                                   int32_t usual, steadfit_error *error) {
    for (int64_t row = 0; row < frame->rows; row++) {
        if (text_at(frame->target, texts, row) == rare) {
            return sf_refuse_cell(frame, frame->target, row, error,
                                  "looks like the class '%s'; spell them alike",
                                  sf_excerpt_of_string(sf_names_get(&texts->names, usual)).text);
        }
    }
    return STEADFIT_OK;
}

/* A rare 'Yes' beside 'yes' would silently become a class of its own. */
static steadfit_status refuse_slips(const sf_frame *frame, const sf_texts *texts,
                                    steadfit_error *error) {
    SF_SCOPED_NAMES(keys);
    SF_SCOPED_BUFFER(room);
    SF_SCOPED_ARENA(scratch);
    int32_t *text_of_key = SF_NEW(&scratch, int32_t, texts->names.count);
    for (int32_t k = 0; k < texts->names.count; k++) {
        const sf_cell key = sf_loose_key(sf_names_cell(&texts->names, k), &room);
        const int32_t known = keys.count;
        const int32_t number = key.text == NULL ? -1 : sf_names_add(&keys, key.text, key.length);
        if (number < 0 || text_of_key == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
        const int32_t other = number < known ? text_of_key[number] : k;
        const int32_t rare = texts->copies[k] < texts->copies[other] ? k : other;
        const int32_t usual = text_of_key[number] = k + other - rare;
        if (texts->copies[rare] > 0 && 10 * texts->copies[rare] <= texts->copies[usual]) {
            return sf_agree(frame->data->cluster, refuse_slip(frame, texts, rare, usual, error),
                            error);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status number_classes(const sf_frame *frame, sf_texts *texts,
                                      steadfit_error *error) {
    steadfit_data *data = frame->data;
    sf_frame_column *column = frame->target;
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_list_texts(column, texts, error));
    if (texts->names.count > SF_MAX_CLASSES) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s: the target '%s' is text, with more classes than the limit of 100,000",
                       data->name, sf_excerpt_of_string(column->name).text);
    }
    SF_TRY(refuse_slips(frame, texts, error));
    const char **names = SF_NEW(&data->memory, const char *, texts->names.count);
    for (int32_t k = 0; names != NULL && k < texts->names.count; k++) {
        names[k] = sf_arena_copy_text(&data->memory, sf_names_get(&texts->names, k));
    }
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t text = text_at(column, texts, row);
        column->cells[row] = text < 0 ? NAN : (double)text;
    }
    data->class_names = names;
    data->class_name_count = texts->names.count;
    return data->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static bool has_text_classes(const sf_frame *frame) {
    const sf_frame_column *column = frame->target;
    if (frame->model != NULL) {
        return frame->model->task.classes.count > 0 && frame->model->task.classes.values == NULL;
    }
    return column->demand == SF_DEMAND_LEVELS ||
           (column->demand == SF_DEMAND_NOTHING && !sf_is_numeric(column));
}

static steadfit_status settle_targets(const sf_frame *frame, steadfit_error *error) {
    sf_frame_column *column = frame->target;
    SF_TRY(study(frame, column, error));
    if (sf_cells_meaning(column, SF_NOT_MISSING) == 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: the target '%s' is missing in every row",
                       frame->data->name, sf_excerpt_of_string(column->name).text);
    }
    if (!has_text_classes(frame)) {
        SF_TRY(sf_refuse_strays(frame, column, SF_USABLE_NUMBERS, error));
        resolve_numbers(frame, column);
        return STEADFIT_OK;
    }
    column->is_mixed = column->demand != SF_DEMAND_LEVELS && frame->model == NULL &&
                       sf_cells_meaning(column, SF_ANY_NUMBERS) > 0;
    sf_texts texts = {0};
    const steadfit_status status = number_classes(frame, &texts, error);
    sf_names_release(&texts.names);
    return status;
}

/* ---- Weights and groups ---------------------------------------------------------------- */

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
    resolve_numbers(frame, column);
    return STEADFIT_OK;
}

static steadfit_status settle_weights(sf_frame *frame, steadfit_error *error) {
    if (frame->weight != NULL) {
        SF_TRY(study(frame, frame->weight, error));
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

static steadfit_status number_groups(const sf_frame *frame, sf_texts *texts,
                                     steadfit_error *error) {
    sf_frame_column *column = frame->group;
    SF_TRY(study(frame, column, error));
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_list_texts(column, texts, error));
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t text = text_at(column, texts, row);
        if (text < 0 && !lacks_target(frame, row)) {
            return sf_refuse_cell(frame, column, row, error, "names no group");
        }
        column->cells[row] = text;
    }
    return STEADFIT_OK;
}

/* ---- Together -------------------------------------------------------------------------- */

static steadfit_status settle_labels(sf_frame *frame, steadfit_error *error) {
    const char *wanted = frame->model == NULL ? NULL : frame->model->schema->target;
    if (frame->target != NULL) {
        SF_TRY(settle_targets(frame, error));
    } else if (wanted != NULL) {
        return SF_FAIL(
            error, STEADFIT_BAD_DATA,
            "%s has no target column '%s'; if it has another name, give it with --target",
            frame->data->name, sf_excerpt_of_string(wanted).text);
    }
    return settle_weights(frame, error);
}

steadfit_status sf_settle_rows(sf_frame *frame) {
    steadfit_data *data = frame->data;
    steadfit_error fault;
    steadfit_status status = settle_labels(frame, &fault);
    if (status == STEADFIT_BAD_DATA && frame->model != NULL) {
        /* Predictions need no targets, so the failure is kept for whoever asks for them. */
        data->why_no_targets = sf_arena_copy_text(&data->memory, fault.message);
        frame->target = frame->weight = NULL;
        return data->why_no_targets == NULL ? SF_OUT_OF_MEMORY(frame->run->error) : STEADFIT_OK;
    }
    if (status != STEADFIT_OK) {
        return SF_FAIL(frame->run->error, status, "%s", fault.message);
    }
    if (frame->group != NULL) {
        sf_texts texts = {0};
        status = number_groups(frame, &texts, frame->run->error);
        sf_names_release(&texts.names);
    }
    return status;
}
