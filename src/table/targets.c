#include "table/finish.h"

#include "base/error.h"
#include "model/model.h"
#include "table/contents.h"
#include "table/texts.h"

/* ---- Classes --------------------------------------------------------------------------- */

/* With a model, a class has the name under which the model knows it. */
static steadfit_status name_classes(const sf_frame *frame, const sf_texts *texts,
                                    steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    steadfit_data *data = frame->data;
    const sf_classes known = frame->model == NULL ? (sf_classes){0} : frame->model->task.classes;
    int32_t *positions = SF_NEW(&scratch, int32_t, texts->names.count);
    const char **names = SF_NEW(&data->memory, const char *, texts->names.count);
    if (positions == NULL || names == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (known.count > 0) {
        SF_TRY(sf_match_texts(frame->target, texts, known.names, known.count, positions, error));
    }
    for (int32_t k = 0; k < texts->names.count; k++) {
        names[k] = sf_arena_copy_text(&data->memory, known.count > 0 && positions[k] >= 0
                                                         ? known.names[positions[k]]
                                                         : sf_names_get(&texts->names, k));
    }
    data->class_names = names;
    data->class_name_count = texts->names.count;
    return data->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

/* Such as EU, APAC or DE; but not YES and NO, nor M and F. */
static bool is_like_na(const char *name) {
    const size_t length = strlen(name);
    return length >= 2 && length <= 5 && strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length &&
           strcmp(name, "YES") != 0 && strcmp(name, "TRUE") != 0 && strcmp(name, "FALSE") != 0;
}

/* R writes every gap as NA, so a few beside PASS and FAIL are no doubt. Beside codes of two
 * letters, or as common as a code, it may be North America or Namibia. And beside a single class
 * any word for a gap may be the other. */
static steadfit_status ask_about_gaps(const sf_frame *frame, const sf_texts *texts,
                                      steadfit_error *error) {
    const sf_frame_column *column = frame->target;
    const double gaps = sf_cells_meaning(column, 1 << SF_MEANS_MISSING);
    int32_t classes = 0;
    int32_t codes = 0;
    bool has_peer = false;
    for (int32_t k = 0; k < texts->names.count; k++) {
        const char *name = sf_names_get(&texts->names, k);
        const bool is_code = texts->copies[k] > 0 && is_like_na(name);
        classes += texts->copies[k] > 0;
        codes += is_code;
        has_peer |= is_code && (strlen(name) == 2 || gaps >= texts->copies[k] / 2);
    }
    const char *spelling = sf_missing_spelling(column, classes > 1 ? "NA" : NULL);
    const char *declared = frame->options->risk.classes;
    if (spelling == NULL || (declared != NULL && strstr(declared, spelling) == NULL) ||
        (classes > 1 && (2 * codes <= classes || !has_peer)) ||
        sf_names_find(&frame->missing_words, spelling, strlen(spelling)) >= 0) {
        return STEADFIT_OK;
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s: in the target '%s', '%s' may be a class or a gap; give the column to "
                   "--verbatim to keep it as a class, or name it with --missing to leave its rows "
                   "out",
                   frame->data->name, sf_excerpt_of_string(column->name).text, spelling);
}

static steadfit_status number_classes(const sf_frame *frame, steadfit_error *error) {
    SF_SCOPED_TEXTS(texts);
    sf_frame_column *column = frame->target;
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_list_texts(column, &texts, error));
    if (texts.names.count > SF_MAX_CLASSES) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s: the target '%s' is text, with more classes than the limit of 100,000",
                       frame->data->name, sf_excerpt_of_string(column->name).text);
    }
    if (frame->model == NULL) {
        SF_TRY(sf_merge_lookalikes(frame, column, &texts, error));
        SF_TRY(ask_about_gaps(frame, &texts, error));
    }
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t word = sf_cell_word(column->cells[row]);
        const int32_t text = word == SF_NO_WORD ? -1 : texts.of_word[word];
        column->cells[row] = text < 0 ? NAN : (double)text;
    }
    return name_classes(frame, &texts, error);
}

