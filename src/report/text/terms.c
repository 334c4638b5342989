/* Curves and pairs, drawn in characters. */
#include "report/text/terms.h"

#include "base/scalar.h"
#include "base/text.h"
#include "platform/clock.h"

enum { IN_A_SUMMARY = 12, WIDTH = 56, HEIGHT = 9, MOST_ACROSS = 9, SIGNS = 4 };

static const double BAND = 1.96;

/* A column is drawn to scale unless the middle 90% of its rows would get less than this. */
static const double LEAST_ROOM = 0.25;

/* ---- Reading --------------------------------------------------------------------------- */

static double item_at(const json_t *object, const char *key, int position) {
    return number_of(json_array_get(json_object_get(object, key), (size_t)position));
}

static bool has_room(const sf_side *side) {
    double passed = 0;
    double middle = 0;
    for (int k = 0; k + 1 < side->count; k++) {
        passed += item_at(side->json, "density", k);
        const double gap = item_at(side->json, "knots", k + 1) - item_at(side->json, "knots", k);
        middle += passed > 0.05 && passed < 0.95 ? gap : 0;
    }
    return middle >= LEAST_ROOM * (item_at(side->json, "knots", side->count - 1) -
                                   item_at(side->json, "knots", 0));
}

sf_side sf_side_of(const json_t *term, size_t position) {
    sf_side side = {.json = json_array_get(json_object_get(term, "axes"), position)};
    side.count = (int)sf_min_count((int64_t)json_array_size(json_object_get(side.json, "density")),
                                   SF_MOST_NODES);
    side.has_levels = has(side.json, "levels");
    side.is_to_scale = !side.has_levels && !has(side.json, "unit") && has_room(&side);
    bool are_steps = true;
    for (int k = 0; k < side.count; k++) {
        side.places[k] = side.is_to_scale ? item_at(side.json, "knots", k) : k;
        side.edges[k] = (side.places[k > 0 ? k - 1 : 0] + side.places[k]) / 2;
        side.edges[k + 1] = side.places[k];
        are_steps &= side.places[k] == side.places[0] + k;
    }
    /* The rows of a first or last step lie on it, and not to one side. */
    side.edges[0] -= are_steps / 2.0;
    side.edges[side.count] += are_steps / 2.0;
    double highest = 0;
    for (int k = 0; k < side.count; k++) {
        side.heights[k] = item_at(side.json, "density", k) / (side.edges[k + 1] - side.edges[k]);
        highest = fmax(highest, side.heights[k]);
    }
    for (int k = 0; k < side.count; k++) {
        side.heights[k] = fmin(fmax(side.heights[k] / highest, 0), 1);
    }
    return side;
}

