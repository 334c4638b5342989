/* The short numbers that fill most files, read eight bytes at a time. Their lengths vary, so a
 * loop over the digits mispredicts a branch on nearly each of them. */
#ifndef SF_SCAN_DIGITS_H
#define SF_SCAN_DIGITS_H

#include <stdint.h>
#include <string.h>

#include "base/cell.h"
#include "base/number.h"

/* The text must end in a byte that is no part of a number, and this many more must be readable. */
enum { SF_TEXT_PADDING = 64 };

/* Eight bytes, with the first in the lowest place. */
static inline uint64_t sf_load_bytes(const char *text) {
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* Reads up to eight digits, and returns how many there were. */
static inline int sf_scan_digits(const char *text, uint64_t *value) {
    uint64_t word = sf_load_bytes(text);
    word ^= 0x3030303030303030U;
    /* The top bit of each byte above 9. A carry spoils only the bytes after the first such. */
    const uint64_t others = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
    const int count = others == 0 ? 8 : __builtin_ctzll(others) / 8;
    /* Shift the rest out (in two steps, as it may be all 64 bits); then join pairs of pairs. */
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ffU;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffffU;
    *value = word * (10000ULL << 32 | 1) >> 32;
    return count;
}

/* As sf_scan_number. Up to 15 digits and their power of ten are exact doubles, so one division
 * rounds correctly (Clinger, 1990). Every other number goes to fast_float. */
static inline const char *sf_scan_padded_number(const char *text, const char *end, char mark,
                                                double *value) {
    static const int64_t POWERS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const int is_negative = *text == '-';
    const char *at = text + is_negative;
    uint64_t whole = 0;
    int whole_digits = 1;
    if (sf_is_digit(at[0]) && at[1] == mark) {
        whole = (uint64_t)(at[0] - '0');
    } else {
        whole_digits = sf_scan_digits(at, &whole);
    }
    at += whole_digits;
    uint64_t fraction = 0;
    int decimals = 0;
    if (*at == mark) {
        decimals = sf_scan_digits(at + 1, &fraction);
        at += 1 + decimals;
    }
    if (whole_digits == 0 || whole_digits == 8 || sf_is_digit(*at) || (*at | ' ') == 'e') {
        return sf_scan_number(text, end, mark, value);
    }
    const int64_t power = POWERS[decimals];
    const int64_t digits = (int64_t)whole * power + (int64_t)fraction;
    *value = (double)digits / (double)(power * (1 - 2 * is_negative));
    return at;
}

#endif
