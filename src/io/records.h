/* From the records of a table to the cells of a frame. */
#ifndef SF_IO_RECORDS_H
#define SF_IO_RECORDS_H

#include "io/chunks.h"
#include "io/heading.h"
#include "io/vocabulary.h"
#include "scan/cell_scan.h"

/* Parses the rest of the file. A record has a cell for each of the frame's columns, and may have
 * empty ones after them, up to the heading's width. */
steadfit_status sf_records_parse(sf_reader *reader, sf_frame *frame, sf_syntax syntax,
                                 const sf_heading *heading);

/* ---- cells.c: what becomes of the text of one cell ------------------------------------- */

enum { SF_NO_CELL = -1 };

/* What one thread knows of one column. */
typedef struct sf_column_notes {
    sf_vocabulary vocabulary;
    bool has_few_numbers; /* that the scanner can read, in its last block */
} sf_column_notes;

/* What the threads share of a table that is being read. */
typedef struct sf_layout {
    sf_frame *frame;
    const sf_heading *heading;
    char separator;
    bool is_aligned;
    char mark;
    int32_t width;
    sf_spellings *kept;        /* the columns', side by side */
    int64_t *repeated_headers; /* for each thread */
    int32_t *places;           /* features first, then target, weight and group; or SF_NO_CELL */
    sf_column_notes **notes;   /* for each thread, and then each column */
    const sf_bulk_scanner *scanner; /* or NULL */
} sf_layout;

static inline bool sf_keeps_spelling(const sf_layout *plan, int32_t j, sf_cell cell) {
    const sf_spellings kept = plan->kept[j];
    if (kept == SF_KEEP_ALL || sf_has_leading_zero(cell)) {
        return true;
    }
    if (kept == SF_KEEP_WHOLE) {
        return cell.length > 1 && cell.length <= strlen("-850") &&
               memchr(cell.text, plan->mark, cell.length) == NULL;
    }
    if (kept != SF_KEEP_DOUBTFUL) {
        return kept == SF_KEEP_DECIMALS && memchr(cell.text, plan->mark, cell.length) != NULL;
    }
    const size_t sign = cell.text[0] == '-' || cell.text[0] == '+';
    const size_t length = cell.length - sign;
    return length >= strlen("1.234") && length <= strlen("123.456") &&
           cell.text[cell.length - 4] == plan->mark && cell.text[sign] != '0';
}

/* Reads a cell of column j that is a short number, unless it must keep its spelling. */
static inline bool sf_read_plain_number(const sf_layout *plan, int32_t j, sf_cell cell,
                                        double *value) {
    return (plan->kept[j] == SF_KEEP_NONE || !sf_keeps_spelling(plan, j, cell)) &&
           sf_read_short_number(cell, plan->mark, value);
}

/* Passes the next record if it repeats the header or a row of its labels. */
static inline bool sf_skip_heading(const sf_layout *plan, sf_csv *csv) {
    const sf_heading *heading = plan->heading;
    for (int32_t k = 0; k < heading->repeatable_count; k++) {
        const sf_record *record = &heading->repeatable[k];
        /* Most rows differ in their first byte. */
        const bool is_plain = (unsigned char)(*csv->at - '#') <= '~' - '#';
        if ((!is_plain || record->cells[0].length == 0 || *csv->at == record->cells[0].text[0]) &&
            sf_csv_skip_same(csv, record->cells, record->count)) {
            return true;
        }
    }
    return false;
}

/* For a cell of column j, without its quotes, that is no plain number. Text that `is_ascii` needs
 * no check. */
steadfit_status sf_keep_cell(const sf_layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                             sf_chunk *chunk, double *kept);

/* For a column without a place: an id is kept, and one past the header's names must be empty. */
steadfit_status sf_keep_unplaced(const sf_layout *plan, int32_t j, sf_cell cell, sf_chunk *chunk);

/* ---- blocks.c: the quick way, for regular records, a column at a time ------------------ */

/* Where the block that starts at the next record would end: after a line, or at its start. */
char *sf_end_of_block(const sf_layout *plan, const sf_csv *csv);

/* Adds the rows up to `end` to the chunk and moves `csv` there or, if they are not regular, does
 * nothing. */
steadfit_status sf_read_block(const sf_layout *plan, sf_csv *csv, char *end, sf_chunk *chunk);

#endif
