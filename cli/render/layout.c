#include "render/layout.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>

#include "text.h"

enum { LABEL_WIDTH = 12 };

void print_field(const char *label, const char *format, ...) {
    char text[LONGEST_FIELD];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_left(label, LABEL_WIDTH);
    print_wrapped(text, LABEL_WIDTH);
}

static number_text with_unit(double value, int significant, const char *unit) {
    number_text result = {"n/a"};
    if (!isnan(value)) {
        /* 68628 reads better than 6.863e+04. */
        const bool whole = fabs(value) >= pow(10, significant) - 0.5 && fabs(value) < 1e9;
        (void)snprintf(result.text, sizeof result.text, "%.*g%s", whole ? 10 : significant,
                       whole ? round(value) : value, unit);
    }
    return result;
}

number_text digits(double value, int significant) {
    return with_unit(value, significant, "");
}

number_text percent(double fraction) {
    return with_unit(100 * fraction, fraction < 0.1 ? 3 : 4, "%");
}

number_text duration(double seconds) {
    return seconds < 1 ? with_unit(1000 * seconds, 2, " ms") : with_unit(seconds, 3, " s");
}

number_text grouped(double count) {
    if (!(count >= 0 && count < 1e15 && count == floor(count))) {
        return digits(count, 6);
    }
    char plain[24];
    const int length = snprintf(plain, sizeof plain, "%.0f", count);
    number_text result = {""};
    for (int i = 0; i < length; i++) {
        APPEND(result.text, "%s%c", i > 0 && (length - i) % 3 == 0 ? "," : "", plain[i]);
    }
    return result;
}

const char *plural(double count) {
    return count == 1 ? "" : "s";
}
