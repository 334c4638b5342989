#include "table/contents.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "table/frame.h"
#include "table/marks.h"
#include "table/spelling.h"

/* ---- Reading the words ----------------------------------------------------------------- */

static bool is_declared_missing(const sf_frame *frame, const sf_frame_column *column,
                                sf_cell text) {
    const char *end = text.text + text.length;
    double number = 0;
    if (sf_names_find(&frame->missing_words, text.text, text.length) >= 0) {
        return true;
    }
    if (frame->missing_numbers.count == 0 || column->is_verbatim ||
        sf_scan_number(text.text, end, column->contents.mark, &number) != end) {
        return false;
    }
    return sf_names_find(&frame->missing_numbers, (const char *)&number, sizeof number) >= 0;
}

/* Whether the model may have met 1 and 0 in the column. */
static bool may_be_indicator(const sf_frame *frame, const sf_frame_column *column) {
    const sf_column *encoding = &column->encoding;
    return frame->model != NULL && encoding->kind == SF_COLUMN_NUMBER && encoding->unit == NULL &&
           encoding->fill >= 0 && encoding->fill <= 1;
}

static sf_spelling read_word(const sf_frame *frame, const sf_frame_column *column, int32_t word) {
    const sf_cell text = sf_names_cell(&column->words, word);
    if (is_declared_missing(frame, column, text)) {
        return (sf_spelling){SF_MEANS_MISSING, NAN, .unit = {"", 0}};
    }
    if (column->is_verbatim) {
        return (sf_spelling){SF_MEANS_TEXT, NAN, .unit = {"", 0}};
    }
    if (may_be_indicator(frame, column) && sf_truth_of(text) >= 0) {
        return (sf_spelling){SF_MEANS_NUMBER, sf_truth_of(text), .unit = {"", 0}};
    }
    return sf_read_spelling(text, column->contents.mark);
}

static void change_meaning(sf_contents *contents, int32_t word, sf_meaning meaning, double value) {
    contents->of_meaning[contents->meanings[word]] -= contents->copies[word];
    contents->of_meaning[meaning] += contents->copies[word];
    contents->meanings[word] = (uint8_t)meaning;
    contents->values[word] = value;
}

/* The unit that nearly every cell has, if there is one (Boyer and Moore's majority vote). */
static sf_cell common_unit(const sf_frame *frame, const sf_frame_column *column) {
    const sf_contents *contents = &column->contents;
    sf_cell leader = {"", 0};
    double lead = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        if (contents->meanings[word] == SF_MEANS_AMOUNT) {
            const sf_cell unit = read_word(frame, column, word).unit;
            lead +=
                sf_is_same_text(unit, leader) ? contents->copies[word] : -contents->copies[word];
            leader = lead < 0 ? unit : leader;
            lead = fabs(lead);
        }
    }
    return leader;
}

/* Amounts in any other unit than the column's are text. */
static steadfit_status decide_unit(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error) {
    sf_contents *contents = &column->contents;
    sf_cell unit = sf_cell_of(column->encoding.unit == NULL ? "" : column->encoding.unit);
    const bool is_trained = frame->model != NULL && column->role == SF_ROLE_FEATURE;
    if (!is_trained && 20 * contents->of_meaning[SF_MEANS_AMOUNT] >=
                           19 * sf_cells_meaning(column, SF_ANY_NUMBERS)) {
        unit = common_unit(frame, column);
    }
    for (int32_t word = 0; word < column->words.count; word++) {
        if (contents->meanings[word] == SF_MEANS_AMOUNT &&
            (unit.length == 0 || !sf_is_same_text(read_word(frame, column, word).unit, unit))) {
            change_meaning(contents, word, SF_MEANS_TEXT, NAN);
        }
    }
    char *copy = SF_NEW(&column->memory, char, (int64_t)unit.length + 1);
    if (copy == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    contents->unit = unit.length == 0 ? NULL : memcpy(copy, unit.text, unit.length);
    return STEADFIT_OK;
}

/* A day past the 12th shows the order. Without one, a model remembers it. */
static sf_date_order find_date_order(const sf_frame_column *column) {
    double lead_of_days = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        if (column->contents.meanings[word] == SF_MEANS_UNCLEAR_DATE) {
            const sf_cell text = sf_names_cell(&column->words, word);
            double days = 0;
            lead_of_days += column->contents.copies[word] *
                            ((sf_read_date(text, SF_DAY_FIRST, &days) == SF_CLEAR_DATE) -
                             (sf_read_date(text, SF_MONTH_FIRST, &days) == SF_CLEAR_DATE));
        }
    }
    if (lead_of_days == 0) {
        return column->encoding.date_order;
    }
    return lead_of_days > 0 ? SF_DAY_FIRST : SF_MONTH_FIRST;
}

