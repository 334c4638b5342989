/* The look that all reports share: a label, and its text beside it. */
#ifndef CLI_RENDER_LAYOUT_H
#define CLI_RENDER_LAYOUT_H

#include "shortest.h"

enum { LONGEST_FIELD = 2048 };

/* An empty label goes on with the field above. */
void print_field(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each gives "n/a" for NaN. */
number_text digits(double value, int significant);
number_text percent(double fraction);
number_text duration(double seconds);

/* 32,561 */
number_text grouped(double count);

/* "s", unless the count is 1. */
const char *plural(double count);

#endif
