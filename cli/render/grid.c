#include "render/grid.h"

#include "text.h"

enum { GUTTER = 2, WIDEST_ALIGNED_NAME = 48 };

/* One very long name sticks out, rather than pushing every line to the right. */
static int widen(int width, const char *text) {
    const int needed = text_width(text);
    return needed > width && needed <= WIDEST_ALIGNED_NAME ? needed : width;
}

void print_grid(const grid *table) {
    int name_width = text_width(table->corner);
    int cell_width = 0;
    for (size_t column = 0; column < table->columns; column++) {
        cell_width = widen(cell_width, table->column_name(table->source, column));
    }
    for (size_t line = 0; line < table->lines; line++) {
        name_width = widen(name_width, table->line_name(table->source, line));
        for (size_t column = 0; column < table->columns; column++) {
            cell_width = widen(cell_width, table->cell(table->source, line, column).text);
        }
    }

    print_left(table->corner, name_width);
    for (size_t column = 0; column < table->columns; column++) {
        printf("%*s", GUTTER, "");
        print_right(table->column_name(table->source, column), cell_width);
    }
    putchar('\n');
    for (size_t line = 0; line < table->lines && !ferror(stdout); line++) {
        print_left(table->line_name(table->source, line), name_width);
        for (size_t column = 0; column < table->columns; column++) {
            print_right(table->cell(table->source, line, column).text, GUTTER + cell_width);
        }
        putchar('\n');
    }
}
