#include "report/html/markup.h"

#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_NAME = 120, LONGEST_TEXT = 4096 };

static const char ELLIPSIS[] = "…";

void sf_markup(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(out, format, arguments);
    va_end(arguments);
}

static bool is_disruptive(utf8proc_int32_t code) {
    const bool turns = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return turns ||
           (utf8proc_category(code) == UTF8PROC_CATEGORY_CC && code != '\n' && code != '\t');
}

void sf_escape(FILE *out, const char *text, size_t limit) {
    for (size_t count = 0; *text != '\0' && count < limit; count++) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (bytes < 0 || is_disruptive(code)) {
            (void)fputs("\uFFFD", out);
        } else if (strchr("&<>\"'", *text) != NULL) {
            sf_markup(out, "&#%d;", code);
        } else {
            (void)fwrite(text, 1, (size_t)bytes, out);
        }
        text += bytes < 0 ? 1 : bytes;
    }
    (void)fputs(*text != '\0' ? ELLIPSIS : "", out);
}

void sf_element(FILE *out, const char *tag, const char *format, ...) {
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sf_markup(out, "<%s>", tag);
    sf_escape(out, text, LONGEST_TEXT / 4);
    sf_markup(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

sf_phrase sf_shortened(const char *name) {
    size_t length = strnlen(name, LONGEST_NAME);
    while (length > 0 && (name[length] & 0xC0) == 0x80) {
        length--;
    }
    return sf_phrase_of("%.*s%s", (int)length, name, name[length] != '\0' ? ELLIPSIS : "");
}