static void decide_date_order(sf_frame_column *column) {
    sf_contents *contents = &column->contents;
    contents->date_order = find_date_order(column);
    for (int32_t word = 0; word < column->words.count; word++) {
        double days = 0;
        if (contents->meanings[word] == SF_MEANS_UNCLEAR_DATE &&
            sf_read_date(sf_names_cell(&column->words, word), contents->date_order, &days) ==
                SF_CLEAR_DATE) {
            change_meaning(contents, word, SF_MEANS_DATE, days);
        }
    }
}

static bool is_for_levels(const sf_frame_column *column) {
    return sf_is_read_as_text(column) || sf_role_groups_rows(column->role);
}

steadfit_status sf_read_words(const sf_frame *frame, sf_frame_column *column,
                              steadfit_error *error) {
    sf_contents *contents = &column->contents;
    const bool is_in_doubt = sf_decide_mark(frame, column);
    bool has_amounts = false;
    double texts = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        if (frame->missing_words.count == 0 &&
            sf_is_plainly_text(sf_names_cell(&column->words, word))) {
            contents->meanings[word] = SF_MEANS_TEXT;
            contents->values[word] = NAN;
            texts += contents->copies[word];
            continue;
        }
        const sf_spelling spelling = read_word(frame, column, word);
        const bool is_usable = (1 << spelling.meaning & (SF_USABLE_NUMBERS | SF_CLEAR_DATES)) != 0;
        contents->meanings[word] = (uint8_t)spelling.meaning;
        contents->values[word] = is_usable ? spelling.value : NAN;
        contents->of_meaning[spelling.meaning] += contents->copies[word];
        has_amounts |= spelling.meaning == SF_MEANS_AMOUNT;
        contents->has_accounting_negatives |= is_usable && spelling.is_accounting_negative;
        contents->has_leading_zeros |= spelling.meaning == SF_MEANS_NUMBER &&
                                       contents->copies[word] > 0 &&
                                       sf_has_leading_zero(sf_names_cell(&column->words, word));
    }
    contents->of_meaning[SF_MEANS_TEXT] += texts;
    if (contents->of_meaning[SF_MEANS_UNCLEAR_DATE] > 0) {
        decide_date_order(column);
    }
    if (has_amounts) {
        SF_TRY(decide_unit(frame, column, error));
    }
    const bool matters = !is_for_levels(column) && sf_is_nearly_all(column, SF_ANY_NUMBERS);
    return is_in_doubt && matters ? sf_ask_for_mark(frame, column, error) : STEADFIT_OK;
}

steadfit_status sf_study_column(const sf_frame *frame, sf_frame_column *column,
                                steadfit_error *error) {
    SF_TRY(sf_count_cells(frame, &column, 1, error));
    return sf_read_words(frame, column, error);
}

void sf_resolve_numbers(const sf_frame *frame, const sf_frame_column *column) {
    for (int64_t row = 0; column->words.count > 0 && row < frame->rows; row++) {
        column->cells[row] = sf_value_of(column, column->cells[row]);
    }
}

