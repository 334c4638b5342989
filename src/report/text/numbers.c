#include "report/text/numbers.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

static const double LARGEST_IN_FULL = 1e12;
static const double SMALLEST_IN_FULL = 1e-4;

static sf_figure formatted(const char *format, int precision, double value) {
    sf_figure figure = {"n/a"};
    if (!isnan(value)) {
        (void)snprintf(figure.text, sizeof figure.text, format, precision, value);
    }
    return figure;
}

static sf_figure with_unit(sf_figure number, double value, const char *unit) {
    sf_figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.24s%s", number.text,
                   isnan(value) ? "" : unit);
    return figure;
}

sf_figure sf_grouped(double count) {
    if (!(fabs(count) < 1e15 && count == floor(count))) {
        return formatted("%.*g", 6, count);
    }
    char plain[24];
    const int length = snprintf(plain, sizeof plain, "%.0f", fabs(count));
    sf_figure figure = {"-"};
    int used = count < 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            figure.text[used++] = ',';
        }
        figure.text[used++] = plain[i];
    }
    return figure;
}

sf_figure sf_digits(double value, int significant) {
    const bool whole = fabs(value) >= pow(10, significant) - 0.5 && fabs(value) < LARGEST_IN_FULL;
    return whole ? sf_grouped(round(value)) : formatted("%.*g", significant, value);
}

sf_figure sf_aligned(double value, double largest) {
    if (!(largest >= SMALLEST_IN_FULL && largest < LARGEST_IN_FULL)) {
        return formatted("%.*g", 3, value);
    }
    /* The factor moves 9.996, which rounds to 10.0, up a decade. */
    const int decimals = 2 - (int)floor(log10(largest * 1.0005));
    const double unit = pow(10, -decimals);
    return decimals > 0 ? formatted("%.*f", decimals, value)
                        : sf_grouped(round(value / unit) * unit);
}

sf_figure sf_rounded(double value) {
    return sf_aligned(value, fabs(value));
}

sf_figure sf_percent(double fraction) {
    const double share = 100 * fraction;
    const bool tiny = share != 0 && fabs(share) < 0.995;
    return with_unit(tiny ? formatted("%.*g", 2, share) : formatted("%.*f", 1, share), share, "%");
}

sf_figure sf_duration(double seconds) {
    return seconds < 0.9995 ? with_unit(sf_digits(1000 * seconds, 2), seconds, " ms")
                            : with_unit(sf_digits(seconds, 2), seconds, " s");
}
