/* A short table with words in it, each column as wide as it needs. */
#ifndef CLI_RENDER_COLUMNS_H
#define CLI_RENDER_COLUMNS_H

#include <jansson.h>
#include <stdbool.h>

typedef struct cell_text {
    char text[256];
} cell_text;

/* A column that is empty on every line is left out. */
typedef struct list_column {
    const char *heading;
    const char *key;
    cell_text (*cell)(const json_t *entry, const char *key);
    bool is_text; /* aligned to the left */
} list_column;

/* Prints a blank line, the title, and a line for each of the first `most` entries, if there are
 * any. The columns end with a NULL heading. */
void print_list(const char *title, const json_t *entries, size_t most, const list_column *columns);

cell_text cell_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each is empty if the entry lacks the key. The first takes text or a number. */
cell_text plain_cell(const json_t *entry, const char *key);
cell_text percent_cell(const json_t *entry, const char *key);

#endif
