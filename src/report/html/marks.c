/* What is drawn inside a chart. */
#include <math.h>

#include "base/scalar.h"
#include "report/html/chart.h"

/* A cell is about half a dot wide. */
enum { SIDE = 1000, CELLS_ACROSS = 150, CELLS_UP = 100, SHADES = 4, LONGEST_LABEL = 18 };

/* The room that a label takes on a phone, as shares of the chart. */
static const double LABEL_WIDTH = 0.45;
static const double LABEL_HEIGHT = 0.07;

void sf_stroke_open(sf_chart *chart, sf_pen pen) {
    if (pen.name != NULL && chart->key_count < SF_MOST_KEYS) {
        chart->keys[chart->key_count].style = pen.style;
        chart->keys[chart->key_count++].name = sf_phrase_of("%s", pen.name);
    }
    sf_markup(chart->out,
              "<svg viewBox='0 0 %d %d' preserveAspectRatio='none'><path class='%s' d='", SIDE,
              SIDE, pen.style);
}

void sf_stroke_to(const sf_chart *chart, char command, double x, double y) {
    sf_markup(chart->out, "%c%.0f %.0f", command, SIDE * sf_axis_place(&chart->x, x),
              SIDE * (1 - sf_axis_place(&chart->y, y)));
}

void sf_stroke_close(const sf_chart *chart) {
    sf_markup(chart->out, "'/></svg>\n");
}

static bool is_known(sf_series series, int64_t at) {
    return !isnan(series.x[at]) && !isnan(series.y[at]);
}

/* The round cap of a stroke of no length is a dot that no stretching distorts. */
static void add_dot(const sf_chart *chart, double x, double y) {
    sf_stroke_to(chart, 'M', x, y);
    sf_markup(chart->out, "h.1");
}

void sf_draw_line(sf_chart *chart, sf_pen pen, sf_series series) {
    sf_stroke_open(chart, pen);
    for (int64_t i = 0; i < series.count; i++) {
        if (is_known(series, i)) {
            const bool goes_on = i > 0 && is_known(series, i - 1);
            sf_stroke_to(chart, goes_on ? 'L' : 'M', series.x[i], series.y[i]);
        }
    }
    sf_stroke_close(chart);
}

void sf_draw_dots(sf_chart *chart, sf_pen pen, sf_series series) {
    sf_stroke_open(chart, pen);
    for (int64_t i = 0; i < series.count; i++) {
        if (is_known(series, i)) {
            add_dot(chart, series.x[i], series.y[i]);
        }
    }
    sf_stroke_close(chart);
}

void sf_draw_ranges(sf_chart *chart, sf_pen pen, sf_series series, const double *tops) {
    sf_stroke_open(chart, pen);
    for (int64_t i = 0; i < series.count; i++) {
        if (is_known(series, i) && !isnan(tops[i])) {
            sf_stroke_to(chart, 'M', series.x[i], series.y[i]);
            sf_stroke_to(chart, 'L', series.x[i], tops[i]);
        }
    }
    sf_stroke_close(chart);
}

void sf_draw_band(sf_chart *chart, sf_pen pen, sf_series series, const double *tops) {
    char command = 'M';
    sf_stroke_open(chart, pen);
    for (int64_t step = 0; step < 2 * series.count; step++) {
        const int64_t i = step < series.count ? step : 2 * series.count - 1 - step;
        if (is_known(series, i) && !isnan(tops[i])) {
            sf_stroke_to(chart, command, series.x[i], step < series.count ? series.y[i] : tops[i]);
            command = 'L';
        }
    }
    sf_stroke_close(chart);
}

void sf_draw_upright(sf_chart *chart, sf_pen pen, double x) {
    sf_draw_line(chart, pen, (sf_series){2, (double[]){x, x}, (double[]){-INFINITY, INFINITY}});
}

void sf_draw_level(sf_chart *chart, sf_pen pen, double y) {
    sf_draw_line(chart, pen, (sf_series){2, (double[]){-INFINITY, INFINITY}, (double[]){y, y}});
}

