#include "base/number.h"

#include <charconv>
#include <cmath>

#include <fast_float/fast_float.h>

__attribute__((flatten)) const char *sf_scan_number(const char *text, const char *end, char mark,
                                                    double *value) {
    if (end - text > 1 && text[0] == '+' && text[1] != '-') {
        text++;
    }
    // Out of range, the value is 0 or infinite, as it is from strtod.
    const auto result = fast_float::from_chars_advanced(
        text, end, *value, fast_float::parse_options(fast_float::chars_format::general, mark));
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

bool sf_parse_number(const char *text, size_t length, double *value) {
    return length > 0 && sf_scan_number(text, text + length, '.', value) == text + length;
}

size_t sf_format_number(double value, char text[SF_NUMBER_BYTES]) {
    char *const last = text + SF_NUMBER_BYTES - 1;
    const bool whole = std::fabs(value) < 0x1p53 && value == std::trunc(value);
    const auto result = whole ? std::to_chars(text, last, value, std::chars_format::fixed)
                              : std::to_chars(text, last, value);
    *result.ptr = '\0';
    return static_cast<size_t>(result.ptr - text);
}
