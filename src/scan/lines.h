#ifndef SF_SCAN_LINES_H
#define SF_SCAN_LINES_H

#include "base/cell.h"

/* The bytes up to the last line end that is sure to be complete. */
static inline size_t sf_whole_lines(const char *text, size_t length) {
    /* A final CR may be half of a CRLF. */
    if (length > 0 && text[length - 1] == '\r') {
        length--;
    }
    while (length > 0 && !sf_is_line_end(text[length - 1])) {
        length--;
    }
    return length;
}

#endif
