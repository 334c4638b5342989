#include <limits.h>
#include <stdlib.h>

#include "text.h"
#include "tree.h"

enum { HEADING_WIDTH = 11, GUTTER = 2, WIDEST_ALIGNED = 48, NARROWEST_CUT = 16 };

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define YELLOW "\033[33m"

/* NULL for no colour. */
static void begin_colour(const char *colour) {
    if (colour != NULL && wants_colour()) {
        fputs(colour, stdout);
    }
}

static void end_colour(const char *colour) {
    begin_colour(colour != NULL ? "\033[0m" : NULL);
}

/* Line 0 has the headings. */
static const char *cell_at(const json_t *table, size_t line, size_t column) {
    const json_t *cells = line == 0 ? json_object_get(table, "headings")
                                    : json_array_get(json_object_get(table, "rows"), line - 1);
    return text_of(json_array_get(cells, column));
}

static size_t lines_of(const json_t *table) {
    return 1 + json_array_size(json_object_get(table, "rows"));
}

/* One very long name sticks out, rather than pushing every line to the right. */
static int width_of(const json_t *table, size_t column, bool abridged) {
    int width = 0;
    for (size_t line = 0; line < lines_of(table); line++) {
        const int needed = text_width(cell_at(table, line, column));
        width = needed > width && (abridged || needed <= WIDEST_ALIGNED) ? needed : width;
    }
    return width;
}

/* Takes `excess` from the widest columns of text. */
static void narrow(const json_t *table, int *widths, int excess) {
    const json_t *numeric = json_object_get(table, "numeric");
    for (; excess > 0; excess--) {
        int *widest = NULL;
        for (size_t column = 0; column < json_array_size(numeric); column++) {
            if (!json_is_true(json_array_get(numeric, column)) &&
                widths[column] > (widest != NULL ? *widest : NARROWEST_CUT)) {
                widest = &widths[column];
            }
        }
        if (widest == NULL) {
            return;
        }
        --*widest;
    }
}

static void print_table_line(const json_t *table, const int *widths, bool abridged, size_t line,
                             int padding) {
    const json_t *numeric = json_object_get(table, "numeric");
    begin_colour(line == 0 ? FAINT : NULL);
    for (size_t column = 0; column < json_array_size(numeric); column++) {
        const char *cell = cell_at(table, line, column);
        const int room = abridged ? widths[column] : INT_MAX;
        const int filled = print_abridged(NULL, cell, room);
        const int spare = widths[column] > filled ? widths[column] - filled : 0;
        const bool to_right = json_is_true(json_array_get(numeric, column));
        if (cell[0] == '\0') {
            padding += spare + GUTTER;
            continue;
        }
        printf("%*s", padding + (to_right ? spare : 0), "");
        print_abridged(stdout, cell, room);
        padding = GUTTER + (to_right ? 0 : spare);
    }
    end_colour(line == 0 ? FAINT : NULL);
    putchar('\n');
}

/* `cursor` is the column that the line has reached. A wide table gives up its indent. */
static bool print_table(const json_t *table, int cursor, bool abridged) {
    const size_t columns = json_array_size(json_object_get(table, "numeric"));
    int *widths = calloc(columns, sizeof *widths);
    if (widths == NULL) {
        return false;
    }
    int total = -GUTTER;
    for (size_t column = 0; column < columns; column++) {
        widths[column] = width_of(table, column, abridged);
        total += widths[column] + GUTTER;
    }
    const int indent = HEADING_WIDTH + total <= LINE_WIDTH ? HEADING_WIDTH : GUTTER;
    narrow(table, widths, abridged ? indent + total - LINE_WIDTH : 0);
    if (cursor > 0 && cursor >= indent) {
        putchar('\n');
        cursor = 0;
    }
    for (size_t line = 0; line < lines_of(table) && !ferror(stdout); line++) {
        print_table_line(table, widths, abridged, line, line == 0 ? indent - cursor : indent);
    }
    free(widths);
    return true;
}

static bool is(const json_t *entry, const char *key, const char *value) {
    return strcmp(text_at(entry, key), value) == 0;
}

static bool print_entry(const json_t *entry, bool abridged) {
    const char *heading = text_at(entry, "heading");
    const char *text = text_at(entry, "text");
    if (is(entry, "tone", "command")) { /* on one line, so that it can be copied */
        fputs("  $ ", stdout);
        print_text(stdout, text);
        putchar('\n');
        return true;
    }
    begin_colour(heading[0] != '\0' ? BOLD : NULL);
    print_text(stdout, heading);
    end_colour(heading[0] != '\0' ? BOLD : NULL);
    int cursor = text_width(heading);
    if (text[0] != '\0' || !has(entry, "table")) {
        const char *quiet = is(entry, "tone", "aside") ? FAINT : NULL;
        const char *colour = is(entry, "tone", "warning") ? YELLOW : quiet;
        printf("%*s", cursor < HEADING_WIDTH ? HEADING_WIDTH - cursor : 1, "");
        begin_colour(colour);
        print_wrapped(text, HEADING_WIDTH, GUTTER);
        end_colour(colour);
        putchar('\n');
        cursor = 0;
    }
    return !has(entry, "table") || print_table(json_object_get(entry, "table"), cursor, abridged);
}

bool render_summary(const json_t *entries, bool details, bool guarantees, bool abridged) {
    const char *level = "summary";
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if ((is(entry, "level", "detail") && !details) ||
            (is(entry, "level", "guarantee") && !guarantees)) {
            continue;
        }
        if (!is(entry, "level", level) || is(entry, "heading", "Theorem")) {
            putchar('\n');
        }
        level = text_at(entry, "level");
        if (!print_entry(entry, abridged)) {
            return false;
        }
    }
    return true;
}