steadfit_status sf_turn_into_words(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error) {
    if (column->contents.plain_numbers == 0 && frame->row_weights == NULL) {
        return STEADFIT_OK;
    }
    SF_SCOPED_NAMES(numbers);
    const int32_t first = column->words.count;
    for (int64_t row = 0; row < frame->rows; row++) {
        const double number = sf_frame_cell(column, row) + 0.0; /* -0 becomes 0 */
        if (isnan(number)) {
            continue;
        }
        const int32_t rank = sf_names_add(&numbers, (const char *)&number, sizeof number);
        char text[SF_NUMBER_BYTES];
        if (rank < 0 ||
            (rank == column->words.count - first &&
             sf_names_append(&column->words, text, sf_format_number(number, text)) < 0)) {
            return SF_OUT_OF_MEMORY(error);
        }
        column->cells[row * column->stride] = sf_word_cell(first + rank);
    }
    SF_TRY(sf_join_words(frame, column, first, error));
    if (column->words.count == first) {
        return STEADFIT_OK;
    }
    column->demand = SF_DEMAND_LEVELS;
    column->had_numbers = !frame->is_file;
    return sf_study_column(frame, column, error);
}

/* ---- Questions ------------------------------------------------------------------------- */

double sf_cells_meaning(const sf_frame_column *column, unsigned meanings) {
    double cells = 0;
    for (int meaning = 0; meaning < SF_MEANINGS; meaning++) {
        cells += meanings >> meaning & 1 ? column->contents.of_meaning[meaning] : 0;
    }
    return cells;
}

bool sf_is_nearly_all(const sf_frame_column *column, unsigned meanings) {
    return 20 * sf_cells_meaning(column, meanings) >= 19 * sf_cells_meaning(column, SF_NOT_MISSING);
}

const char *sf_missing_spelling(const sf_frame_column *column, const char *wanted) {
    const char *first = NULL;
    for (int32_t word = 0; word < column->words.count; word++) {
        const char *text = sf_names_get(&column->words, word);
        if (column->contents.meanings[word] == SF_MEANS_MISSING &&
            sf_cell_is_missing(sf_cell_of(text)) && text[0] != '\0' &&
            (wanted == NULL || strcmp(text, wanted) == 0) &&
            (first == NULL || strcmp(text, first) < 0)) {
            first = text;
        }
    }
    return first;
}

/* A power of two, so that a model does not give away the row that has the largest. */
double sf_largest_fraction(const sf_frame_column *column) {
    const sf_contents *contents = &column->contents;
    if (contents->unit == NULL || strcmp(contents->unit, "%") != 0) {
        return 0;
    }
    double largest = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        if (contents->meanings[word] == SF_MEANS_AMOUNT && contents->copies[word] > 0) {
            largest = fmax(largest, fabs(contents->values[word]));
        }
    }
    return exp2(ceil(log2(1.5 * largest)));
}

/* Such a mark stands for no value, or for 0. Taking it for text would lose the measurement. */
static double count_placeholders(const sf_frame_column *column) {
    static const char *const MARKS[] = {"-", "--", "–", "—", ".", ".."};
    double cells = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        for (size_t k = 0;
             column->contents.meanings[word] == SF_MEANS_TEXT && k < sizeof MARKS / sizeof *MARKS;
             k++) {
            if (sf_is_same_text(sf_names_cell(&column->words, word), sf_cell_of(MARKS[k]))) {
                cells += column->contents.copies[word];
            }
        }
    }
    return cells;
}

bool sf_is_numeric(const sf_frame_column *column) {
    const double numbers = sf_cells_meaning(column, SF_ANY_NUMBERS);
    if (numbers <= 1) {
        return sf_is_nearly_all(column, SF_ANY_NUMBERS);
    }
    const double cells = sf_cells_meaning(column, SF_NOT_MISSING) - count_placeholders(column);
    return 20 * numbers >= 19 * cells || cells == numbers + 1;
}

