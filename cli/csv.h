/* Writing CSV that a spreadsheet opens as data, never as formulas. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include <stdbool.h>
#include <stdio.h>

typedef struct csv_writer {
    FILE *stream;
    bool on_terminal;
    bool inside_line;
} csv_writer;

csv_writer csv_start(FILE *stream);

/* One cell that holds `prefix`, which is ours and may be empty, and then the user's `text`. */
void csv_text(csv_writer *writer, const char *prefix, const char *text);

void csv_numbers(csv_writer *writer, const double *values, int count);
void csv_end_line(csv_writer *writer);

#endif
