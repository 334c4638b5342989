/* A piece of a line, and what it holds. */
#ifndef SF_BASE_CELL_H
#define SF_BASE_CELL_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct sf_cell {
    const char *text;
    size_t length;
} sf_cell;

typedef enum sf_cell_type {
    SF_CELL_NUMBER,
    SF_CELL_MISSING,
    SF_CELL_TOO_LARGE, /* infinite, or beyond sf_is_usable */
    SF_CELL_WORD
} sf_cell_type;

static inline sf_cell sf_cell_of(const char *text) {
    return (sf_cell){text, strlen(text)};
}

/* The same letters as `lower`, in any letter case. */
bool sf_cell_is_spelled(sf_cell cell, const char *lower);

/* Empty, NA, N/A, #N/A, <NA>, NaN, null or ?, in any letter case. */
bool sf_cell_is_missing(sf_cell cell);

extern const char *const sf_missing_texts[]; /* those, in lower case, and then NULL */

sf_cell_type sf_cell_read(sf_cell cell, double *number);

/* Why a cell of this type is no use as a number: "is not a number". */
const char *sf_cell_fault(sf_cell_type type);

/* Finite, with room to sum the squares of a row. */
static inline bool sf_is_usable(double number) {
    return fabs(number) <= 1e150;
}

static inline bool sf_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static inline bool sf_is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline bool sf_is_digit(char byte) {
    return (unsigned)(byte - '0') < 10;
}

static inline char sf_lower(char byte) {
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static inline sf_cell sf_cell_trim(sf_cell cell) {
    while (cell.length > 0 && sf_is_blank(cell.text[cell.length - 1])) {
        cell.length--;
    }
    while (cell.length > 0 && sf_is_blank(cell.text[0])) {
        cell.text++;
        cell.length--;
    }
    return cell;
}

/* The length of the line end at `text`: LF, CRLF or CR. */
static inline size_t sf_line_end_length(const char *text) {
    return text[0] == '\r' && text[1] == '\n' ? 2 : 1;
}

#endif
