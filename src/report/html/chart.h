/* Charts as SVG. An axis knows which values it spans, where each lies, and round ones to mark. */
#ifndef SF_REPORT_HTML_CHART_H
#define SF_REPORT_HTML_CHART_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "report/html/markup.h"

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

/* A chart, as static SVG. Places are in percent and only the lines are stretched, so text and dots
 * keep their size at any width. Open it, add marks from the back to the front, and close it. */

enum { SF_MOST_KEYS = 12, SF_MOST_LABELS = 6 };

/* Points with a NaN are left out. */
typedef struct sf_series {
    int64_t count;
    const double *x;
    const double *y;
} sf_series;

/* How a mark is drawn, and what the legend calls it. */
typedef struct sf_pen {
    const char *style; /* classes of page.css */
    const char *name;  /* NULL for no entry */
} sf_pen;

typedef struct sf_chart {
    const char *id;
    const char *title;
    sf_axis x;
    sf_axis y;
    const sf_ticks *x_ticks; /* NULL for round values */

    FILE *out;
    int key_count;
    struct {
        const char *style;
        sf_phrase name;
    } keys[SF_MOST_KEYS];
    int label_count;
    double labelled[SF_MOST_LABELS][2];
} sf_chart;

/* `finding` is the sentence that says what the chart shows for this data. */
void sf_chart_open(sf_chart *chart, FILE *out, const char *finding);

/* `note` says how to read it. */
void sf_chart_close(sf_chart *chart, const char *note);

/* The start of a figure of another make, which the caller closes. */
void sf_open_figure(FILE *out, const char *id, const char *style, const char *title,
                    const char *finding);

/* Takes the place of a chart that cannot be drawn. */
void sf_chart_absent(FILE *out, const char *id, const char *title, const char *reason);

void sf_draw_line(sf_chart *chart, sf_pen pen, sf_series series);
void sf_draw_dots(sf_chart *chart, sf_pen pen, sf_series series);

/* Upright strokes, and the area between two lines: both go from the series up to `tops`. */
void sf_draw_ranges(sf_chart *chart, sf_pen pen, sf_series series, const double *tops);
void sf_draw_band(sf_chart *chart, sf_pen pen, sf_series series, const double *tops);

/* Right across the chart: at one x, at one y, or where y = x. */
void sf_draw_upright(sf_chart *chart, sf_pen pen, double x);
void sf_draw_level(sf_chart *chart, sf_pen pen, double y);
void sf_draw_diagonal(sf_chart *chart, sf_pen pen);

/* Rings a point and names it, unless that would run into an earlier name. */
void sf_draw_label(sf_chart *chart, double x, double y, const char *text);

/* Any number of points in bounded space. Each cell of a fine grid gets one dot, at its first
 * point and shaded by its count, so no outlier is lost. */
void sf_draw_cloud(sf_chart *chart, const sf_series *parts, int part_count, sf_arena *memory);

#define SF_CLOUD_NOTE "Rows on the same spot share a darker dot; none is left out."

/* A line that stays visible on a cloud. */
void sf_draw_trend(sf_chart *chart, const char *name, sf_series series);

/* For marks of other kinds: a path from (0, 0) at the top left to (1000, 1000). */
void sf_stroke_open(sf_chart *chart, sf_pen pen);
void sf_stroke_to(const sf_chart *chart, char command, double x, double y);
void sf_stroke_close(const sf_chart *chart);

/* An axis's grid lines and labels, inside an <svg>. */
void sf_draw_grid(FILE *out, const sf_axis *axis, const sf_ticks *ticks, bool is_x);
void sf_draw_ticks(FILE *out, const sf_axis *axis, const sf_ticks *ticks, bool is_x);

#endif
