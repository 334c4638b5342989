#include "report/html/chart.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/scalar.h"

static const double MARGIN = 0.04;

/* Beyond these, spans and steps would overflow or vanish. */
static const double LARGEST = 1e300;
static const double SMALLEST = 1e-300;

/* Values that agree to so many digits are drawn as one. */
static const double FINEST_SHARE = 1e-9;

void sf_include(sf_extent *extent, double value) {
    if (!isfinite(value)) {
        return;
    }
    extent->low = extent->count > 0 ? sf_min(extent->low, value) : value;
    extent->high = extent->count > 0 ? sf_max(extent->high, value) : value;
    if (value > 0 && (extent->least_positive == 0 || value < extent->least_positive)) {
        extent->least_positive = value;
    }
    extent->count++;
}

sf_extent sf_extent_of(sf_extent start, int64_t count, const double *values) {
    for (int64_t i = 0; i < count; i++) {
        sf_include(&start, values[i]);
    }
    return start;
}

sf_axis sf_axis_over(const char *title, sf_axis_kind kind, sf_extent extent) {
    double low = sf_clamp(extent.low, -LARGEST, LARGEST);
    double high = sf_clamp(extent.high, -LARGEST, LARGEST);
    if (kind == SF_LOG_AXIS) {
        low = high > 0 ? log10(sf_clamp(extent.least_positive, SMALLEST, LARGEST)) : 0;
        high = high > 0 ? log10(sf_max(high, SMALLEST)) : 0;
    }
    const double size = sf_max(fabs(low), fabs(high));
    double margin = MARGIN * (high - low);
    if (kind == SF_LOG_AXIS) {
        margin = sf_max(margin, (1 - (high - low)) / 2);
    } else if (high - low <= sf_max(FINEST_SHARE * size, SMALLEST)) {
        margin = size > SMALLEST && kind != SF_WHOLE_AXIS ? size / 2 : 1;
    }
    return (sf_axis){title, kind, low - margin, high + margin};
}

sf_axis sf_loss_axis(const char *title, sf_extent extent, double typical) {
    if (!(typical > 0 && extent.high > 4 * typical)) {
        return sf_axis_over(title, SF_LINEAR_AXIS, extent);
    }
    extent.least_positive = sf_max(extent.least_positive, typical / 1000);
    return sf_axis_over(title, SF_LOG_AXIS, extent);
}

sf_axis sf_share_axis(const char *title) {
    return (sf_axis){title, SF_SHARE_AXIS, -MARGIN / 2, 1 + MARGIN / 2};
}

double sf_axis_place(const sf_axis *axis, double value) {
    const double along = axis->kind == SF_LOG_AXIS ? log10(sf_max(value, 0)) : value;
    return sf_clamp((along - axis->low) / (axis->high - axis->low), 0, 1);
}

/* 1, 2, 5, 10, 20 and so on, from rung 0. */
static double rung_at(int rung) {
    static const double LEADS[] = {1, 2, 5};
    const int lead = (rung % 3 + 3) % 3;
    return LEADS[lead] * pow(10, (double)(rung - lead) / 3);
}

/* The labels of a linear axis share one unit. */
static void add_tick(const sf_axis *axis, double value, sf_ticks *ticks) {
    const double size = axis->kind == SF_LOG_AXIS ? value : sf_max(-axis->low, axis->high);
    int power = (int)floor(log10(size) + 1e-9);
    char unit[16] = "";
    if (axis->kind == SF_SHARE_AXIS) {
        power = -2;
        unit[0] = '%';
    } else if (value == 0 || (power >= -4 && power < 4)) {
        power = 0;
    } else if (power > 0 && power < 9) {
        power = power < 6 ? 3 : 6;
        unit[0] = power < 6 ? 'k' : 'M';
    } else {
        (void)snprintf(unit, sizeof unit, "e%d", power);
    }
    (void)snprintf(ticks->labels[ticks->count], sizeof *ticks->labels, "%s%.11g%s",
                   value < 0 ? "−" : "", fabs(value) / pow(10, power), unit);
    ticks->values[ticks->count++] = value;
}

/* None if they would be too many. */
static sf_ticks ticks_by_step(const sf_axis *axis, double step) {
    sf_ticks ticks = {0};
    const double first = ceil(axis->low / step);
    const double count = floor(axis->high / step) - first + 1;
    for (int k = 0; k < count && count <= SF_MOST_TICKS; k++) {
        const double along = (first + k) * step;
        add_tick(axis, axis->kind == SF_LOG_AXIS ? pow(10, along) : along, &ticks);
    }
    return ticks;
}

/* For a log axis that is too short to be marked by decades. */
static sf_ticks ticks_by_rungs(const sf_axis *axis) {
    sf_ticks ticks = {0};
    for (int rung = 3 * (int)floor(axis->low); log10(rung_at(rung)) <= axis->high; rung++) {
        if (log10(rung_at(rung)) >= axis->low && ticks.count < SF_MOST_TICKS) {
            add_tick(axis, rung_at(rung), &ticks);
        }
    }
    return ticks;
}

static bool fits(const sf_ticks *ticks, int room) {
    bool all = ticks->count > 0;
    for (int k = 0; k < ticks->count; k++) {
        all &= ((int)strlen(ticks->labels[k]) + 1) * ticks->count <= room;
    }
    return all;
}

