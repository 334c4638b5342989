#include "render/columns.h"

#include <stdarg.h>

#include "render/layout.h"
#include "text.h"
#include "tree.h"

enum { GUTTER = 2, WIDEST_ALIGNED = 48 };

cell_text cell_of(const char *format, ...) {
    cell_text cell;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    return cell;
}

cell_text plain_cell(const json_t *entry, const char *key) {
    const double number = number_at(entry, key);
    return cell_of("%s", isnan(number) ? text_at(entry, key) : digits(number, 4).text);
}

cell_text percent_cell(const json_t *entry, const char *key) {
    return cell_of("%s", has(entry, key) ? percent(number_at(entry, key)).text : "");
}

/* 0 if the column is empty. */
static int width_of(const list_column *column, const json_t *entries, size_t count) {
    int width = 0;
    for (size_t line = 0; line < count; line++) {
        const int needed =
            text_width(column->cell(json_array_get(entries, line), column->key).text);
        width = needed > width ? needed : width;
    }
    width = width < WIDEST_ALIGNED ? width : WIDEST_ALIGNED;
    const int heading = text_width(column->heading);
    return width > 0 && heading > width ? heading : width;
}

/* The headings, for a NULL entry. */
static void print_line(const json_t *entries, size_t count, const list_column *columns,
                       const json_t *entry) {
    int padding = GUTTER;
    for (const list_column *column = columns; column->heading != NULL; column++) {
        const int width = width_of(column, entries, count);
        if (width == 0) {
            continue;
        }
        const cell_text cell =
            entry != NULL ? column->cell(entry, column->key) : cell_of("%s", column->heading);
        const int spare = width > text_width(cell.text) ? width - text_width(cell.text) : 0;
        printf("%*s", padding + (column->is_text ? 0 : spare), "");
        print_text(stdout, cell.text);
        padding = GUTTER + (column->is_text ? spare : 0);
    }
    putchar('\n');
}

void print_list(const char *title, const json_t *entries, size_t most, const list_column *columns) {
    const size_t count = json_array_size(entries) < most ? json_array_size(entries) : most;
    if (count == 0) {
        return;
    }
    printf("\n%s\n", title);
    print_line(entries, count, columns, NULL);
    for (size_t line = 0; line < count; line++) {
        print_line(entries, count, columns, json_array_get(entries, line));
    }
}
