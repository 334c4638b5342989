/* printf's formats, with a decimal point whatever the caller's locale. */
#ifndef SF_BASE_FORMAT_H
#define SF_BASE_FORMAT_H

#include <jansson.h>
#include <stdarg.h>

void sf_vformat(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* A JSON string, or NULL when memory runs out. */
json_t *sf_json_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
