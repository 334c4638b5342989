/* The decimal mark. 1.234 and 1,234 are each two numbers, a factor of 1,000 apart, so they are read
 * only where the user, the model or other cells leave no doubt. */
#ifndef SF_TABLE_MARKS_H
#define SF_TABLE_MARKS_H

#include "table/frame.h"

/* What a column's cells say of the mark. */
typedef struct sf_mark_evidence {
    int64_t points, commas; /* cells that are numbers with only that mark */
    int64_t lists;          /* cells such as 1,3, which may be ticked answers, and cast no vote */
    char doubtful;          /* the mark in cells such as 1,234, or 0 if there are none */
    bool has_thousands;     /* some of them are no thirds, as 1.333 and 2.667 are */
    double largest_whole;
} sf_mark_evidence;

/* Returns whether the cell is a number with either mark. In a file whose usual mark is the comma,
 * 1,3 is one like any other. */
bool sf_weigh_mark(sf_cell cell, char usual_mark, sf_mark_evidence *evidence);

/* 0 if nothing has shown it. */
static inline char sf_elected_mark(const sf_mark_evidence *evidence) {
    if (evidence->commas > evidence->points) {
        return ',';
    }
    return evidence->points > 0 ? '.' : 0;
}

/* Sets the frame's marks. `shown` is what its first rows show, or 0. `separator` is 0 for a table
 * that has none to go by. */
void sf_frame_choose_mark(sf_frame *frame, char shown, char separator);

/* The mark that numbers are parsed with, until their column has been seen whole. */
static inline char sf_frame_mark(const sf_frame *frame) {
    if (frame->mark != 0) {
        return frame->mark;
    }
    return frame->usual_mark != 0 ? frame->usual_mark : '.';
}

/* What a column that starts with this evidence must keep as words, to tell in the end whether it is
 * in doubt. */
sf_spellings sf_spellings_for_mark(const sf_frame *frame, const sf_mark_evidence *start);

/* Sets the mark of the column's contents, and says whether its numbers are still in doubt. */
bool sf_decide_mark(const sf_frame *frame, sf_frame_column *column);

/* Fails at the first cell that is in doubt. */
steadfit_status sf_ask_for_mark(const sf_frame *frame, const sf_frame_column *column,
                                steadfit_error *error);

/* Leaves the mark in the schema, once the columns are typed. */
void sf_record_mark(const sf_frame *frame);

#endif
