/* The syntax of a table: separators, quotes and line ends, after RFC 4180. Blanks around a cell
 * are dropped, and a quote has a meaning only at the start of a cell. */
#ifndef SF_IO_CSV_H
#define SF_IO_CSV_H

#include <stdint.h>

#include "base/buffer.h"
#include "io/cell.h"
#include "steadfit.h"

typedef struct sf_csv {
    char separator;
    char *at;
    char *end;    /* *end is a line feed */
    int64_t line; /* line ends that have been passed */
} sf_csv;

/* The most frequent of comma, semicolon and tab outside the quotes of the first line. */
char sf_csv_find_separator(const char *text, size_t length);

/* How many bytes, from the start of a record, are sure to be whole records. */
size_t sf_csv_whole_records(char separator, const char *text, size_t length);

/* Replaces `cells` by the next record's sf_cells, of which it keeps at most `limit`, and counts
 * them all. Quotes are undone in place. A fault's message follows "FILE, line N". */
steadfit_status sf_csv_next(sf_csv *csv, size_t limit, sf_buffer *cells, size_t *count,
                            steadfit_error *fault);

/* True if no cell holds anything. */
bool sf_csv_is_empty(const sf_buffer *cells);

#endif
