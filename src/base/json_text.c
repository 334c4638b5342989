/* Jansson 2.14 swaps a number's point for the one that localeconv gives, and glibc keeps that
 * answer in one struct for all threads. In the "C" locale a dump is safe whatever it gets, since
 * it has no comma to swap. A load is not: any thread of the host that calls localeconv can hand it
 * a comma, and Jansson aborts when strtod stops there. So the parser is shown no point, and
 * then needs no locale. */
#include "base/json_text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/number.h"

char *sf_json_dump(const json_t *json, size_t flags) {
    SF_SCOPED_C_LOCALE(locale);
    return json_dumps(json, flags);
}

/* Jansson asks for 1024 bytes at a time. */
enum { LONGEST_NUMBER = 512, NUMBER_ROOM = LONGEST_NUMBER + 2 * SF_NUMBER_BYTES };

typedef struct feed {
    FILE *stream;
    int next; /* the first byte that has not been passed on */
    bool in_string, escaped;
    int64_t passed;
} feed;

static char take(feed *in) {
    const char byte = (char)in->next;
    in->next = getc_unlocked(in->stream);
    return byte;
}

static bool is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static char *take_digits(feed *in, char *restrict at, const char *end) {
    while (is_digit(in->next) && at < end) {
        *at++ = take(in);
    }
    return at;
}

static bool is_at_exponent(const feed *in) {
    return in->next == 'e' || in->next == 'E';
}

/* False if it has no digits. */
static bool add_exponent(feed *in, double *exponent) {
    char digits[12];
    (void)take(in);
    const bool is_negative = (in->next == '-' || in->next == '+') && take(in) == '-';
    double value = 0;
    const char *end = take_digits(in, digits, digits + sizeof digits);
    const bool valid = sf_parse_number(digits, (size_t)(end - digits), &value);
    *exponent += is_negative ? -value : value;
    return valid;
}

static bool fits_integer(const char *digits) {
    return strtoull(digits, NULL, 10) <= INT64_MAX;
}

/* Passes 0.0125e3 on as 125e-1, which is the same number exactly. A whole number that is too large
 * for Jansson's integers, as JavaScript writes 1e20, gets an exponent too. */
static char *pass_number(feed *in, char *start) {
    const char *end = start + LONGEST_NUMBER;
    char *at = take_digits(in, start, end);
    *at = '\0';
    if (in->next != '.' && (is_at_exponent(in) || fits_integer(start))) {
        return at;
    }
    double exponent = 0;
    bool valid = true;
    if (in->next == '.') {
        (void)take(in);
        const char *point = at;
        at = take_digits(in, at, end);
        exponent = (double)(point - at);
        valid = at > point && (!is_at_exponent(in) || add_exponent(in, &exponent));
    }
    if (!valid || is_digit(in->next)) {
        return stpcpy(start, in->next == EOF ? "0e" : "?"); /* each a fault to the parser */
    }
    *at = '\0';
    const size_t zeros = strspn(start, "0");
    const size_t dropped = zeros - (start + zeros == at);
    at -= dropped;
    memmove(start, start + dropped, (size_t)(at - start));
    *at++ = 'e';
    return at + sf_format_number(exponent, at);
}

static size_t feed_parser(void *bytes, size_t wanted, void *context) {
    feed *in = context;
    char *at = bytes;
    for (const char *end = at + wanted; in->next != EOF && end - at > NUMBER_ROOM;) {
        if (!in->in_string && is_digit(in->next)) {
            at = pass_number(in, at);
            continue;
        }
        const char byte = *at++ = take(in);
        in->in_string ^= byte == '"' && !in->escaped;
        in->escaped = byte == '\\' && !in->escaped;
    }
    in->passed += at - (char *)bytes;
    return (size_t)(at - (char *)bytes);
}

json_t *sf_json_read(FILE *stream, sf_json_fault *fault) {
    feed in = {.stream = stream, .next = getc(stream)};
    json_t *json = json_load_callback(feed_parser, &in, JSON_REJECT_DUPLICATES, &fault->syntax);
    if (json == NULL) {
        /* Text that is cut inside a token or a character has its fault in its last few bytes. */
        const enum json_error_code code = json_error_code(&fault->syntax);
        const int64_t unread = in.passed - fault->syntax.position;
        fault->is_truncated =
            code == json_error_premature_end_of_input ||
            (in.next == EOF && unread <= (code == json_error_invalid_utf8 ? 3 : 0));
    }
    return json;
}

json_t *sf_json_load(const char *text, size_t size) {
    FILE *stream = size == 0 ? NULL : fmemopen((void *)text, size, "r");
    if (stream == NULL) {
        return NULL;
    }
    json_t *json = sf_json_read(stream, &(sf_json_fault){0});
    (void)fclose(stream);
    return json;
}
