/* Training and held-out loss along the penalty, and the lasso's coefficient path. */
#include "report/html/document.h"

enum { NAMED_LINES = 6 };

static const char CURVE[] = "Fit against stability";
static const char PATH[] = "Coefficient path";

typedef struct curve {
    const char *symbol; /* of the penalty */
    double used;
    bool tuned;
    int64_t count;
    const double *penalties;
    const double *train;
    const double *held_out;
    double *lows; /* a standard error below and above */
    double *highs;
} curve;

static curve read_curve(const sf_document *document) {
    const json_t *sweep = sf_part(document, "sweep");
    const json_t *path = sf_part(document, "path");
    const json_t *points = sweep != NULL || path != NULL
                               ? json_object_get(sweep != NULL ? sweep : path, "points")
                               : json_object_get(sf_part(document, "tuning"), "curve");
    const bool is_l1 = has(json_array_get(points, 0), "l1");
    const char *key = is_l1 ? "l1" : "lambda";
    const curve line = {.symbol = is_l1 ? "l1" : "λ",
                        .used = number_at(document->tree, key),
                        .tuned = sweep == NULL,
                        .count = (int64_t)json_array_size(points),
                        .penalties = sf_list_values(document, points, key),
                        .train = sf_list_values(document, points, "train_loss"),
                        .held_out = sf_list_values(document, points, "loo_loss"),
                        .lows = sf_list_values(document, points, "standard_error"),
                        .highs = sf_list_values(document, points, "standard_error")};
    for (int64_t k = 0; k < line.count && !document->memory->failed; k++) {
        line.lows[k] = fmax(line.held_out[k] - line.lows[k], 0);
        line.highs[k] += line.held_out[k];
    }
    return document->memory->failed ? (curve){0} : line;
}

/* Between the curve's two points around the penalty that was used; NaN beyond its ends. */
static double value_at_used(const curve *line, const double *values) {
    for (int64_t k = 0; k < line->count; k++) {
        if (line->penalties[k] == line->used) {
            return values[k];
        }
        if (k > 0 && line->penalties[k - 1] > line->used && line->used > line->penalties[k]) {
            const double share = log(line->used / line->penalties[k]) /
                                 log(line->penalties[k - 1] / line->penalties[k]);
            return values[k] + share * (values[k - 1] - values[k]);
        }
    }
    return NAN;
}

/* It compares only the curve's own losses: the audit's may come from other folds. */
static sf_phrase judge_curve(const curve *line, int64_t best) {
    const double held_out = value_at_used(line, line->held_out);
    const char *origin = line->tuned ? "chosen" : "given";
    const sf_figure used = sf_digits(line->used, 3);
    const sf_figure at_best = sf_digits(line->penalties[best], 3);
    const sf_figure least = sf_rounded(line->held_out[best]);
    if (isnan(held_out)) {
        return sf_phrase_of("Held-out loss is least, at %s, where %s is %s; the %s %s is off this "
                            "curve.",
                            least.text, line->symbol, at_best.text, origin, used.text);
    }
    sf_phrase finding = sf_phrase_of(
        "At the %s %s of %s, held-out loss is %s against %s in training", origin, line->symbol,
        used.text, sf_rounded(held_out).text, sf_rounded(value_at_used(line, line->train)).text);
    if (line->penalties[best] == line->used) {
        sf_extend(&finding, "; no other value did better%s%s.",
                  best == 0 ? ", and no stronger one was tried" : "",
                  best == line->count - 1 ? ", and no weaker one was tried" : "");
    } else if (held_out <= line->highs[best]) {
        sf_extend(&finding, "; the best value, %s, gains less than a standard error.",
                  at_best.text);
    } else {
        sf_extend(&finding, "; a %s penalty, %s, would bring the held-out loss down to %s.",
                  line->penalties[best] > line->used ? "stronger" : "weaker", at_best.text,
                  least.text);
    }
    return finding;
}

static void mark_used(sf_chart *chart, const curve *line) {
    const sf_phrase name = sf_phrase_of("%s %s", line->tuned ? "chosen" : "given", line->symbol);
    if (line->used > 0) {
        sf_draw_upright(chart, (sf_pen){"chosen", name.text}, line->used);
    }
}

