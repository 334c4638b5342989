/* A chart's frame: its heading, axes and legend. */
#include "report/html/draw/chart.h"

#include <limits.h>
#include <string.h>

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
    const sf_ticks across = sf_ticks_of(&chart->x, NARROWEST);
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