bool sf_has_plain_fractions(const sf_frame *frame, const sf_frame_column *column) {
    bool found = false;
    for (int64_t row = 0; column->contents.plain_numbers > 0 && row < frame->rows && !found;
         row++) {
        const double cell = sf_frame_cell(column, row);
        found = islessgreater(cell, trunc(cell));
    }
    return sf_any(frame->data->cluster, found);
}

/* Whether the words are many different values and a few kinds of text. A unit counts as two kinds,
 * which leaves 1st, 2nd and 3rd a category. */
static bool is_measured(const sf_frame *frame, sf_frame_column *column) {
    enum { MOST_KINDS = 5, MOST_LEVELS = 10 };
    SF_SCOPED_NAMES(values);
    SF_SCOPED_NAMES(texts);
    SF_SCOPED_NAMES(units);
    bool is_kept = true;
    for (int32_t word = 0;
         word < column->words.count && texts.count + 2 * units.count <= MOST_KINDS; word++) {
        if (column->contents.copies[word] == 0 ||
            column->contents.meanings[word] == SF_MEANS_MISSING) {
            continue;
        }
        const sf_cell text = sf_names_cell(&column->words, word);
        const sf_spelling spelling = read_word(frame, column, word);
        if (spelling.meaning == SF_MEANS_TEXT) {
            is_kept &= sf_names_add(&texts, text.text, text.length) >= 0;
        } else if (values.count <= MOST_LEVELS) {
            is_kept &= sf_names_add(&values, text.text, text.length) >= 0;
        }
        if (spelling.meaning == SF_MEANS_AMOUNT) {
            is_kept &= sf_names_add(&units, spelling.unit.text, spelling.unit.length) >= 0;
        }
    }
    column->memory.failed |= !is_kept;
    return values.count > MOST_LEVELS && texts.count + 2 * units.count <= MOST_KINDS;
}

/* The first of this process's rows that counts and has one of the meanings, or -1. */
static int64_t first_row_meaning(const sf_frame *frame, const sf_frame_column *column,
                                 unsigned meanings) {
    for (int64_t row = 0; row < frame->rows; row++) {
        if ((meanings >> sf_meaning_of(column, sf_frame_cell(column, row)) & 1) != 0 &&
            (frame->row_weights == NULL || frame->row_weights[row] > 0)) {
            return row;
        }
    }
    return -1;
}

/* ---- Refusals -------------------------------------------------------------------------- */

static const char *advice_on_stray(const sf_frame *frame, const sf_frame_column *column) {
    if (column->role == SF_ROLE_FEATURE && frame->model == NULL) {
        return "; correct it, name it with --missing, or give the column to --categorical or "
               "--ignore";
    }
    if (column->role == SF_ROLE_TARGET && frame->model == NULL) {
        return "; correct it, name it with --missing, or give the column to --categorical";
    }
    return "; correct it, or name it with --missing";
}

/* Among percentages, 0.12 is a fraction, but 12 has most likely lost its sign. So has 0.5, where
 * the others stay below 2%. */
static steadfit_status refuse_bare_percentages(const sf_frame *frame, const sf_frame_column *column,
                                               steadfit_error *error) {
    const bool is_trained = frame->model != NULL && column->role == SF_ROLE_FEATURE;
    double limit = is_trained ? column->encoding.largest_fraction : sf_largest_fraction(column);
    limit = fmin(limit > 0 ? limit : INFINITY, frame->is_file ? 1 : INFINITY);
    for (int64_t row = 0; row < frame->rows; row++) {
        const double cell = sf_frame_cell(column, row);
        if (sf_meaning_of(column, cell) == SF_MEANS_NUMBER &&
            fabs(sf_value_of(column, cell)) > limit &&
            (frame->row_weights == NULL || frame->row_weights[row] > 0)) {
            return sf_refuse_cell(frame, column, row, error,
                                  "has no %% sign, in a column of percentages; write it with one");
        }
    }
    return STEADFIT_OK;
}

