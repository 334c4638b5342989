/* The syntax of a table: separators, quotes and line ends, after RFC 4180. Blanks around a cell
 * are dropped, and a quote has a meaning only at the start of a cell. libcsv takes longer just
 * to split the cells than a whole read takes here. */
#ifndef SF_SCAN_CSV_H
#define SF_SCAN_CSV_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cell.h"
#include "steadfit.h"

#define SF_OPEN_QUOTE ": a quote is never closed"

typedef struct sf_csv {
    char separator;
    char *at;
    char *end;    /* *end is a line feed, and SF_TEXT_PADDING follows */
    int64_t line; /* line ends that have been passed */
} sf_csv;

/* Reads a copy in `room`, and so leaves the text as it is. All NULL when memory runs out. */
sf_csv sf_csv_on_copy(char separator, const char *text, size_t length, sf_buffer *room);

/* How many bytes, from the start of a record, are sure to be whole records. */
size_t sf_csv_whole_records(char separator, const char *text, size_t length);

/* Reads a cell, and stops at the separator or line end after it. Quotes are undone in place.
 * A fault's message follows "FILE, line N". */
steadfit_status sf_csv_cell(sf_csv *csv, sf_cell *cell, steadfit_error *fault);

/* Passes the line end at `at`. */
static inline void sf_csv_end_record(sf_csv *csv) {
    csv->at += csv->at < csv->end ? sf_line_end_length(csv->at) : 0;
    csv->at = csv->at < csv->end ? csv->at : csv->end;
    csv->line++;
}

/* Passes the next record if none of its cells holds anything. */
bool sf_csv_skip_empty(sf_csv *csv);

/* Passes the next record if it has just these cells, quoted or not, perhaps after a byte-order
 * mark. */
bool sf_csv_skip_same(sf_csv *csv, const sf_cell *cells, int64_t count);

/* For columns that are lined up with blanks: shortens the rest of the text in place, to one space
 * between cells and none around a record. */
void sf_csv_squeeze(sf_csv *csv);

/* Replaces `cells` by the next record's sf_cells, of which it keeps at most `limit`, and counts
 * them all. */
steadfit_status sf_csv_next(sf_csv *csv, size_t limit, sf_buffer *cells, size_t *count,
                            steadfit_error *fault);

/* ---- Lists ----------------------------------------------------------------------------- */

/* The items of an option such as --ignore A,B. They are written as a table's cells are, so one that
 * holds a comma goes in double quotes. A line end also parts them. */

/* The items lie in order in one copy of the text. Some may be empty. */
typedef struct sf_list {
    sf_cell *items;
    int64_t count;
} sf_list;

/* NULL has no items. `option` is for messages. */
steadfit_status sf_list_read(const char *option, const char *text, sf_arena *memory, sf_list *list,
                             steadfit_error *error);

#endif