/* ---- Codes among numbers --------------------------------------------------------------- */

/* Counts the different spellings of numbers, up to one past the limit, and finds one that a double
 * would not keep: 007, a very long one, or 2.10 beside 2.1. That is -1 if there is none. */
static steadfit_status find_code(const sf_frame *frame, int32_t limit, int32_t *count,
                                 int32_t *code, steadfit_error *error) {
    SF_SCOPED_NAMES(spellings);
    SF_SCOPED_NAMES(values);
    const sf_frame_column *column = frame->target;
    const sf_contents *contents = &column->contents;
    /* --classes names them, and finds 007 by its value. */
    const bool has_names = sf_options_given(frame->options, "classes");
    *code = -1;
    for (int32_t word = 0; word < column->words.count && spellings.count <= limit; word++) {
        const sf_cell text = sf_names_cell(&column->words, word);
        const double value = contents->values[word];
        if (contents->meanings[word] != SF_MEANS_NUMBER || contents->copies[word] == 0) {
            continue;
        }
        const bool is_long = !sf_is_short_number(value) && strpbrk(text.text, "eE") == NULL;
        const bool is_inexact = is_long || sf_has_leading_zero(text);
        const sf_cell bits = {(const char *)&value, sizeof value};
        const sf_cell key = is_inexact || value != trunc(value) ? text : bits;
        const int32_t known[] = {spellings.count, values.count};
        const int32_t found[] = {sf_names_add(&spellings, key.text, key.length),
                                 sf_names_add(&values, bits.text, bits.length)};
        if (found[0] < 0 || found[1] < 0) {
            return SF_OUT_OF_MEMORY(error);
        }
        if (*code < 0 && (is_long || (is_inexact && !has_names) ||
                          (found[0] == known[0] && found[1] < known[1]))) {
            *code = word;
        }
    }
    *count = spellings.count;
    return STEADFIT_OK;
}

/* For a target of numbers. Without a loss to say so, more than two codes may be amounts. */
static steadfit_status has_codes(const sf_frame *frame, bool *are_codes, steadfit_error *error) {
    sf_frame_column *column = frame->target;
    const sf_loss_kind *loss = frame->options->objective.loss;
    const bool are_classes = sf_options_ask_for_classes(frame->options);
    const int32_t limit = are_classes || column->contents.has_leading_zeros
                              ? SF_MAX_CLASSES
                              : SF_MOST_IMPLIED_CLASSES;
    int32_t count = 0;
    int32_t code = -1;
    if (loss == NULL || are_classes) {
        SF_TRY(find_code(frame, limit, &count, &code, error));
    }
    if (code >= 0 && count <= limit) {
        SF_TRY(sf_turn_into_words(frame, column, error));
        SF_TRY(find_code(frame, limit, &count, &code, error));
    }
    *are_codes = code >= 0 && count <= limit;
    if (!*are_codes || are_classes || count <= 2) {
        return STEADFIT_OK;
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s: the target '%s' holds '%s', which may be a code or an amount; give the "
                   "column to --categorical for classes, or to --numeric for amounts",
                   frame->data->name, sf_excerpt_of_string(column->name).text,
                   sf_excerpt_of_string(sf_names_get(&column->words, code)).text);
}

/* ---- Together -------------------------------------------------------------------------- */

bool sf_target_is_text(const sf_frame *frame) {
    if (frame->model != NULL) {
        return frame->model->task.classes.count > 0 && frame->model->task.classes.values == NULL;
    }
    return frame->target->demand == SF_DEMAND_LEVELS;
}

