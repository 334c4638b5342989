/* The two steps that take most of a table's reading time, 16 bytes at once. Finding a cell's end
 * does not wait for its number, so the processor works on several cells together, and neither step
 * branches on a length. Both need SF_TEXT_PADDING. */
#ifndef SF_SCAN_CELL_SCAN_H
#define SF_SCAN_CELL_SCAN_H

#include "scan/digits.h"

#ifdef __SSE2__
#include <emmintrin.h>

static inline __m128i sf_load_16(const void *bytes) {
    return _mm_loadu_si128((const __m128i *)bytes);
}

static inline unsigned sf_places_of(__m128i bytes, char byte) {
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)));
}

/* The first line end or `stop`. */
static inline char *sf_find_stop(char *at, char stop) {
    for (;; at += 16) {
        const __m128i bytes = sf_load_16(at);
        const __m128i ends = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                          _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
        const int found =
            _mm_movemask_epi8(_mm_or_si128(ends, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(stop))));
        if (found != 0) {
            return at + __builtin_ctz((unsigned)found);
        }
    }
}

/* Reads a cell of up to 15 digits and marks, perhaps after a minus, but no code such as 007. Padded
 * with zeros to 16 digits it is an even number below 2^54, and so an exact double: one division
 * then rounds correctly. */
static inline bool sf_read_short_number(sf_cell cell, char mark, double *value) {
    static const int8_t ONES_THEN_ZEROS[32] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                               -1, -1, -1, -1, -1, -1, -1, -1};
    static const double DIVISORS[16] = {1e16, 1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9,
                                        1e8,  1e7,  1e6,  1e5,  1e4,  1e3,  1e2,  1e1};
    static const double SIGNS[2] = {1, -1};
    const size_t is_negative = *cell.text == '-';
    const char *text = cell.text + is_negative;
    const size_t length = cell.length - is_negative;
    if (length > 15) {
        return false;
    }
    const __m128i bytes = sf_load_16(text);
    const size_t whole = (size_t)__builtin_ctz(sf_places_of(bytes, mark) | 1U << length);
    const size_t count = length - (whole < length);
    const __m128i before_mark = sf_load_16(ONES_THEN_ZEROS + 16 - whole);
    const __m128i joined = _mm_or_si128(_mm_and_si128(before_mark, bytes),
                                        _mm_andnot_si128(before_mark, sf_load_16(text + 1)));
    const __m128i digits = _mm_and_si128(_mm_sub_epi8(joined, _mm_set1_epi8('0')),
                                         sf_load_16(ONES_THEN_ZEROS + 16 - count));
    const bool is_code = (*cell.text == '0') & (whole > 1);
    if (count == 0 || is_code ||
        sf_places_of(_mm_subs_epu8(digits, _mm_set1_epi8(9)), 0) != 0xffff) {
        return false;
    }
    const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
    const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    const __m128d eights = _mm_cvtepi32_pd(
        _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
    *value = (eights[0] * 1e8 + eights[1]) / (SIGNS[is_negative] * DIVISORS[whole]);
    return true;
}

#else

static inline char *sf_find_stop(char *at, char stop) {
    while (*at != stop && !sf_is_line_end(*at)) {
        at++;
    }
    return at;
}

static inline bool sf_read_short_number(sf_cell cell, char mark, double *value) {
    const char *end = cell.text + cell.length;
    return cell.length > 0 && sf_scan_padded_number(cell.text, end, mark, value) == end &&
           fabs(*value) < 1e15 && !(cell.text[0] == '0' && sf_is_digit(cell.text[1]));
}

#endif

#endif
