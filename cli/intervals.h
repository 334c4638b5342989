/* predict --interval: the columns and keys that it adds. */
#ifndef CLI_INTERVALS_H
#define CLI_INTERVALS_H

#include "csv.h"
#include "session.h"

/* Without the option it is all 0, and the functions below write nothing. */
typedef struct interval_table {
    const steadfit_model *model;
    int64_t rows;
    int32_t width; /* numbers for each row */
    double *numbers;
    char *text; /* room for a set's cell */
    json_t *basis;
} interval_table;

/* Release the table whatever this returns. */
steadfit_status find_intervals(cli_session *session, interval_table *table);
void release_intervals(interval_table *table);

/* `target` is 0 unless there are several. */
void write_interval_headings(csv_writer *csv, const interval_table *table, int32_t target);
void write_interval(csv_writer *csv, const interval_table *table, int64_t row, int32_t target);

/* What they rest on, on standard error. */
void note_intervals(const interval_table *table);

/* As further members of an open object. False when memory runs out. */
bool print_json_intervals(const interval_table *table);

#endif
