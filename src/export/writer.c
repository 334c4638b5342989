#include "export/writer.h"

#include <stdarg.h>
#include <string.h>

#include "base/number.h"

// NOLINTBEGIN(misc-no-recursion): expressions nest

static void write_number(const sf_writer *writer, double number) {
    char text[SF_NUMBER_BYTES];
    (void)sf_format_number(number, text);
    const char *ending = strchr(text, 'e') != NULL   ? ""
                         : strchr(text, '.') != NULL ? writer->plain_ending
                                                     : writer->whole_ending;
    (void)fprintf(writer->out, "%s%s", text, ending);
}

/* In nested groups, since SQLite limits the depth of an expression to 1,000. */
static void write_group(sf_writer *writer, const json_t *list, size_t first, size_t end,
                        const char *symbol) {
    enum { GROUP = 32 };
    size_t size = 1;
    while (size * GROUP < end - first) {
        size *= GROUP;
    }
    const bool is_long = end - first > 2;
    for (size_t k = first; k < end; k += size) {
        (void)fprintf(writer->out, k == first ? "(" : is_long ? "\n        %s " : " %s ", symbol);
        if (size == 1) {
            sf_write(writer, "@", sf_at(list, k));
        } else {
            write_group(writer, list, k, k + size < end ? k + size : end, symbol);
        }
    }
    (void)fputc(')', writer->out);
}

void sf_write_chain(sf_writer *writer, const json_t *expression, size_t first, const char *symbol) {
    write_group(writer, expression, first, json_array_size(expression), symbol);
}

static void write_expression(sf_writer *writer, const json_t *expression) {
    if (json_is_number(expression)) {
        write_number(writer, json_number_value(expression));
        return;
    }
    const char *name = json_string_value(sf_at(expression, 0));
    for (const sf_operation *own = writer->operations; own->name != NULL; own++) {
        if (strcmp(own->name, name) == 0) {
            own->write(writer, expression);
            return;
        }
    }
    if (strchr("+-*/", name[0]) != NULL) {
        sf_write_chain(writer, expression, 1, name);
    } else {
        (void)fputs(name, writer->out);
        sf_write(writer, "(@)", sf_at(expression, 1));
    }
}

void sf_write(sf_writer *writer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (; *format != '\0'; format++) {
        if (*format == '@') {
            write_expression(writer, va_arg(arguments, const json_t *));
        } else if (*format == '#') {
            write_number(writer, va_arg(arguments, double));
        } else {
            (void)fputc(*format, writer->out);
        }
    }
    va_end(arguments);
}

// NOLINTEND(misc-no-recursion)
