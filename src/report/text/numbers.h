/* Numbers as a person reads them. Each gives "n/a" for NaN. */
#ifndef SF_REPORT_TEXT_NUMBERS_H
#define SF_REPORT_TEXT_NUMBERS_H

typedef struct sf_figure {
    char text[32];
} sf_figure;

/* 0.0123, 4.5, 68,628 */
sf_figure sf_digits(double value, int significant);

/* Three digits with their trailing zeros, so that neighbours look alike: 0.500, 19.0, 68,600. */
sf_figure sf_rounded(double value);

/* With the decimals that give `largest` three digits, so that a column lines up at the point. */
sf_figure sf_aligned(double value, double largest);

sf_figure sf_percent(double fraction);
sf_figure sf_duration(double seconds);
sf_figure sf_grouped(double count);

static inline const char *sf_plural(double count) {
    return count == 1 ? "" : "s";
}

#endif
