#include "base/format.h"

#include <stdio.h>

void sf_vformat(char *text, size_t size, const char *format, va_list arguments) {
    SF_SCOPED_C_LOCALE(locale);
    (void)vsnprintf(text, size, format, arguments);
}

json_t *sf_json_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    SF_SCOPED_C_LOCALE(locale);
    json_t *text = json_vsprintf(format, arguments);
    va_end(arguments);
    return text;
}
