/* Reading many cells at once, in two steps that do not branch on the text: find where every cell
 * stops, and then convert a whole column. They take the regular text that fills most files and
 * decline the rest, which the parsers then read a cell at a time. All need SF_TEXT_PADDING. */
#ifndef SF_SCAN_BULK_H
#define SF_SCAN_BULK_H

#include <stdint.h>

#include "base/cell.h"
#include "base/run.h"

/* A list of stops has the place of each byte that ends a cell, after a -1 for the text's start.
 * It needs room for one stop a byte, and these. */
enum { SF_SPARE_STOPS = 80 };

/* Cell k lies between stops[k * stride] and the next stop. */
typedef struct sf_cell_run {
    const char *text;
    const int32_t *stops;
    int64_t stride;
    int64_t count; /* at least SF_SHORTEST_RUN, to be converted */
} sf_cell_run;

enum { SF_SHORTEST_RUN = 4 };

static inline sf_cell sf_cell_in_run(const sf_cell_run *run, int64_t k) {
    const int32_t *stops = run->stops + k * run->stride;
    return (sf_cell){run->text + (stops[0] + 1), (size_t)(stops[1] - stops[0] - 1)};
}

typedef struct sf_split {
    int64_t cells;
    int64_t line_end_bytes;
    bool is_ascii; /* and without NUL */
    bool has_doubled_quotes;
} sf_split;

typedef struct sf_bulk_scanner {
    /* For whole lines of a table. Stops are separators outside quotes, and each CR and LF. False
     * unless all quotes enclose a whole cell, within a line. */
    bool (*split_records)(sf_cell text, char separator, int32_t *stops, sf_split *split);

    /* For "index:value index:value" up to a line end or #, which is the last stop. Returns the
     * pairs, or 0 unless colons and single spaces alternate and the end is within `most_bytes`. */
    int64_t (*split_pairs)(const char *text, int32_t most_bytes, int32_t *stops);

    /* Reads decimals below 1e15 without an exponent, correctly rounded: nearly all of up to 24
     * bytes. Any other cell gives NaN, and the result false; so does a code such as 007. */
    bool (*read_numbers)(const sf_cell_run *cells, char mark, double *values, int64_t stride);

    /* False unless every cell is one to eight digits. */
    bool (*read_indices)(const sf_cell_run *cells, int32_t *indices);
} sf_bulk_scanner;

/* NULL where the run's kernels have no vectors wide enough. */
const sf_bulk_scanner *sf_bulk_scanner_for(const sf_run *run);

#endif
