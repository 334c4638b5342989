/* What a cell means that is not simply a number. */
#ifndef SF_TABLE_SPELLING_H
#define SF_TABLE_SPELLING_H

#include <stdint.h>

#include "base/cell.h"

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

/* How many cells are numbers with only one of the two decimal marks. */
typedef struct sf_mark_votes {
    int64_t points, commas;
} sf_mark_votes;

/* Returns the mark in a word that reads differently with each, as 1,234 does; otherwise 0. */
char sf_vote_on_mark(sf_cell word, sf_mark_votes *votes);

/* 0 if nothing has shown it. */
static inline char sf_elected_mark(sf_mark_votes votes) {
    if (votes.commas > votes.points) {
        return ',';
    }
    return votes.points > 0 ? '.' : 0;
}

#endif
