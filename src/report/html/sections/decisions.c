/* The decision curve (Vickers and Elkin 2006): what acting on the model gains at each threshold,
 * beside acting on every row and on none. */
#include "base/scalar.h"
#include "model/metrics.h"
#include "report/html/document.h"

enum { POINTS = 100 };

/* A lead of less than this share of the positive rows is not worth naming. */
static const double LEAST_LEAD = 0.01;

typedef struct benefits {
    double thresholds[POINTS];
    double of_model[POINTS];
    double of_all[POINTS];
    double share; /* of the positive class, which is the most that can be gained */
} benefits;

/* Whoever acts at a probability p holds a false alarm to cost p / (1 - p) of a row that is found.
 */
static double net_benefit(sf_answers answers, double threshold, double total) {
    return (answers.found - answers.false_alarms * threshold / (1 - threshold)) / total;
}

/* Thresholds far above what the model says of most positive rows would squeeze the rest. */
static double last_threshold(const sf_tally *tally, double share, double chosen) {
    int64_t step = tally->steps - 1;
    for (double above = 0; step > 0 && above + tally->weights[1][step] < tally->totals[1] / 10;) {
        above += tally->weights[1][step--];
    }
    return sf_min(1, 1.25 * sf_max(sf_max(tally->scores[step], 2 * share), chosen));
}

static benefits weigh_decisions(const sf_tally *tally, double chosen) {
    const double total = tally->totals[0] + tally->totals[1];
    const sf_answers all = {.found = tally->totals[1], .false_alarms = tally->totals[0]};
    benefits found = {.share = tally->totals[1] / total};
    const double last = last_threshold(tally, found.share, chosen);
    for (int k = 0; k < POINTS; k++) {
        const double threshold = found.thresholds[k] = last * k / POINTS;
        found.of_model[k] = net_benefit(sf_answers_at(tally, threshold), threshold, total);
        found.of_all[k] = net_benefit(all, threshold, total);
    }
    return found;
}

/* By the longest run of thresholds at which the model leads. */
static sf_phrase judge(const benefits *found) {
    int longest = 0;
    int end = 0;
    for (int k = 0, run = 0; k < POINTS; k++) {
        const double lead = found->of_model[k] - sf_max(found->of_all[k], 0);
        run = lead > LEAST_LEAD * found->share ? run + 1 : 0;
        end = run > longest ? k : end;
        longest = run > longest ? run : longest;
    }
    if (longest < 2) {
        return sf_phrase_of(
            "On these rows, acting on the model gains next to nothing over acting on "
            "every row or on none.");
    }
    return sf_phrase_of(
        "On these rows, acting on the model beats acting on every row, and on none, "
        "at thresholds from %s to %s.",
        sf_percent(found->thresholds[end + 1 - longest]).text,
        sf_percent(found->thresholds[end]).text);
}

/* A line ends where it leaves the chart. */
static void cut_below(double floor, double *values) {
    for (int k = POINTS - 1; k >= 0; k--) {
        const bool was_inside = k > 0 && values[k - 1] >= floor;
        values[k] = values[k] >= floor || was_inside ? values[k] : NAN;
    }
}

void sf_show_decision_curve(const sf_document *document, const sf_sample *sample,
                            const double *probabilities, const double *labels) {
    const sf_tally tally = sf_tally_of(sample, probabilities, labels, document->memory);
    if (document->memory->failed || !(tally.totals[0] > 0 && tally.totals[1] > 0)) {
        return;
    }
    const double threshold = number_at(document->tree, "threshold");
    benefits found = weigh_decisions(&tally, threshold != 0.5 ? threshold : 0);
    const sf_phrase finding = judge(&found);
    const double floor = -found.share / 5;
    cut_below(floor, found.of_model);
    cut_below(floor, found.of_all);
    sf_chart chart = {.id = "decisions",
                      .title = "Is it worth acting on? (decision curve)",
                      .x = sf_axis_over("threshold: the probability at which you would act",
                                        SF_SHARE_AXIS,
                                        sf_extent_of(SF_FROM_ZERO, POINTS, found.thresholds)),
                      .y = sf_axis_over("net benefit", SF_SHARE_AXIS,
                                        sf_extent_of(SF_FROM_ZERO, 1, &found.share))};
    chart.y.low = floor;
    sf_markup(document->out, "<div class='charts'>");
    sf_chart_open(&chart, document->out, finding.text);
    sf_draw_level(&chart, (sf_pen){"guide", "act on no row"}, 0);
    sf_draw_line(&chart, (sf_pen){"pen-2", "act on every row"},
                 (sf_series){POINTS, found.thresholds, found.of_all});
    sf_draw_line(&chart, (sf_pen){"pen-1", "act on the model"},
                 (sf_series){POINTS, found.thresholds, found.of_model});
    if (threshold <= found.thresholds[POINTS - 1]) {
        sf_draw_upright(&chart, (sf_pen){"pen-3", "the threshold in use"}, threshold);
    }
    sf_chart_close(
        &chart, sf_phrase_of("Net benefit is the share of all rows that are rightly found to be "
                             "“%s”, less the false alarms, each weighed by the threshold's odds. "
                             "Look at the thresholds that your costs allow.",
                             sf_shortened(text_at(document->tree, "positive")).text)
                    .text);
    sf_markup(document->out, "</div>");
}