static void show_curve(const sf_document *document, const curve *line) {
    const int64_t count = line->count;
    const int64_t best = sf_least_of(count, line->held_out);
    if (count == 0 || best < 0) {
        sf_chart_absent(document->out, "curve", CURVE,
                        count > 0 || sf_is_full(document)
                            ? "no other penalty gave a held-out loss"
                            : "the penalty was given, so " SF_NOT_FULL);
        return;
    }
    sf_extent across = sf_extent_of((sf_extent){0}, count, line->penalties);
    sf_include(&across, line->used);
    sf_extent up = sf_extent_of((sf_extent){0}, count, line->train);
    up = sf_extent_of(sf_extent_of(up, count, line->held_out), count, line->highs);
    up = sf_extent_of(up, count, line->lows);
    const sf_phrase penalty = sf_phrase_of("penalty %s", line->symbol);
    const sf_phrase loss = sf_loss_title(document, "mean");
    sf_chart chart = {.id = "curve",
                      .title = CURVE,
                      .x = sf_axis_over(penalty.text, SF_LOG_AXIS, across),
                      .y = sf_loss_axis(loss.text, up, line->held_out[best])};
    sf_chart_open(&chart, document->out, judge_curve(line, best).text);
    const sf_series held_out = {count, line->penalties, line->held_out};
    sf_draw_band(&chart, (sf_pen){"band", "± a standard error"},
                 (sf_series){count, line->penalties, line->lows}, line->highs);
    sf_draw_line(&chart, (sf_pen){"pen-1", "held out"}, held_out);
    sf_draw_dots(&chart, (sf_pen){"dots cloud pen-1", NULL}, held_out);
    sf_draw_line(&chart, (sf_pen){"pen-2", "training"},
                 (sf_series){count, line->penalties, line->train});
    mark_used(&chart, line);
    sf_chart_close(&chart,
                   "The gap between the lines is overfitting. A stronger penalty narrows "
                   "it, at the price of a worse fit. The curve is a quick estimate, on large data "
                   "from a part of the rows, so it may differ from the summary.");
}

static sf_phrase judge_path(const sf_document *document, const json_t *lines) {
    const double support = number_at(document->tree, "support");
    sf_phrase finding =
        sf_phrase_of("At l1 = %s the model keeps %s of %s features",
                     sf_digits(number_at(document->tree, "l1"), 3).text, sf_grouped(support).text,
                     sf_grouped(number_at(document->tree, "columns")).text);
    if (support > 0) {
        sf_extend(&finding, ", of which %s has the largest effect",
                  sf_coefficient_name(json_array_get(lines, 0)).text);
    }
    sf_extend(&finding, ".");
    return finding;
}

static void show_path(const sf_document *document, const curve *line) {
    static const char *const PENS[NAMED_LINES] = {"pen-1", "pen-2", "pen-3",
                                                  "pen-4", "pen-5", "pen-6"};
    const json_t *path = sf_part(document, "coefficient_path");
    const json_t *lines = json_object_get(path, "coefficients");
    const int64_t count = (int64_t)json_array_size(lines);
    const int64_t points = (int64_t)json_array_size(json_object_get(path, "l1"));
    const double *penalties = sf_list_values(document, json_object_get(path, "l1"), NULL);
    sf_series *series = SF_NEW(document->memory, sf_series, count);
    sf_extent up = SF_FROM_ZERO;
    for (int64_t k = 0; k < count && !document->memory->failed; k++) {
        const json_t *effects = json_object_get(json_array_get(lines, (size_t)k), "effects");
        series[k] = (sf_series){points, penalties, sf_list_values(document, effects, NULL)};
        up = sf_extent_of(up, series[k].y != NULL ? points : 0, series[k].y);
    }
    if (count == 0 || document->memory->failed) {
        const bool exact = strcmp(text_at(sf_part(document, "solver"), "name"), "exact") == 0;
        const char *reason = sf_is_full(document) ? "no weight leaves 0" : SF_NOT_FULL;
        sf_chart_absent(document->out, "path", PATH, exact ? reason : "it needs the exact solver");
        return;
    }
    sf_extent across = sf_extent_of((sf_extent){0}, points, penalties);
    sf_include(&across, line->used);
    sf_chart chart = {.id = "path",
                      .title = PATH,
                      .x = sf_axis_over("penalty l1", SF_LOG_AXIS, across),
                      .y = sf_axis_over("effect per standard deviation", SF_LINEAR_AXIS, up)};
    sf_chart_open(&chart, document->out, judge_path(document, lines).text);
    for (int64_t k = NAMED_LINES; k < count; k++) {
        sf_draw_line(&chart, (sf_pen){"faint", k == NAMED_LINES ? "others" : NULL}, series[k]);
    }
    for (int64_t k = 0; k < count && k < NAMED_LINES; k++) {
        const sf_phrase name = sf_coefficient_name(json_array_get(lines, (size_t)k));
        sf_draw_line(&chart, (sf_pen){PENS[k], name.text}, series[k]);
    }
    mark_used(&chart, line);
    sf_chart_close(&chart, sf_phrase_of("From right to left, weights leave 0 as the penalty "
                                        "weakens. These are the %lld largest, the model's own "
                                        "first.",
                                        (long long)count)
                               .text);
}

void sf_show_penalty(const sf_document *document) {
    const curve line = read_curve(document);
    sf_markup(document->out, "<div class='charts'>");
    show_curve(document, &line);
    if (has(document->tree, "support")) {
        show_path(document, &line);
    }
    sf_markup(document->out, "</div>");
}
