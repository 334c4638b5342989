#include "io/labels.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "io/source.h"
#include "model/model.h"
#include "table/frame.h"

/* "FILE, line 7: the label 'abc' CAUSE" */
static steadfit_status fail_at(const sf_labels *labels, int64_t line, sf_cell cell,
                               const char *cause, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, line %lld: the label '%s' %s", labels->data->name,
                   (long long)line, sf_excerpt_of(cell.text, cell.length).text, cause);
}

/* Predictions need no targets, so with a model the failure is kept for whoever asks for them. */
static steadfit_status give_up_at(const sf_labels *labels, int64_t line, sf_cell cell,
                                  const char *cause, steadfit_error *error) {
    if (labels->model == NULL) {
        return fail_at(labels, line, cell, cause, error);
    }
    steadfit_error reason;
    (void)fail_at(labels, line, cell, cause, &reason);
    labels->data->why_no_targets = sf_arena_copy_text(&labels->data->memory, reason.message);
    return labels->data->why_no_targets == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static bool expects_text(const sf_labels *labels) {
    return labels->model != NULL && labels->model->task.classes.count > 0 &&
           labels->model->task.classes.values == NULL;
}

static sf_cell first_word(const sf_labels *labels) {
    return sf_names_cell(&labels->words, 0);
}

/* As text, each such number would become a class. */
static bool is_number_with_commas(sf_cell cell) {
    if (memchr(cell.text, ',', cell.length) == NULL) {
        return false;
    }
    for (size_t k = 0; k < cell.length; k++) {
        if (strchr("0123456789+-.,eE", cell.text[k]) == NULL) {
            return false;
        }
    }
    return true;
}

static steadfit_status number_word(sf_labels *labels, sf_cell cell, int64_t line, double *target,
                                   steadfit_error *error) {
    const int32_t known = labels->words.count;
    const int32_t number = sf_names_add(&labels->words, cell.text, cell.length);
    *target = number;
    if (number < 0) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (number < known) {
        return STEADFIT_OK;
    }
    if (!sf_is_utf8(cell.text, cell.length)) {
        return fail_at(labels, line, cell, SF_NOT_UTF8, error);
    }
    if (is_number_with_commas(cell)) {
        return give_up_at(labels, line, cell,
                          "has a comma; write one number, with a point for its decimals", error);
    }
    if (number >= SF_MAX_CLASSES) {
        return give_up_at(labels, line, cell, "is a class beyond the limit of 100,000", error);
    }
    return STEADFIT_OK;
}

static steadfit_status refuse_words(const sf_labels *labels, steadfit_error *error) {
    return fail_at(labels, labels->first_word_line, first_word(labels),
                   "is not a number, as other labels are", error);
}

/* 2.1 and 2.10, or two long ids, would become one class. */
static steadfit_status check_spelling(sf_labels *labels, const sf_label *label, int64_t line,
                                      steadfit_error *error) {
    const int32_t known = labels->values.count;
    const int32_t value =
        sf_names_add(&labels->values, (const char *)&label->number, sizeof label->number);
    const size_t sign = label->cell.text[0] == '+';
    const sf_cell text = {label->cell.text + sign, label->cell.length - sign};
    if (value < 0 ||
        (value == known && sf_names_append(&labels->spellings, text.text, text.length) < 0)) {
        return SF_OUT_OF_MEMORY(error);
    }
    labels->may_be_classes =
        labels->values.count <= (labels->are_classes ? SF_MAX_CLASSES : SF_MOST_IMPLIED_CLASSES);
    if (labels->clash.status == STEADFIT_OK &&
        !sf_is_same_text(text, sf_names_cell(&labels->spellings, value))) {
        (void)fail_at(labels, line, label->cell,
                      "is the same number as an earlier one that is spelled otherwise; if they are "
                      "different classes, put a letter before every label, and for amounts give "
                      "--loss squared",
                      &labels->clash);
    }
    return STEADFIT_OK;
}

static steadfit_status add_label(sf_labels *labels, const sf_label *label, int64_t line,
                                 double *target, steadfit_error *error) {
    if (label->type == SF_CELL_NUMBER) {
        labels->first_number_line = labels->number_rows++ == 0 ? line : labels->first_number_line;
        *target = label->number;
        if (labels->may_be_classes && (*target != trunc(*target) || !sf_is_short_number(*target))) {
            SF_TRY(check_spelling(labels, label, line, error));
        }
    } else if (label->type == SF_CELL_WORD) {
        labels->first_word_line = labels->word_rows++ == 0 ? line : labels->first_word_line;
        SF_TRY(number_word(labels, label->cell, line, target, error));
    } else {
        return give_up_at(labels, line, label->cell, sf_cell_fault(label->type), error);
    }
    if (labels->word_rows > 0 && labels->number_rows > 0 && !expects_text(labels)) {
        return refuse_words(labels, error);
    }
    return STEADFIT_OK;
}

steadfit_status sf_labels_add(sf_labels *labels, const sf_label *added, size_t count,
                              int64_t first_line, steadfit_error *error) {
    double *targets = sf_buffer_extend(&labels->data->storage.targets, count * sizeof *targets);
    bool *is_word = sf_buffer_extend(&labels->is_word, count * sizeof *is_word);
    if (targets == NULL || is_word == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (size_t k = 0; k < count && labels->data->why_no_targets == NULL; k++) {
        is_word[k] = added[k].type == SF_CELL_WORD;
        SF_TRY(add_label(labels, &added[k], first_line + added[k].line, &targets[k], error));
    }
    return STEADFIT_OK;
}

/* Among a model's text classes, a number is one more class, under its canonical name. */
static steadfit_status turn_numbers_into_words(sf_labels *labels, steadfit_error *error) {
    const int64_t rows = labels->word_rows + labels->number_rows;
    double *targets = labels->data->storage.targets.start;
    const bool *is_word = labels->is_word.start;
    for (int64_t row = 0; row < rows && labels->data->why_no_targets == NULL; row++) {
        if (!is_word[row]) {
            char text[SF_NUMBER_BYTES];
            const sf_cell cell = {text, sf_format_number(targets[row] + 0.0, text)};
            SF_TRY(number_word(labels, cell, labels->first_number_line, &targets[row], error));
        }
    }
    return STEADFIT_OK;
}

/* Numbers the words of all processes in the order in which the file has them. */
static steadfit_status join_words(sf_labels *labels, steadfit_error *error) {
    steadfit_cluster *cluster = labels->data->cluster;
    const bool is_mixed = sf_any(cluster, labels->number_rows > 0) && labels->word_rows > 0;
    SF_TRY(sf_agree(cluster, is_mixed ? refuse_words(labels, error) : STEADFIT_OK, error));
    SF_SCOPED_NAMES(all);
    all = labels->words;
    labels->words = (sf_names){0};
    const int32_t shift = sf_join_names(cluster, &all, 0);
    for (int32_t k = 0; k < all.count && shift >= 0; k++) {
        const sf_cell word = sf_names_cell(&all, k);
        if (sf_names_add(&labels->words, word.text, word.length) < 0) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    double *targets = labels->data->storage.targets.start;
    for (int64_t row = 0; row < labels->word_rows && shift >= 0; row++) {
        const sf_cell word = sf_names_cell(&all, shift + (int32_t)targets[row]);
        targets[row] = sf_names_find(&labels->words, word.text, word.length);
    }
    return shift >= 0 ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

steadfit_status sf_labels_finish(sf_labels *labels, steadfit_error *error) {
    steadfit_data *data = labels->data;
    const steadfit_error *clash = &labels->clash;
    SF_TRY(sf_agree(data->cluster,
                    labels->may_be_classes && clash->status != STEADFIT_OK
                        ? SF_FAIL(error, clash->status, "%s", clash->message)
                        : STEADFIT_OK,
                    error));
    if (data->cluster != NULL) {
        SF_TRY(join_words(labels, error));
    }
    if (data->why_no_targets == NULL && labels->word_rows > 0 && labels->number_rows > 0) {
        SF_TRY(turn_numbers_into_words(labels, error));
    }
    if (data->why_no_targets != NULL || data->storage.targets.start == NULL) {
        sf_buffer_release(&data->storage.targets);
        return STEADFIT_OK;
    }
    data->targets = data->storage.targets.start;
    if (labels->words.count > 0) {
        const char **names = SF_NEW(&data->memory, const char *, labels->words.count);
        for (int32_t k = 0; names != NULL && k < labels->words.count; k++) {
            names[k] = sf_arena_copy_text(&data->memory, sf_names_get(&labels->words, k));
        }
        data->class_names = names;
        data->class_name_count = labels->words.count;
    }
    return data->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

void sf_labels_release(sf_labels *labels) {
    sf_names_release(&labels->words);
    sf_names_release(&labels->values);
    sf_names_release(&labels->spellings);
    sf_buffer_release(&labels->is_word);
}
