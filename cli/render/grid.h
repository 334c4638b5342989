/* A table of numbers with a name for each line and column, aligned. */
#ifndef CLI_RENDER_GRID_H
#define CLI_RENDER_GRID_H

#include <jansson.h>

#include "shortest.h"

typedef struct grid {
    const json_t *source;
    const char *corner;
    size_t lines;
    size_t columns;
    const char *(*line_name)(const json_t *source, size_t line);
    const char *(*column_name)(const json_t *source, size_t column);
    number_text (*cell)(const json_t *source, size_t line, size_t column);
} grid;

void print_grid(const grid *table);

#endif
