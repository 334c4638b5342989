#include "shortest.h"

#include <charconv>

number_text shortest(double value) {
    number_text result{};
    std::to_chars(result.text, result.text + sizeof result.text - 1, value,
                  std::chars_format::general);
    return result;
}
