/* Numbers to and from text, exactly, and the same in every locale. */
#ifndef SF_BASE_NUMBER_H
#define SF_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SF_NUMBER_BYTES = 32 };

/* Reads the decimal number at `text`, which may have a sign, and may be "nan" or "inf".
 * `mark` starts its decimals. Returns the first byte after it, or NULL if there is no number. */
const char *sf_scan_number(const char *text, const char *end, char mark, double *value);

/* True if all of the text is one such number, with a point. */
bool sf_parse_number(const char *text, size_t length, double *value);

/* Writes the shortest text that reads back as `value`, and a NUL. Whole numbers below 2^53 have
 * no exponent. Returns the length. */
size_t sf_format_number(double value, char text[SF_NUMBER_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
