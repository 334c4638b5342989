/* Printing users' text so that a terminal shows it and never obeys it. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 80 };

/* Adds to the text in an array of char, cutting off what does not fit. */
#define APPEND(buffer, ...)                                                                        \
    (void)snprintf((buffer) + strlen(buffer), sizeof(buffer) - strlen(buffer), __VA_ARGS__)

/* Control characters and bytes that are not UTF-8 come out as \xNN. */
void print_text(FILE *stream, const char *text);

/* The same within `width` columns, with "..." for the middle of a longer text. Returns the columns
 * that it fills; with a NULL stream it only measures. */
int print_abridged(FILE *stream, const char *text, int width);

/* The columns that print_text fills. */
int text_width(const char *text);

/* One that understands control sequences. */
bool is_terminal(int descriptor);

/* On standard output. */
bool wants_colour(void);

/* Prints a paragraph without its last newline. The cursor must be at column `indent` already;
 * later lines start `hang` columns further in. */
void print_wrapped(const char *text, int indent, int hang);

/* Lays the library's summaries out for a terminal: a heading, and its text or table beside it. */

/* Prints the entries of the level "summary", and of the others that are asked for. With
 * `abridged`, long cells are cut so that tables fit the line. False when memory runs out. */
bool render_summary(const json_t *entries, bool details, bool guarantees, bool abridged);

#endif
