#include "csv.h"

#include <stdlib.h>
#include <unistd.h>

#include "shortest.h"
#include "text.h"

csv_writer csv_start(FILE *stream) {
    return (csv_writer){.stream = stream, .on_terminal = isatty(fileno(stream))};
}

static void begin_cell(csv_writer *writer) {
    if (writer->inside_line) {
        putc(',', writer->stream);
    }
    writer->inside_line = true;
}

static bool is_number(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return *end == '\0' && text[strspn(text, "+-.0123456789eE")] == '\0';
}

/* A lone sign, or a number such as the class -1, is harmless and stays as it is. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    return text[0] != '\0' && strchr("=+-@", text[0]) != NULL && text[1] != '\0' &&
           !is_number(text);
}

static void put_text(const csv_writer *writer, const char *text) {
    if (writer->on_terminal) {
        print_text(writer->stream, text);
        return;
    }
    for (; *text != '\0'; text++) {
        if (*text == '"') {
            putc('"', writer->stream);
        }
        putc(*text, writer->stream);
    }
}

void csv_text(csv_writer *writer, const char *prefix, const char *text) {
    /* Some spreadsheets split at semicolons and tabs too. */
    const char *quote = strpbrk(text, ",;\t\"\r\n") != NULL ? "\"" : "";
    begin_cell(writer);
    fputs(quote, writer->stream);
    fputs(prefix[0] == '\0' && looks_like_formula(text) ? "'" : prefix, writer->stream);
    put_text(writer, text);
    fputs(quote, writer->stream);
}

void csv_numbers(csv_writer *writer, const double *values, int count) {
    for (int i = 0; i < count; i++) {
        begin_cell(writer);
        fputs(shortest(values[i]).text, writer->stream);
    }
}

void csv_end_line(csv_writer *writer) {
    putc('\n', writer->stream);
    writer->inside_line = false;
}