sf_ticks sf_ticks_of(const sf_axis *axis, int room) {
    const double span = axis->high - axis->low;
    if (axis->kind == SF_LOG_AXIS && span < 2) {
        const sf_ticks ticks = ticks_by_rungs(axis);
        if (fits(&ticks, room)) {
            return ticks;
        }
    }
    int rung = 3 * (int)floor(log10(span / SF_MOST_TICKS));
    if (axis->kind == SF_LOG_AXIS || axis->kind == SF_WHOLE_AXIS) {
        rung = rung < 0 ? 0 : rung;
    }
    sf_ticks ticks = ticks_by_step(axis, rung_at(rung));
    while (!fits(&ticks, room) && rung_at(rung + 1) <= span) {
        ticks = ticks_by_step(axis, rung_at(++rung));
    }
    return ticks;
}

/* ---- The frame ------------------------------------------------------------------------- */

/* A chart's frame: its heading, axes and legend. */

/* The characters that fit along a phone's x axis. */
enum { NARROWEST = 38 };

static double percent_at(const sf_axis *axis, double value, bool is_x) {
    const double place = sf_axis_place(axis, value);
    return 100 * (is_x ? place : 1 - place);
}

void sf_draw_grid(FILE *out, const sf_axis *axis, const sf_ticks *ticks, bool is_x) {
    for (int k = 0; k < ticks->count; k++) {
        const double at = percent_at(axis, ticks->values[k], is_x);
        sf_markup(out,
                  is_x ? "<line class='grid' x1='%.2f%%' x2='%.2f%%' y2='100%%'/>"
                       : "<line class='grid' y1='%.2f%%' y2='%.2f%%' x2='100%%'/>",
                  at, at);
    }
}

void sf_draw_ticks(FILE *out, const sf_axis *axis, const sf_ticks *ticks, bool is_x) {
    for (int k = 0; k < ticks->count; k++) {
        sf_markup(out,
                  is_x ? "<text class='x-tick' x='%.2f%%' y='100%%' dy='1.3em'>%s</text>"
                       : "<text class='y-tick' y='%.2f%%' dx='-.5em' dy='.35em'>%s</text>",
                  percent_at(axis, ticks->values[k], is_x), ticks->labels[k]);
    }
}

static void name_axis(FILE *out, const char *tag, const sf_axis *axis) {
    sf_element(out, tag, "%s%s", axis->title, axis->kind == SF_LOG_AXIS ? " (log scale)" : "");
}

void sf_open_figure(FILE *out, const char *id, const char *style, const char *title,
                    const char *finding) {
    sf_markup(out, "<figure id='%s' class='%s'><figcaption id='%s-caption'>", id, style, id);
    sf_element(out, "h3", "%s", title);
    sf_element(out, "p class='finding'", "%s", finding);
    sf_markup(out, "</figcaption>");
}

void sf_chart_open(sf_chart *chart, FILE *out, const char *finding) {
    const sf_ticks across =
        chart->x_ticks != NULL ? *chart->x_ticks : sf_ticks_of(&chart->x, NARROWEST);
    const sf_ticks up = sf_ticks_of(&chart->y, INT_MAX);
    chart->out = out;
    sf_open_figure(out, chart->id, "drawn", chart->title, finding);
    sf_markup(out, "<div class='chart'>");
    name_axis(out, "div class='y-title'", &chart->y);
    /* Hidden copies of the labels make room for the widest. */
    sf_markup(out, "<div class='gutter'>");
    for (int k = 0; k < up.count; k++) {
        sf_markup(out, "<div>%s</div>", up.labels[k]);
    }
    sf_markup(out, "</div><svg class='plot' role='img' aria-labelledby='%s-caption'>", chart->id);
    sf_draw_grid(out, &chart->x, &across, true);
    sf_draw_grid(out, &chart->y, &up, false);
    sf_draw_ticks(out, &chart->x, &across, true);
    sf_draw_ticks(out, &chart->y, &up, false);
    sf_markup(out, "<rect class='frame' width='100%%' height='100%%'/>\n");
}

void sf_chart_close(sf_chart *chart, const char *note) {
    FILE *out = chart->out;
    sf_markup(out, "</svg>");
    name_axis(out, "div class='x-title'", &chart->x);
    sf_markup(out, "</div><div><ul class='legend'>");
    for (int k = 0; k < chart->key_count; k++) {
        const char *style = chart->keys[k].style;
        const bool is_dot = strstr(style, "dots") != NULL;
        sf_markup(out, "<li><svg class='%s' aria-hidden='true'><path class='%s' d='%s'/></svg>",
                  is_dot ? "short" : "long", style, is_dot ? "M5 6h.1" : "M1 6h26");
        sf_element(out, "span", "%s", chart->keys[k].name.text);
    }
    sf_markup(out, "</ul>");
    sf_element(out, "p class='note'", "%s", note);
    sf_markup(out, "</div></figure>\n");
}

void sf_chart_absent(FILE *out, const char *id, const char *title, const char *reason) {
    sf_open_figure(out, id, "absent", title, sf_phrase_of("Not drawn: %s.", reason).text);
    sf_markup(out, "</figure>\n");
}
