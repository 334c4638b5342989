/* Printing users' text so that a terminal shows it and never obeys it. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdio.h>
#include <string.h>

/* Adds to the text in an array of char, cutting off what does not fit. */
#define APPEND(buffer, ...)                                                                        \
    (void)snprintf((buffer) + strlen(buffer), sizeof(buffer) - strlen(buffer), __VA_ARGS__)

/* Control characters and bytes that are not UTF-8 come out as \xNN. */
void print_text(FILE *stream, const char *text);

/* The columns that print_text fills. */
int text_width(const char *text);

void print_left(const char *text, int width);
void print_right(const char *text, int width);

/* Prints a paragraph and ends its line. The cursor must be at column `indent` already. */
void print_wrapped(const char *text, int indent);

#endif