void sf_draw_diagonal(sf_chart *chart, sf_pen pen) {
    const double ends[] = {sf_max(chart->x.low, chart->y.low),
                           sf_min(chart->x.high, chart->y.high)};
    sf_draw_line(chart, pen, (sf_series){2, ends, ends});
}

void sf_draw_label(sf_chart *chart, double x, double y, const char *text) {
    const double across = sf_axis_place(&chart->x, x);
    const double down = 1 - sf_axis_place(&chart->y, y);
    const bool leftwards = across > 0.5;
    const double start = leftwards ? across - LABEL_WIDTH : across;
    bool has_room = chart->label_count < SF_MOST_LABELS && !isnan(across + down);
    for (int k = 0; k < chart->label_count; k++) {
        has_room &= fabs(chart->labelled[k][0] - start) > LABEL_WIDTH ||
                    fabs(chart->labelled[k][1] - down) > LABEL_HEIGHT;
    }
    if (!has_room) {
        return;
    }
    chart->labelled[chart->label_count][0] = start;
    chart->labelled[chart->label_count++][1] = down;
    sf_markup(chart->out, "<circle class='ring' cx='%.1f%%' cy='%.1f%%' r='5'/>", 100 * across,
              100 * down);
    sf_markup(chart->out, "<text class='label%s' x='%.1f%%' y='%.1f%%' dx='%d' dy='.35em'>",
              leftwards ? " leftwards" : "", 100 * across, 100 * down, leftwards ? -8 : 8);
    sf_escape(chart->out, text, LONGEST_LABEL);
    sf_markup(chart->out, "</text>\n");
}

typedef struct cell {
    int64_t count;
    double x;
    double y;
} cell;

/* Returns the count of the fullest cell. */
static int64_t fill_cells(const sf_chart *chart, sf_series series, cell *cells) {
    int64_t most = 0;
    for (int64_t i = 0; i < series.count; i++) {
        if (is_known(series, i)) {
            const int across = (int)(sf_axis_place(&chart->x, series.x[i]) * (CELLS_ACROSS - 1));
            const int up = (int)(sf_axis_place(&chart->y, series.y[i]) * (CELLS_UP - 1));
            cell *own = &cells[up * CELLS_ACROSS + across];
            if (own->count++ == 0) {
                *own = (cell){1, series.x[i], series.y[i]};
            }
            most = own->count > most ? own->count : most;
        }
    }
    return most;
}

static sf_phrase name_shade(long long least, long long most) {
    if (least == most) {
        return sf_phrase_of("%lld row%s", least, least == 1 ? "" : "s");
    }
    return sf_phrase_of("%lld–%lld rows", least, most);
}

void sf_draw_cloud(sf_chart *chart, const sf_series *parts, int part_count, sf_arena *memory) {
    static const char *const STYLES[SHADES] = {"dots cloud shade-1", "dots cloud shade-2",
                                               "dots cloud shade-3", "dots cloud shade-4"};
    cell *cells = SF_NEW(memory, cell, (int64_t)CELLS_ACROSS * CELLS_UP);
    int64_t most = 0;
    for (int part = 0; part < part_count && cells != NULL; part++) {
        most = llround(sf_max((double)most, (double)fill_cells(chart, parts[part], cells)));
    }
    /* The first shade is for single rows, and the others share the rest on a log scale. */
    const int64_t factor = (int64_t)sf_max(ceil(cbrt((double)most)), 3);
    int64_t least = 1;
    int64_t limit = 1;
    for (int shade = 0; shade < SHADES && least <= most; shade++) {
        limit = shade == SHADES - 1 ? most : sf_min_count(limit, most);
        sf_stroke_open(chart, (sf_pen){STYLES[shade], name_shade(least, limit).text});
        for (int at = 0; at < CELLS_ACROSS * CELLS_UP; at++) {
            if (cells[at].count >= least && cells[at].count <= limit) {
                add_dot(chart, cells[at].x, cells[at].y);
            }
        }
        sf_stroke_close(chart);
        least = limit + 1;
        limit *= factor;
    }
}

void sf_draw_trend(sf_chart *chart, const char *name, sf_series series) {
    sf_draw_line(chart, (sf_pen){"halo", NULL}, series);
    sf_draw_line(chart, (sf_pen){"trend", name}, series);
}