static steadfit_status refuse_first_stray(const sf_frame *frame, const sf_frame_column *column,
                                          unsigned meanings, steadfit_error *error) {
    const int64_t row = first_row_meaning(frame, column, SF_NOT_MISSING & ~meanings);
    if (row < 0) {
        return STEADFIT_OK;
    }
    const sf_meaning meaning = sf_meaning_of(column, sf_frame_cell(column, row));
    const char *advice = advice_on_stray(frame, column);
    if (meanings == SF_CLEAR_DATES) {
        return sf_refuse_cell(frame, column, row, error,
                              "is no date, or is unclear (write 2024-01-31)%s", advice);
    }
    if (meaning == SF_MEANS_OTHER_MARK) {
        const bool is_point = column->contents.mark == '.';
        return sf_refuse_cell(frame, column, row, error,
                              "has a decimal %s, but the file is read with a decimal %s "
                              "(--decimal)%s",
                              is_point ? "comma" : "point", is_point ? "point" : "comma", advice);
    }
    const sf_cell_type type = meaning == SF_MEANS_TOO_LARGE ? SF_CELL_TOO_LARGE : SF_CELL_WORD;
    return sf_refuse_cell(frame, column, row, error, "%s%s", sf_cell_fault(type), advice);
}

steadfit_status sf_refuse_strays(const sf_frame *frame, const sf_frame_column *column,
                                 unsigned meanings, steadfit_error *error) {
    steadfit_cluster *cluster = frame->data->cluster;
    if (sf_cells_meaning(column, SF_NOT_MISSING & ~meanings) > 0) {
        SF_TRY(sf_agree(cluster, refuse_first_stray(frame, column, meanings, error), error));
    }
    const char *unit = frame->model == NULL ? column->contents.unit : column->encoding.unit;
    return unit != NULL && strcmp(unit, "%") == 0
               ? sf_agree(cluster, refuse_bare_percentages(frame, column, error), error)
               : STEADFIT_OK;
}

steadfit_status sf_refuse_mixture(const sf_frame *frame, sf_frame_column *column,
                                  steadfit_error *error) {
    /* The numbers came too early in the file to keep their spelling, so 2.1 may have been 2.10. */
    const bool has_lost_codes =
        frame->is_file && column->is_mixed && sf_has_plain_fractions(frame, column);
    SF_TRY(sf_turn_into_words(frame, column, error));
    const bool has_dates = sf_cells_meaning(column, SF_ANY_DATES) > 0;
    if (!has_lost_codes &&
        (column->contents.has_leading_zeros ||
         sf_cells_meaning(column, 1 << SF_MEANS_UNCLEAR_DATE) > 0 || !is_measured(frame, column))) {
        return column->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
    }
    return sf_refuse_strays(frame, column, has_dates ? SF_CLEAR_DATES : SF_USABLE_NUMBERS, error);
}

steadfit_status sf_refuse_cell(const sf_frame *frame, const sf_frame_column *column, int64_t row,
                               steadfit_error *error, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    const double cell = sf_frame_cell(column, row);
    char number[SF_NUMBER_BYTES] = "";
    const char *text = number;
    if (!isnan(cell)) {
        sf_format_number(cell, number);
    } else if (sf_cell_word(cell) != SF_NO_WORD) {
        text = sf_names_get(&column->words, sf_cell_word(cell));
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, %s %lld, column '%s': the %s '%s' %s",
                   frame->data->name, frame->is_file ? "line" : "row",
                   (long long)(frame->is_file ? sf_data_line_at(frame->data, row) : row),
                   sf_excerpt_of_string(column->name).text,
                   column->role == SF_ROLE_TARGET ? "target" : "value",
                   sf_excerpt_of_string(text).text, cause);
}
