/* What a cell means that is not simply a number. */
#ifndef SF_TABLE_SPELLING_H
#define SF_TABLE_SPELLING_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/cell.h"
#include "dataset/schema.h"

typedef enum sf_meaning {
    SF_MEANS_TEXT,
    SF_MEANS_MISSING,
    SF_MEANS_NUMBER,
    SF_MEANS_AMOUNT,       /* a number with a unit: $12, 12%, 12 kg */
    SF_MEANS_OTHER_MARK,   /* a number, but only with the other decimal mark */
    SF_MEANS_TOO_LARGE,    /* infinite, or beyond sf_is_usable */
    SF_MEANS_DATE,         /* its value is in days since 1970 */
    SF_MEANS_UNCLEAR_DATE, /* or a time of day */
    SF_MEANINGS
} sf_meaning;

typedef struct sf_spelling {
    sf_meaning meaning;
    double value;
    sf_cell unit;
    bool is_accounting_negative; /* (12.5) or 12.5- */
} sf_spelling;

/* A shortcut for names and sentences: if true, sf_read_spelling would find text. */
bool sf_is_plainly_text(sf_cell word);

/* `mark` is the decimal mark. The other of point and comma may group thousands. */
sf_spelling sf_read_spelling(sf_cell word, char mark);

/* The number in the word, with or without a unit; otherwise NaN. */
double sf_amount_of(sf_cell word, char mark);

/* 1 for TRUE and 0 for FALSE, in any letter case; otherwise -1. */
int sf_truth_of(sf_cell word);

/* As in 007, which is a code. */
static inline bool sf_has_leading_zero(sf_cell cell) {
    return cell.length > 1 && cell.text[0] == '0' && sf_is_digit(cell.text[1]);
}

static inline bool sf_is_same_text(sf_cell a, sf_cell b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* ---- dates.c --------------------------------------------------------------------------- */

typedef enum sf_date_reading {
    SF_NO_DATE,
    SF_UNCLEAR_DATE, /* 01/02/24, Jan 2024, 12:30 and their like */
    SF_CLEAR_DATE
} sf_date_reading;

/* A quick look, which most words that are no date fail. */
bool sf_may_be_date(sf_cell word);

/* Reads 2024-01-31, 31 Jan 2024 or, given the order, 31/01/2024, perhaps with a time and a zone,
 * as days since the start of 1970. A time without a zone counts as UTC. */
sf_date_reading sf_read_date(sf_cell word, sf_date_order order, double *days);

/* ---- Texts that look alike ------------------------------------------------------------- */

/* Texts that people take for the same. The results live in `room` or in the text itself, and
 * their `text` is NULL when memory runs out. Bytes that are not UTF-8 stay as they are. */

/* Unicode's NFC: an accent is the same whether or not it was stored apart from its letter. */
sf_cell sf_compose(sf_cell text, sf_buffer *room);

/* Equal for texts that differ only in letter case, character width or invisible characters. */
sf_cell sf_fold(sf_cell text, sf_buffer *room);

/* Equal for texts that differ only in letter case, character width, spaces, underscores or a
 * final period. */
sf_cell sf_loose_key(sf_cell text, sf_buffer *room);

#endif
