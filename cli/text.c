#include "text.h"

#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

enum { ESCAPE_WIDTH = 4 };

/* These reorder the text around them. */
static bool changes_direction(wchar_t letter) {
    return (letter >= 0x202A && letter <= 0x202E) || (letter >= 0x2066 && letter <= 0x2069);
}

/* Returns the width. With a NULL stream it only measures. */
static int show(FILE *stream, const char *text, size_t length) {
    int total = 0;
    while (length > 0) {
        mbstate_t state = {0};
        wchar_t letter = 0;
        size_t bytes = mbrtowc(&letter, text, length, &state);
        const int width = bytes > length || changes_direction(letter) ? -1 : wcwidth(letter);
        if (width < 0) {
            bytes = 1;
        }
        if (stream != NULL && width < 0) {
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        } else if (stream != NULL) {
            fwrite(text, 1, bytes, stream);
        }
        total += width < 0 ? ESCAPE_WIDTH : width;
        text += bytes;
        length -= bytes;
    }
    return total;
}

void print_text(FILE *stream, const char *text) {
    show(stream, text, strlen(text));
}

int text_width(const char *text) {
    return show(NULL, text, strlen(text));
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

int print_abridged(FILE *stream, const char *text, int width) {
    static const char GAP[] = "...";
    const size_t length = strlen(text);
    if (text_width(text) <= width) {
        return show(stream, text, length);
    }
    const int room = width - text_width(GAP);
    size_t head = 0;
    for (size_t end = 1; end < length; end++) {
        if (!continues_character(text[end])) {
            if (show(NULL, text, end) > room - room / 3) {
                break;
            }
            head = end;
        }
    }
    int used = show(stream, text, head);
    const char *tail = text + length;
    for (const char *start = tail - 1; start > text + head; start--) {
        if (!continues_character(*start)) {
            if (used + text_width(start) > room) {
                break;
            }
            tail = start;
        }
    }
    used += show(stream, GAP, strlen(GAP));
    return used + show(stream, tail, strlen(tail));
}

bool is_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && kind != NULL && strcmp(kind, "dumb") != 0;
}

bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR");
    return (refusal == NULL || refusal[0] == '\0') && is_terminal(STDOUT_FILENO);
}

void print_wrapped(const char *text, int indent, int hang) {
    int column = indent;
    for (bool first = true; *text != '\0'; first = false) {
        const size_t length = strcspn(text, " ");
        if (!first && column + 1 + show(NULL, text, length) > LINE_WIDTH) {
            column = indent + hang;
            printf("\n%*s", column, "");
        } else if (!first) {
            putchar(' ');
            column++;
        }
        column += show(stdout, text, length);
        text += length + strspn(text + length, " ");
    }
}
