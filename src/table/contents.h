/* Finding out what a table's columns hold. Each function works on one column, and may run beside
 * others on other columns. */
#ifndef SF_TABLE_CONTENTS_H
#define SF_TABLE_CONTENTS_H

#include "table/frame.h"

/* Reads each word, once the cells are counted. That completes the column's contents. */
steadfit_status sf_read_words(const sf_frame *frame, sf_frame_column *column,
                              steadfit_error *error);

/* Counts the cells of one column, and reads its words. */
steadfit_status sf_study_column(const sf_frame *frame, sf_frame_column *column,
                                steadfit_error *error);

/* Replaces each word of a column that is no feature by its value. */
void sf_resolve_numbers(const sf_frame *frame, const sf_frame_column *column);

/* Makes every number of the column a word, and counts and reads it again. */
steadfit_status sf_turn_into_words(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error);

static inline sf_meaning sf_meaning_of(const sf_frame_column *column, double cell) {
    if (!isnan(cell)) {
        return SF_MEANS_NUMBER;
    }
    const int32_t word = sf_cell_word(cell);
    return word == SF_NO_WORD ? SF_MEANS_MISSING : (sf_meaning)column->contents.meanings[word];
}

/* The number or the date in the cell, or NaN. */
static inline double sf_value_of(const sf_frame_column *column, double cell) {
    const bool is_word = isnan(cell) && sf_cell_word(cell) != SF_NO_WORD;
    return is_word ? column->contents.values[sf_cell_word(cell)] : cell;
}

/* Sets of meanings. */
enum {
    SF_USABLE_NUMBERS = 1 << SF_MEANS_NUMBER | 1 << SF_MEANS_AMOUNT,
    SF_ANY_NUMBERS = SF_USABLE_NUMBERS | 1 << SF_MEANS_OTHER_MARK | 1 << SF_MEANS_TOO_LARGE,
    SF_CLEAR_DATES = 1 << SF_MEANS_DATE,
    SF_ANY_DATES = SF_CLEAR_DATES | 1 << SF_MEANS_UNCLEAR_DATE,
    SF_NOT_MISSING = ((1 << SF_MEANINGS) - 1) & ~(1 << SF_MEANS_MISSING)
};

double sf_cells_meaning(const sf_frame_column *column, unsigned meanings);

/* True if these are at least 95% of the cells that are not missing. */
bool sf_is_nearly_all(const sf_frame_column *column, unsigned meanings);

/* A usual word for a gap that the column holds, or NULL; only `wanted`, unless that is NULL. It is
 * the first in sorted order, so that a message does not depend on how the file was read. */
const char *sf_missing_spelling(const sf_frame_column *column, const char *wanted);

/* Nearly all numbers or, where 5% is less than a row, numbers and one lone word. Dashes and dots
 * that stand in for numbers do not count against it. */
bool sf_is_numeric(const sf_frame_column *column);

/* Whether a cell that is no word has decimals. */
bool sf_has_plain_fractions(const sf_frame *frame, const sf_frame_column *column);

/* For a column of percentages, a bound on them as fractions; otherwise 0. */
double sf_largest_fraction(const sf_frame_column *column);

/* For a column that is about to be read as text: turns it into words, and fails if it is rather a
 * measurement with words such as "not asked" in it. */
steadfit_status sf_refuse_mixture(const sf_frame *frame, sf_frame_column *column,
                                  steadfit_error *error);

/* Fails on the first cell that is neither missing nor of the meanings, numbers or clear dates. */
steadfit_status sf_refuse_strays(const sf_frame *frame, const sf_frame_column *column,
                                 unsigned meanings, steadfit_error *error);

/* "FILE, line 7, column 'x': the value 'abc' CAUSE" */
steadfit_status sf_refuse_cell(const sf_frame *frame, const sf_frame_column *column, int64_t row,
                               steadfit_error *error, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Counts the numbers and each word of columns that lie side by side, in one pass over the rows. */
steadfit_status sf_count_cells(const sf_frame *frame, sf_frame_column *const *columns,
                               int32_t count, steadfit_error *error);

/* ---- counters.c: columns that only number the rows ------------------------------------- */

bool sf_is_named_like_id(const sf_frame *frame, const sf_frame_column *column);

/* For a column of numbers. Check its memory afterwards. */
bool sf_is_counter(const sf_frame *frame, sf_frame_column *column);

sf_column sf_counter_encoding(const sf_frame *frame, const sf_frame_column *column);

#endif
