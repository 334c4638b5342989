/* Each curve over a histogram of its rows, and each pair as a heat map. That is a table, so that
 * names can wrap. */
#include <stdlib.h>

#include "report/html/document.h"
#include "report/text/terms.h"

enum { MOST_DRAWN = 48, SHADES = 5, MOST_LEVEL_HEADINGS = 4, LONGEST_LABEL = 24 };

static const double HISTOGRAM = 0.2; /* of the height of the curve */

/* Where the nodes are spaced evenly, a few of them mark the axis. */
static sf_ticks ticks_at_nodes(const sf_side *side) {
    sf_ticks ticks = {.count = side->count <= SF_MOST_TICKS ? side->count : 5};
    ticks.count = strlen(sf_node_label(side, 0).text) > 7 && ticks.count > 3 ? 3 : ticks.count;
    for (int k = 0; k < ticks.count; k++) {
        const int node = k * (side->count - 1) / (ticks.count - 1);
        ticks.values[k] = node;
        (void)snprintf(ticks.labels[k], sizeof *ticks.labels, "%.40s",
                       sf_node_label(side, node).text);
    }
    return ticks;
}

static sf_phrase extremes_of(const json_t *term, const sf_drawn_curve *curve) {
    int highest = 0;
    for (int k = 0; k < curve->side.count; k++) {
        highest = curve->values[k] > curve->values[highest] ? k : highest;
    }
    const int lowest = (int)sf_least_of(curve->side.count, curve->values);
    return sf_phrase_of("Highest at %s and lowest at %s; %s.",
                        sf_node_label(&curve->side, highest).text,
                        sf_node_label(&curve->side, lowest).text, sf_term_figures(term).text);
}

static void show_curve(FILE *out, const char *id, const json_t *term) {
    const sf_drawn_curve curve = sf_curve_in(term);
    const sf_side *side = &curve.side;
    const sf_phrase title = sf_term_name(term);
    if (side->count < 2 || !(curve.most > curve.least)) {
        sf_chart_absent(out, id, title.text, "it is 0 everywhere");
        return;
    }
    const double room = HISTOGRAM * (curve.most - curve.least);
    const double base = curve.least - room;
    const sf_ticks ticks = ticks_at_nodes(side);
    const sf_phrase across = sf_phrase_of("%s%s", sf_side_name(side).text, sf_scale_note(side));
    sf_chart chart = {.id = id,
                      .title = title.text,
                      .x = sf_axis_over(across.text, SF_LINEAR_AXIS,
                                        sf_extent_of((sf_extent){0}, side->count + 1, side->edges)),
                      .y =
                          sf_axis_over("added to the score", SF_LINEAR_AXIS,
                                       sf_extent_of(SF_FROM_ZERO, 2, (double[]){base, curve.most})),
                      .x_ticks = side->is_to_scale ? NULL : &ticks};
    chart.y.low = base;
    sf_chart_open(&chart, out, extremes_of(term, &curve).text);
    sf_stroke_open(&chart, (sf_pen){"density", "rows"});
    sf_stroke_to(&chart, 'M', side->edges[0], base);
    for (int k = 0; k < 2 * side->count; k++) {
        sf_stroke_to(&chart, 'L', side->edges[(k + 1) / 2],
                     base + 0.9 * room * side->heights[k / 2]);
    }
    sf_stroke_to(&chart, 'L', side->edges[side->count], base);
    sf_stroke_close(&chart);
    if (has(term, "standard_errors")) {
        sf_draw_band(&chart, (sf_pen){"band", "95% band"},
                     (sf_series){side->count, side->places, curve.lows}, curve.highs);
    }
    sf_draw_level(&chart, (sf_pen){"guide", NULL}, 0);
    sf_draw_line(&chart, (sf_pen){"pen-1", "curve"},
                 (sf_series){side->count, side->places, curve.values});
    sf_chart_close(&chart, "");
}

static void show_label(FILE *out, const sf_side *side, int node) {
    sf_markup(out, "<th><span>");
    sf_escape(out, sf_node_label(side, node).text, LONGEST_LABEL);
    sf_markup(out, "</span>");
}

static void show_cell(FILE *out, int shade) {
    sf_markup(out, "<td class='%s-%d'>%s", shade < 0 ? "down" : "up", abs(shade),
              shade > 0   ? "+"
              : shade < 0 ? "−"
                          : "");
}

/* Levels go down, and so does the shorter side. Numbers rise upwards, as on a map. */
static void show_pair(FILE *out, const char *id, const json_t *term) {
    const sf_side sides[] = {sf_side_of(term, 0), sf_side_of(term, 1)};
    const bool turned = sides[0].has_levels != sides[1].has_levels
                            ? sides[1].has_levels
                            : sides[1].count <= sides[0].count;
    const sf_side *down = &sides[turned];
    const sf_side *across = &sides[!turned];
    sf_open_figure(out, id, "drawn", sf_term_name(term).text,
                   sf_phrase_of("Beyond each alone: %s.", sf_term_figures(term).text).text);
    sf_markup(out, "<div class='chart map'>");
    sf_element(out, "div class='y-title'", "%s", sf_side_name(down).text);
    sf_markup(out, "<div class='scrolls'><table class='%s'>",
              across->count > MOST_LEVEL_HEADINGS ? "crowded" : "roomy");
    for (int line = 0; line < down->count; line++) {
        const int i = down->has_levels ? line : down->count - 1 - line;
        sf_markup(out, "<tr>");
        show_label(out, down, i);
        for (int k = 0; k < across->count; k++) {
            const int cell = turned ? k * down->count + i : i * across->count + k;
            show_cell(out, sf_pair_shade(term, cell, SHADES));
        }
    }
    sf_markup(out, "<tfoot><tr><th>");
    for (int k = 0; k < across->count; k++) {
        show_label(out, across, k);
    }
    sf_markup(out, "</table></div>");
    sf_element(out, "div class='x-title'", "%s", sf_side_name(across).text);
    const sf_figure full = sf_rounded(sf_full_shade(term));
    sf_markup(out, "</div><div><table class='key'><tr><th>≤ −%s", full.text);
    for (int shade = -SHADES; shade <= SHADES; shade++) {
        show_cell(out, shade);
    }
    sf_markup(out, "<th>≥ %s</table></div></figure>\n", full.text);
}

void sf_show_terms(const sf_document *document) {
    FILE *out = document->out;
    const json_t *terms = sf_part(document, "terms");
    const size_t count = json_array_size(terms);
    sf_element(out, "p class='aside'",
               "What each term adds to the score, the %s first. Each has a scale of its own, "
               "averages 0, and is flat beyond its ends. A heat map may have corners where no row "
               "lies. These are associations, not causes.",
               count > MOST_DRAWN ? sf_phrase_of("%d largest of %zu", MOST_DRAWN, count).text
                                  : "largest");
    for (size_t k = 0; k < count && k < MOST_DRAWN; k++) {
        const json_t *term = json_array_get(terms, k);
        sf_markup(out, "%s", k % 2 == 0 ? "<div class='charts'>" : "");
        (sf_is_pair(term) ? show_pair : show_curve)(out, sf_phrase_of("term-%zu", k).text, term);
        sf_markup(out, "%s", k % 2 == 1 || k + 1 == count ? "</div>\n" : "");
    }
}