sf_phrase sf_node_label(const sf_side *side, int node) {
    static const char *const DAYS[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    if (side->has_levels) {
        const json_t *level = json_array_get(json_object_get(side->json, "levels"), (size_t)node);
        return sf_phrase_of("%s", sf_excerpt_of_string(text_of(level)).text);
    }
    const double knot = item_at(side->json, "knots", node);
    const char *unit = text_at(side->json, "unit");
    sf_phrase date;
    if (strcmp(unit, "weekday") == 0 && knot >= 0 && knot < 7) {
        return sf_phrase_of("%s", DAYS[(int)knot]);
    }
    if (strcmp(unit, "date") == 0 && sf_write_date(knot, date.text, sizeof date.text)) {
        return date;
    }
    /* With the digits that tell it from its neighbours. */
    const double gap = fmin(knot - item_at(side->json, "knots", node - 1),
                            item_at(side->json, "knots", node + 1) - knot);
    const double digits = ceil(log10(fabs(knot) / gap) + 1);
    return sf_phrase_of("%s", sf_digits(knot, (int)fmin(fmax(digits, 3), 15)).text);
}

static double largest_value(const json_t *term) {
    double largest = 0;
    for (int k = 0; k < (int)json_array_size(json_object_get(term, "values")); k++) {
        largest = fmax(largest, fabs(item_at(term, "values", k)));
    }
    return largest;
}

/* A band may be far wider where rows are few, and is then cut off. */
sf_drawn_curve sf_curve_in(const json_t *term) {
    sf_drawn_curve curve = {.side = sf_side_of(term, 0)};
    const double reach = 3 * largest_value(term);
    for (int k = 0; k < curve.side.count; k++) {
        const double value = curve.values[k] = item_at(term, "values", k);
        curve.lows[k] = value - BAND * item_at(term, "standard_errors", k);
        curve.highs[k] = 2 * value - curve.lows[k];
        curve.least = fmax(fmin(curve.least, fmin(value, curve.lows[k])), -reach);
        curve.most = fmin(fmax(curve.most, fmax(value, curve.highs[k])), reach);
    }
    return curve;
}

/* The largest values tend to lie in corners without rows, and would leave the rest pale. */
double sf_full_shade(const json_t *term) {
    return fmin(largest_value(term), 4 * number_at(term, "spread"));
}

int sf_pair_shade(const json_t *term, int cell, int steps) {
    const double share = item_at(term, "values", cell) / sf_full_shade(term);
    return isnan(share) ? 0 : (int)lround(steps * sf_clamp(share, -1, 1));
}

sf_phrase sf_side_name(const sf_side *side) {
    const char *name = text_at(side->json, "name");
    const bool is_number = name[strspn(name, "0123456789")] == '\0';
    return sf_phrase_of("%s%s", is_number ? "column " : "", sf_excerpt_of_string(name).text);
}

const char *sf_scale_note(const sf_side *side) {
    return side->is_to_scale || has(side->json, "unit") ? "" : " (not to scale)";
}

sf_phrase sf_term_name(const json_t *term) {
    const sf_side sides[] = {sf_side_of(term, 0), sf_side_of(term, 1)};
    sf_phrase name = sf_side_name(&sides[0]);
    if (sf_is_pair(term)) {
        sf_extend(&name, " with %s", sf_side_name(&sides[1]).text);
    }
    if (has(term, "class")) {
        sf_extend(&name, ", for class %s", sf_excerpt_of_string(text_at(term, "class")).text);
    }
    return name;
}

sf_phrase sf_term_figures(const json_t *term) {
    return sf_phrase_of("effect %s, with %.1f degrees of freedom",
                        sf_rounded(number_at(term, "spread")).text, number_at(term, "edf"));
}

/* ---- A curve --------------------------------------------------------------------------- */

/* From the top; -1 for NaN. */
static int line_of(const sf_drawn_curve *curve, double value) {
    const double down = (curve->most - value) / (curve->most - curve->least);
    return isnan(down) ? -1 : (int)lround((HEIGHT - 1) * sf_clamp(down, 0, 1));
}

static double between(const double *values, int node, double fraction) {
    return values[node] + fraction * (values[node + 1] - values[node]);
}

/* The curve's lines, and one more for its rows. */
static void draw_curve(const sf_drawn_curve *curve, char lines[][WIDTH + 1]) {
    static const char SHADES[] = "_.:=#";
    const sf_side *side = &curve->side;
    const double span = side->places[side->count - 1] - side->places[0];
    for (int x = 0, node = 0; x < WIDTH; x++) {
        const double place = side->places[0] + span * x / (WIDTH - 1);
        while (node + 2 < side->count && place > side->places[node + 1]) {
            node++;
        }
        const double along =
            (place - side->places[node]) / (side->places[node + 1] - side->places[node]);
        const int top = line_of(curve, between(curve->highs, node, along));
        const int bottom = line_of(curve, between(curve->lows, node, along));
        const int own = line_of(curve, between(curve->values, node, along));
        for (int y = 0; y < HEIGHT; y++) {
            const bool in_band = y >= top && y <= bottom;
            lines[y][x] = (char)(y == own                 ? '*'
                                 : in_band                ? ':'
                                 : y == line_of(curve, 0) ? '-'
                                                          : ' ');
        }
        lines[HEIGHT][x] =
            SHADES[lround(sqrt(side->heights[node + (along > 0.5)]) * (sizeof SHADES - 2))];
    }
}

/* Each label starts under its node, but the last ends there. */
static sf_phrase ruler_of(const sf_side *side) {
    const sf_phrase last = sf_node_label(side, side->count - 1);
    const double span = side->places[side->count - 1] - side->places[0];
    sf_phrase ruler = {""};
    for (int k = 0; k + 1 < side->count; k++) {
        const sf_phrase label = sf_node_label(side, k);
        const double start = round((WIDTH - 1) * (side->places[k] - side->places[0]) / span);
        const double spaces = start - (double)strlen(ruler.text);
        if (k == 0 ||
            (spaces >= 3 && start + (double)(strlen(label.text) + strlen(last.text)) < WIDTH - 1)) {
            sf_extend(&ruler, "%*s%s", k == 0 ? 0 : (int)spaces, "", label.text);
        }
    }
    sf_extend(&ruler, " %*s", (int)fmax(WIDTH - 1 - (double)strlen(ruler.text), 0), last.text);
    return ruler;
}

static void say_curve(sf_summary *summary, const json_t *term) {
    const sf_drawn_curve curve = sf_curve_in(term);
    SF_SAY(summary, "Curve", "%s%s: %s", sf_term_name(term).text, sf_scale_note(&curve.side),
           sf_term_figures(term).text);
    if (curve.side.count < 2 || !(curve.most > curve.least)) {
        return;
    }
    char lines[HEIGHT + 1][WIDTH + 1] = {{0}};
    draw_curve(&curve, lines);
    for (int y = 0; y <= HEIGHT; y++) {
        for (int x = WIDTH - 1; x >= 0 && lines[y][x] == ' '; x--) {
            lines[y][x] = '\0';
        }
    }
    const double size = fmax(curve.most, -curve.least);
    sf_add_column(summary, sf_aligned(curve.most, size).text, true);
    sf_add_column(summary, lines[0], false);
    for (int y = 1; y <= HEIGHT; y++) {
        sf_add_cell(summary, y == HEIGHT               ? "rows"
                             : y == HEIGHT - 1         ? sf_aligned(curve.least, size).text
                             : y == line_of(&curve, 0) ? "0"
                                                       : "");
        sf_add_cell(summary, lines[y]);
    }
    sf_add_cell(summary, "");
    sf_add_cell(summary, ruler_of(&curve.side).text);
}

/* ---- A pair ---------------------------------------------------------------------------- */

static void say_pair(sf_summary *summary, const json_t *term) {
    const sf_side sides[] = {sf_side_of(term, 0), sf_side_of(term, 1)};
    const bool turned = sides[1].count > sides[0].count;
    const sf_side *down = &sides[turned];
    const sf_side *across = &sides[!turned];
    const int shown = (int)sf_min_count(across->count, MOST_ACROSS);
    int nodes[MOST_ACROSS];
    SF_SAY(summary, "Pair", "%s: %s", sf_term_name(term).text, sf_term_figures(term).text);
    SF_ASIDE(summary, "", "%s across%s; each + or - is %s, up to four", sf_side_name(across).text,
             shown < across->count ? ", in part" : "",
             sf_digits(sf_full_shade(term) / SIGNS, 2).text);
    sf_add_column(summary, sf_side_name(down).text, !down->has_levels);
    for (int k = 0; k < shown; k++) {
        nodes[k] = shown > 1 ? k * (across->count - 1) / (shown - 1) : 0;
        sf_add_column(summary, sf_node_label(across, nodes[k]).text, false);
    }
    for (int i = 0; i < down->count; i++) {
        sf_add_cell(summary, sf_node_label(down, i).text);
        for (int k = 0; k < shown; k++) {
            const int cell = turned ? nodes[k] * down->count + i : i * across->count + nodes[k];
            const int shade = sf_pair_shade(term, cell, SIGNS);
            const char *signs = shade == 0 ? "." : shade > 0 ? "++++" : "----";
            sf_add_cell(summary,
                        sf_phrase_of("%.*s", shade < 0 ? -shade : shade + !shade, signs).text);
        }
    }
}

void sf_say_terms(sf_summary *summary, const json_t *terms) {
    const size_t count = json_array_size(terms);
    if (count > 0) {
        SF_SAY(summary, "Terms",
               "what each adds to the score; * is a curve, : its 95%% band, and # where rows are "
               "densest%s",
               count > IN_A_SUMMARY
                   ? sf_phrase_of("; --verbose has %zu more", count - IN_A_SUMMARY).text
                   : "");
    }
    for (size_t k = 0; k < count; k++) {
        const json_t *term = json_array_get(terms, k);
        summary->level = k < IN_A_SUMMARY ? "summary" : "detail";
        (sf_is_pair(term) ? say_pair : say_curve)(summary, term);
    }
    summary->level = "summary";
}