static steadfit_status choose_type(const sf_frame *frame, bool *is_text, steadfit_error *error) {
    sf_frame_column *column = frame->target;
    *is_text = sf_target_is_text(frame);
    if (frame->model != NULL || column->demand != SF_DEMAND_NOTHING) {
        return STEADFIT_OK;
    }
    if (sf_is_numeric(column)) {
        return sf_cells_meaning(column, SF_NOT_MISSING & ~SF_USABLE_NUMBERS) > 0
                   ? STEADFIT_OK
                   : has_codes(frame, is_text, error);
    }
    *is_text = true;
    column->is_mixed = sf_cells_meaning(column, SF_ANY_NUMBERS) > 0;
    return sf_refuse_mixture(frame, column, error);
}

steadfit_status sf_read_targets(const sf_frame *frame, steadfit_error *error) {
    sf_frame_column *column = frame->target;
    SF_TRY(sf_study_column(frame, column, error));
    if (sf_cells_meaning(column, SF_NOT_MISSING) == 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: the target '%s' is missing in every row",
                       frame->data->name, sf_excerpt_of_string(column->name).text);
    }
    bool is_text = false;
    SF_TRY(choose_type(frame, &is_text, error));
    if (is_text) {
        return number_classes(frame, error);
    }
    SF_TRY(sf_refuse_strays(frame, column, SF_USABLE_NUMBERS, error));
    sf_resolve_numbers(frame, column);
    return STEADFIT_OK;
}

/* ---- A second header ------------------------------------------------------------------- */

/* How many rows have the same level as this one. */
static double copies_of_level(const sf_frame_column *column, int64_t row) {
    const int32_t own = sf_cell_word(sf_frame_cell(column, row));
    if (own == SF_NO_WORD || column->level_of_word[own] < 0) {
        return INFINITY;
    }
    double copies = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        copies += column->level_of_word[word] == column->level_of_word[own]
                      ? column->contents.copies[word]
                      : 0;
    }
    return copies;
}

static steadfit_status refuse_rare_row(const sf_frame *frame, double code, double copies,
                                       steadfit_error *error) {
    int64_t row = 0;
    while (row < frame->rows && frame->target->cells[row] != code) {
        row++;
    }
    int32_t rare = 0;
    for (int32_t j = 0; j < frame->feature_count && row < frame->rows; j++) {
        const sf_frame_column *column = frame->features[j];
        const bool is_category = column->encoding.kind == SF_COLUMN_CATEGORY;
        if (is_category && copies_of_level(column, row) > copies) {
            return STEADFIT_OK;
        }
        rare += is_category;
    }
    return rare < 2 ? STEADFIT_OK
                    : SF_FAIL(error, STEADFIT_BAD_DATA,
                              "%s, line %lld: this looks like another header, as no cell is like "
                              "those of its column; keep one table in the file or, if it is data, "
                              "give the target to --categorical",
                              frame->data->name, (long long)sf_data_line_at(frame->data, row));
}

steadfit_status sf_refuse_second_header(const sf_frame *frame, steadfit_error *error) {
    enum { MOST_CLASSES = 10, RARE_IS_ONE_IN = 20 };
    steadfit_cluster *cluster = frame->data->cluster;
    const int32_t classes = frame->data->class_name_count;
    bool has_numbers = false;
    for (int32_t j = 0; j < frame->feature_count; j++) {
        has_numbers |= sf_column_is_numeric(&frame->features[j]->encoding);
    }
    if (classes < 3 || classes > MOST_CLASSES || has_numbers || frame->target->is_declared) {
        return STEADFIT_OK;
    }
    double copies[MOST_CLASSES] = {0};
    for (int64_t row = 0; row < frame->rows; row++) {
        if (!isnan(frame->target->cells[row])) {
            copies[(int32_t)frame->target->cells[row]]++;
        }
    }
    sf_sum_across(cluster, classes, copies);
    const double rows = (double)sf_total_count(cluster, frame->rows);
    for (int32_t k = 0; k < classes; k++) {
        if (copies[k] > 0 && RARE_IS_ONE_IN * copies[k] <= rows) {
            SF_TRY(sf_agree(cluster, refuse_rare_row(frame, k, copies[k], error), error));
        }
    }
    return STEADFIT_OK;
}
