/* A regression's held-out residuals: along the prediction, and by size. */
#include "base/scalar.h"
#include "report/html/document.h"

enum { MOST_BARS = 50, FEWEST_BARS = 8 };

/* The bars leave out this share at each end, which could otherwise squeeze them into one. */
static const double TAIL = 0.002;

static const char TITLE[] = "Residuals along the prediction";

static sf_phrase residual_title(const sf_document *document) {
    return sf_phrase_of("actual − %sprediction", sf_unseen_word(document));
}

static void show_cloud(const sf_document *document, const double *predictions,
                       const double *residuals) {
    const sf_lineup lineup = sf_line_up(document, predictions);
    const sf_series trend = sf_trend_of(document, &lineup, residuals);
    int64_t worst = 0;
    for (int64_t k = 1; k < trend.count; k++) {
        worst = fabs(trend.y[k]) > fabs(trend.y[worst]) ? k : worst;
    }
    if (trend.count == 0) {
        return;
    }
    const sf_phrase finding = sf_phrase_of(
        "The mean residual strays furthest from 0 for predictions near %s, which are too %s by %s "
        "on average.",
        sf_rounded(trend.x[worst]).text, trend.y[worst] > 0 ? "low" : "high",
        sf_rounded(fabs(trend.y[worst])).text);
    const int64_t rows = document->rows;
    const sf_phrase across = sf_phrase_of("%sprediction", sf_unseen_word(document));
    const sf_phrase residual = residual_title(document);
    sf_chart chart = {.id = "residuals",
                      .title = TITLE,
                      .x = sf_axis_over(across.text, SF_LINEAR_AXIS,
                                        sf_extent_of((sf_extent){0}, rows, predictions)),
                      .y = sf_axis_over(residual.text, SF_LINEAR_AXIS,
                                        sf_extent_of(SF_FROM_ZERO, rows, residuals))};
    sf_chart_open(&chart, document->out, finding.text);
    sf_draw_cloud(&chart, &(sf_series){rows, predictions, residuals}, 1, document->memory);
    sf_draw_level(&chart, (sf_pen){"guide", NULL}, 0);
    sf_draw_trend(&chart, "mean", trend);
    sf_chart_close(&chart, "A bend in the mean suggests something that a linear model misses, and "
                           "a fan that errors depend on the prediction. " SF_CLOUD_NOTE);
}

static void draw_bars(sf_chart *chart, int bars, const double *shares, double low, double width) {
    sf_stroke_open(chart, (sf_pen){"bars", NULL});
    for (int bar = 0; bar < bars; bar++) {
        const double left = low + bar * width;
        sf_stroke_to(chart, 'M', left, 0);
        sf_stroke_to(chart, 'L', left, shares[bar]);
        sf_stroke_to(chart, 'L', left + width, shares[bar]);
        sf_stroke_to(chart, 'L', left + width, 0);
    }
    sf_stroke_close(chart);
}

static void show_histogram(const sf_document *document, const double *residuals) {
    const sf_lineup lineup = sf_line_up(document, residuals);
    const double ends[] = {sf_lineup_quantile(&lineup, TAIL),
                           sf_lineup_quantile(&lineup, 1 - TAIL)};
    const int bars = (int)sf_clamp(sqrt((double)document->rows), FEWEST_BARS, MOST_BARS);
    const double width = (ends[1] - ends[0]) / bars;
    double shares[MOST_BARS] = {0};
    double beyond = 0;
    for (int64_t i = 0; i < lineup.sample.rows; i++) {
        const double share = lineup.sample.weights[i] / lineup.total;
        if (residuals[i] >= ends[0] && residuals[i] <= ends[1]) {
            shares[(int)sf_min(bars - 1, (residuals[i] - ends[0]) / width)] += share;
        } else {
            beyond += share;
        }
    }
    const double inner[] = {sf_lineup_quantile(&lineup, 0.05), sf_lineup_quantile(&lineup, 0.95)};
    const sf_phrase finding =
        sf_phrase_of("Half of the residuals lie between %s and %s, and nine in ten between %s and "
                     "%s.",
                     sf_rounded(sf_lineup_quantile(&lineup, 0.25)).text,
                     sf_rounded(sf_lineup_quantile(&lineup, 0.75)).text, sf_rounded(inner[0]).text,
                     sf_rounded(inner[1]).text);
    const sf_phrase residual = residual_title(document);
    sf_chart chart = {
        .id = "histogram",
        .title = "The size of the errors",
        .x = sf_axis_over(residual.text, SF_LINEAR_AXIS, sf_extent_of((sf_extent){0}, 2, ends)),
        .y = sf_axis_over("share of the rows", SF_SHARE_AXIS,
                          sf_extent_of(SF_FROM_ZERO, bars, shares))};
    chart.y.low = 0;
    sf_chart_open(&chart, document->out, finding.text);
    draw_bars(&chart, bars, shares, ends[0], width);
    sf_draw_upright(&chart, (sf_pen){"pen-2", "nine in ten lie between these"}, inner[0]);
    sf_draw_upright(&chart, (sf_pen){"pen-2", NULL}, inner[1]);
    sf_phrase note = sf_phrase_of("A positive residual is a prediction that was too low.");
    if (beyond > 0) {
        sf_extend(&note, " The most extreme %s are beyond the bars, and show in the other chart.",
                  sf_percent(beyond).text);
    }
    sf_chart_close(&chart, note.text);
}

void sf_show_residuals(const sf_document *document) {
    double *predictions = sf_row_values(document, sf_unseen_column(document, "prediction").text);
    double *residuals = sf_row_values(document, "target");
    if (predictions == NULL || residuals == NULL) {
        return;
    }
    for (int64_t i = 0; i < document->rows; i++) {
        residuals[i] -= predictions[i];
    }
    sf_markup(document->out, "<div class='charts'>");
    if (sf_least_of(document->rows, residuals) < 0) {
        sf_chart_absent(document->out, "residuals", TITLE, "no row has a held-out prediction");
    } else {
        show_cloud(document, predictions, residuals);
        show_histogram(document, residuals);
    }
    sf_markup(document->out, "</div>");
}
