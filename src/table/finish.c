#include "table/finish.h"

#include "base/error.h"
#include "dataset/subset.h"
#include "model/model.h"
#include "table/contents.h"
#include "table/marks.h"
#include "table/texts.h"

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
    sf_resolve_numbers(frame, column);
    return STEADFIT_OK;
}

static steadfit_status read_weights(sf_frame *frame, steadfit_error *error) {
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

/* Leaves each row's number in the role's cells, which a column with that role alone lies in. */
static steadfit_status number_groups(const sf_frame *frame, sf_frame_column *column, sf_role role,
                                     steadfit_error *error) {
    SF_SCOPED_TEXTS(texts);
    sf_buffer *buffer = sf_cells_of_role(&frame->data->storage, role);
    if (!sf_buffer_reserve(buffer, (size_t)frame->rows * sizeof(double))) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(sf_study_column(frame, column, error));
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_list_texts(column, &texts, error));
    double *groups = buffer->start;
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t word = sf_cell_word(sf_frame_cell(column, row));
        const int32_t text = word == SF_NO_WORD ? -1 : texts.of_word[word];
        if (text < 0 && !lacks_target(frame, row)) {
            return sf_refuse_cell(frame, column, row, error, "names no group");
        }
        groups[row] = text;
    }
    return STEADFIT_OK;
}

static sf_frame_column *grouping_column(const sf_frame *frame) {
    return frame->group != NULL ? frame->group : frame->grouping_feature;
}

/* A feature of numbers keeps its cells, which then serve as they are. */
static steadfit_status number_clusters(const sf_frame *frame, sf_frame_column *column,
                                       steadfit_error *error) {
    steadfit_data *data = frame->data;
    const bool by_value = column->demand == SF_DEMAND_NUMBERS;
    const sf_role role = column == grouping_column(frame) ? SF_ROLE_GROUP : SF_ROLE_CLUSTER;
    if (!by_value && role == SF_ROLE_CLUSTER) {
        SF_TRY(number_groups(frame, column, role, error));
    }
    const double *numbers = sf_cells_of_role(&data->storage, role)->start;
    int32_t *clusters = SF_NEW(&data->memory, int32_t, frame->rows);
    sf_names seen __attribute__((cleanup(sf_names_release))) = {0};
    for (int64_t row = 0; row < frame->rows; row++) {
        const double key = by_value ? sf_frame_cell(column, row) : numbers[row];
        if (isnan(key) && !lacks_target(frame, row)) {
            return sf_refuse_cell(frame, column, row, error, "names no group");
        }
        if (clusters == NULL ||
            (clusters[row] = sf_names_add(&seen, (const char *)&key, sizeof key)) < 0) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    data->clusters = clusters;
    data->cluster_count = seen.count;
    return STEADFIT_OK;
}

/* Turns the cells of the target and weight columns into numbers, and decides which rows count. */
static steadfit_status read_labels(sf_frame *frame, steadfit_error *error) {
    const char *wanted = frame->model == NULL ? NULL : frame->model->schema->target;
    if (frame->target != NULL) {
        SF_TRY(sf_read_targets(frame, error));
    } else if (wanted != NULL) {
        return SF_FAIL(
            error, STEADFIT_BAD_DATA,
            "%s has no target column '%s'; if it has another name, give it with --target",
            frame->data->name, sf_excerpt_of_string(wanted).text);
    }
    return read_weights(frame, error);
}

/* Nothing may be learned from the rows that the fit will hold back, so this makes the fit's draw
 * ahead of it, among the rows that will be the data's, and takes their weight away. */
static steadfit_status spare_held_back(sf_frame *frame) {
    SF_SCOPED_ARENA(scratch);
    steadfit_data *data = frame->data;
    scratch.spill = data->storage.spill;
    double *counts = SF_NEW(&scratch, double, frame->rows);
    int32_t *groups = SF_NEW(&scratch, int32_t, frame->rows);
    int32_t *numbers = SF_NEW(&scratch, int32_t, frame->group ? frame->group->words.count : 0);
    double *staying = SF_NEW(&frame->memory, double, frame->rows);
    if (scratch.failed || staying == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    sf_pool pool = {.cluster = data->cluster,
                    .counts = data->schema->count != NULL ? counts : NULL,
                    .groups = frame->group != NULL ? groups : NULL};
    for (int64_t row = 0; row < frame->rows; row++) {
        staying[row] = frame->row_weights != NULL ? frame->row_weights[row] : 1;
        if (lacks_target(frame, row)) {
            continue;
        }
        if (frame->group != NULL) {
            int32_t *number = &numbers[(int32_t)frame->group->cells[row]]; /* from 1 */
            *number = *number > 0 ? *number : ++pool.group_count;
            groups[pool.rows] = *number - 1;
        }
        counts[pool.rows++] = staying[row];
    }
    data->unstudied = sf_draw_held_back(&pool, frame->options->risk.hold_back,
                                        frame->options->solving.seed, &data->memory);
    for (int64_t row = 0, at = 0; row < frame->rows && !data->memory.failed; row++) {
        staying[row] *= lacks_target(frame, row) ? 0 : 1 - data->unstudied[at++];
    }
    frame->row_weights = staying;
    return data->memory.failed ? SF_OUT_OF_MEMORY(frame->run->error) : STEADFIT_OK;
}

/* ---- The steps ------------------------------------------------------------------------- */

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
        empty_cells_holding(number, &frame->data->storage.score_offsets);
        empty_cells_holding(number, &frame->data->storage.exposures);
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
    status = status == STEADFIT_OK ? read_labels(frame, &fault) : status;
    SF_TRY(check_labels(frame, status, &fault));
    if (grouping_column(frame) != NULL) {
        SF_TRY(number_groups(frame, grouping_column(frame), SF_ROLE_GROUP, frame->run->error));
    }
    if (frame->cluster != NULL) {
        SF_TRY(number_clusters(frame, frame->cluster, frame->run->error));
    }
    /* A model needs the features and the offset of every row. */
    const double *weights = frame->row_weights;
    frame->row_weights = frame->model == NULL ? weights : NULL;
    if (frame->model == NULL && frame->options->risk.hold_back > 0) {
        SF_TRY(spare_held_back(frame));
    }
    SF_TRY(sf_read_offsets(frame, frame->run->error));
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
    const double *groups = data->storage.groups.start;
    for (int64_t row = 0; row < data->x.rows; row++) {
        keys[row] = (int64_t)groups[sf_data_position(data, row)];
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
    sf_keep_offsets(frame);
    if (weights != NULL && (frame->weight != NULL || frame->model != NULL)) {
        SF_TRY(sf_data_adopt_weights(data, weights,
                                     frame->weight == NULL || data->schema->count != NULL,
                                     frame->run->error));
    }
    return grouping_column(frame) == NULL ? STEADFIT_OK : keep_groups(frame);
}
