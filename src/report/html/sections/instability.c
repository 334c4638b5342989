/* The model's predictions against those of its resamples (Riley and Collins 2023). */
#include "report/html/document.h"

static const char TITLE[] = "Prediction instability";

typedef struct spread {
    const json_t *means; /* the bootstrap's, over the rows */
    bool is_probability;
    const char *noun;
    const double *originals;
    sf_axis axis;
} spread;

static sf_phrase amount(const spread *seen, double value) {
    return seen->is_probability ? sf_phrase_of("%.1f percentage points", 100 * value)
                                : sf_phrase_of("%s", sf_rounded(value).text);
}

static void show_ranges(const sf_document *document, const spread *seen) {
    const int64_t rows = document->rows;
    const sf_series ends[] = {{rows, seen->originals, sf_row_values(document, "bootstrap_low")},
                              {rows, seen->originals, sf_row_values(document, "bootstrap_high")}};
    if (ends[0].y == NULL || ends[1].y == NULL) {
        return;
    }
    const double resamples = number_at(seen->means, "interval_resamples");
    const sf_phrase finding = sf_phrase_of(
        "Refitted on a resample, a row's %s moves by %s on average, and its %s is %s wide.",
        seen->noun, amount(seen, number_at(seen->means, "mean_absolute_change")).text,
        sf_range_name(resamples), amount(seen, number_at(seen->means, "mean_interval_width")).text);
    const sf_phrase up = sf_phrase_of("%s in the resamples", seen->noun);
    const sf_extent extent =
        sf_extent_of(sf_extent_of((sf_extent){0}, rows, ends[0].y), rows, ends[1].y);
    sf_chart chart = {.id = "instability",
                      .title = TITLE,
                      .x = seen->axis,
                      .y = seen->is_probability ? sf_share_axis(up.text)
                                                : sf_axis_over(up.text, SF_LINEAR_AXIS, extent)};
    sf_chart_open(&chart, document->out, finding.text);
    sf_draw_cloud(&chart, ends, 2, document->memory);
    sf_draw_diagonal(&chart, (sf_pen){"guide", "no change"});
    sf_chart_close(&chart,
                   sf_phrase_of("Each row has two dots: the ends of the %s of what %s "
                                "resamples gave it. A stable model keeps both near the diagonal. "
                                "%s",
                                sf_range_name(resamples), sf_grouped(resamples).text, SF_CLOUD_NOTE)
                       .text);
}

static sf_phrase judge_changes(const sf_document *document, const spread *seen,
                               const double *changes) {
    const sf_lineup lineup = sf_line_up(document, changes);
    if (!has(seen->means, "flips")) {
        return sf_phrase_of("The median row's prediction moves by %s, and the least stable one's "
                            "by %s.",
                            sf_rounded(sf_lineup_quantile(&lineup, 0.5)).text,
                            sf_rounded(sf_lineup_quantile(&lineup, 1)).text);
    }
    double unsteady = 0;
    for (int64_t i = 0; i < lineup.sample.rows; i++) {
        unsteady += changes[i] > 0.1 ? lineup.sample.weights[i] / lineup.total : 0;
    }
    return sf_phrase_of("A resample changes %s of the classifications on average; %s of the rows "
                        "change class in more than a tenth of the resamples.",
                        sf_percent(number_at(seen->means, "flips")).text,
                        sf_percent(unsteady).text);
}

static void show_changes(const sf_document *document, const spread *seen) {
    const bool flips = has(seen->means, "flips");
    const double *changes = sf_row_values(document, flips ? "bootstrap_flips" : "bootstrap_change");
    if (changes == NULL) {
        return;
    }
    sf_chart chart = {.id = "changes",
                      .title = flips ? "Classification instability" : "Where predictions move most",
                      .x = seen->axis,
                      .y = sf_axis_over(flips ? "resamples with another class" : "mean change",
                                        flips ? SF_SHARE_AXIS : SF_LINEAR_AXIS,
                                        sf_extent_of(SF_FROM_ZERO, document->rows, changes))};
    sf_chart_open(&chart, document->out, judge_changes(document, seen, changes).text);
    sf_draw_cloud(&chart, &(sf_series){document->rows, seen->originals, changes}, 1,
                  document->memory);
    sf_chart_close(&chart, flips ? "Rows on the border between classes change class by nature. One "
                                   "that does so far from it has a prediction not to rely on."
                                 : "This is the fit's own uncertainty. It leaves out the noise in "
                                   "a row's target, which the residuals show.");
}

static sf_phrase name_original(const sf_document *document, const spread *seen) {
    sf_phrase name = sf_phrase_of("the model's %s", seen->noun);
    if (sf_class_count(document) > 2) {
        sf_extend(&name, " of its predicted class");
    } else if (seen->is_probability) {
        sf_extend(&name, " of “%s”", sf_shortened(text_at(document->tree, "positive")).text);
    }
    return name;
}

void sf_show_instability(const sf_document *document) {
    const json_t *bootstrap = sf_part(document, "bootstrap");
    if (!(number_at(bootstrap, "resamples") > 0)) {
        sf_chart_absent(document->out, "instability", TITLE, sf_why_no_resamples(document));
        return;
    }
    spread seen = {.means = json_object_get(bootstrap, "predictions")};
    const char *scale = text_at(seen.means, "scale");
    seen.is_probability = strcmp(scale, "probability") == 0;
    seen.noun = sf_class_count(document) > 0 ? scale : "prediction";
    seen.originals = sf_row_values(document, scale);
    if (seen.originals == NULL) {
        return;
    }
    const sf_phrase across = name_original(document, &seen);
    seen.axis = seen.is_probability
                    ? sf_share_axis(across.text)
                    : sf_axis_over(across.text, SF_LINEAR_AXIS,
                                   sf_extent_of((sf_extent){0}, document->rows, seen.originals));
    sf_markup(document->out, "<div class='charts'>");
    show_ranges(document, &seen);
    show_changes(document, &seen);
    sf_markup(document->out, "</div>");
}
