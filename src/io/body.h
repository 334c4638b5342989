/* What the rows of a table look like, judged by the first of them. One comparison with it tells a
 * title, a header or a row of labels from a row of data. */
#ifndef SF_IO_BODY_H
#define SF_IO_BODY_H

#include "base/arena.h"
#include "base/names.h"
#include "io/sample.h"

typedef struct sf_body {
    const sf_names *missing_words; /* --missing; the caller's to set */
    const sf_record **rows;
    int32_t count;
    int64_t width;
    uint8_t *kinds; /* what each column is known to hold */
} sf_body;

static inline bool sf_body_lacks(const sf_body *body, sf_cell cell) {
    return sf_cell_is_missing(cell) ||
           sf_names_find(body->missing_words, cell.text, cell.length) >= 0;
}

/* Takes the first of the records, except those that repeat `header` or a record between the two. It
 * may be NULL. Of a wide table it studies only the first columns, and `also`. False when memory
 * runs out. */
bool sf_body_study(const sf_record *records, int32_t count, const sf_record *header, int64_t width,
                   int64_t also, sf_arena *memory, sf_body *body);

/* How many cells are like their column's, and how many are not. An empty cell is neither, and so is
 * any in a column of free text. */
typedef struct sf_likeness {
    int like, unlike;
    int like_numbers, unlike_numbers; /* those of them in columns of numbers or dates */
} sf_likeness;

/* Adds one cell. One that `is_inside` the body is not compared with itself. */
void sf_compare_cell(const sf_body *body, int64_t j, sf_cell cell, bool is_inside,
                     sf_likeness *likeness);

/* The record's first cell stands in the column `shift`. */
sf_likeness sf_compare_record(const sf_body *body, const sf_record *record, int64_t shift,
                              bool is_inside);

/* Whether most of the column's cells are numbers or dates. */
bool sf_holds_numbers(const sf_body *body, int64_t j);

/* Whether hardly any of its cells is the only one of its kind. */
bool sf_has_usual_levels(const sf_body *body, int64_t j);

/* The rows whose cell in the column is spelled so. */
int32_t sf_body_copies(const sf_body *body, int64_t j, sf_cell cell);

#endif
