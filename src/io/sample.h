/* The first records of a table, split into cells, to decide from them how to read it. */
#ifndef SF_IO_SAMPLE_H
#define SF_IO_SAMPLE_H

#include "scan/csv.h"

typedef struct sf_syntax {
    char separator;
    bool is_aligned; /* any run of blanks is the separator, which is a space */
} sf_syntax;

/* One with a fault has a single empty cell, and ends with its line. */
typedef struct sf_record {
    const sf_cell *cells;
    int64_t count;
    int64_t position;       /* the records before it, with the empty ones */
    int64_t line, end_line; /* the lines before its start, and up to its end */
    bool starts_quoted;
    bool has_fault;
} sf_record;

static inline sf_cell sf_record_cell(const sf_record *record, int64_t j) {
    return j >= 0 && j < record->count ? record->cells[j] : (sf_cell){"", 0};
}

/* Empty records are not listed. */
typedef struct sf_text_sample {
    sf_syntax syntax;
    sf_record *records;
    int32_t count;
    bool is_whole;        /* the file has no more */
    steadfit_error fault; /* the first record's that has one; it follows "FILE, line N" */
    sf_buffer text, cells, list;
} sf_text_sample;

/* Reads whole records from a copy of the file's start: enough for titles, a header, the `skipped`
 * rows and a body. False when memory runs out. */
bool sf_sample_read(sf_cell start, bool is_whole, sf_syntax syntax, int32_t skipped,
                    sf_text_sample *sample);

void sf_text_sample_release(sf_text_sample *sample);

#endif
