/* An axis: which values it spans, where each lies, and round ones to mark. */
#ifndef SF_REPORT_HTML_DRAW_AXIS_H
#define SF_REPORT_HTML_DRAW_AXIS_H

#include <stdbool.h>
#include <stdint.h>

/* Of the finite values seen so far. Start from zeros. */
typedef struct sf_extent {
    int64_t count;
    double low;
    double high;
    double least_positive; /* 0 without one */
} sf_extent;

#define SF_FROM_ZERO ((sf_extent){.count = 1})

void sf_include(sf_extent *extent, double value);
sf_extent sf_extent_of(sf_extent start, int64_t count, const double *values);

typedef enum sf_axis_kind {
    SF_LINEAR_AXIS,
    SF_WHOLE_AXIS, /* linear, with marks at whole numbers */
    SF_SHARE_AXIS, /* linear, with marks in percent */
    SF_LOG_AXIS    /* it spans the positive values */
} sf_axis_kind;

typedef struct sf_axis {
    const char *title;
    sf_axis_kind kind;
    double low; /* on a log axis, these two are exponents */
    double high;
} sf_axis;

/* With a margin at each end. Any extent will do, even an empty one. */
sf_axis sf_axis_over(const char *title, sf_axis_kind kind, sf_extent extent);

/* Linear, unless that would flatten the losses around `typical` into a line. */
sf_axis sf_loss_axis(const char *title, sf_extent extent, double typical);

/* From 0% to 100%. */
sf_axis sf_share_axis(const char *title);

/* From 0 to 1; values beyond the axis lie at its ends. NaN stays NaN. */
double sf_axis_place(const sf_axis *axis, double value);

enum { SF_MOST_TICKS = 7 };

typedef struct sf_ticks {
    int count;
    double values[SF_MOST_TICKS];
    char labels[SF_MOST_TICKS][48];
} sf_ticks;

/* As many as fit, if their labels stand side by side in `room` characters. */
sf_ticks sf_ticks_of(const sf_axis *axis, int room);

#endif
