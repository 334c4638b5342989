/* A model with a log link: deviance, observed against expected, and overdispersion. */
#include "report/text/sections.h"

sf_figure sf_deviance(double loss) {
    return sf_rounded(2 * loss);
}

sf_figure sf_ratio_figure(double ratio) {
    const double zeros = ratio != 1 ? floor(-log10(fabs(ratio - 1))) : 0;
    sf_figure figure = sf_rounded(ratio);
    if (zeros > 0) {
        (void)snprintf(figure.text, sizeof figure.text, "%#.*g", 3 + (int)fmin(zeros, 9), ratio);
    }
    return figure;
}

static sf_figure total_of(const json_t *figures, const char *key) {
    const double total = number_at(figures, key);
    return total >= 1000 && total < 1e15 ? sf_grouped(round(total)) : sf_digits(total, 3);
}

static sf_figure two_decimals(double ratio) {
    return sf_aligned(ratio, fmax(ratio, 1));
}

static double ratio_of(const json_t *figures) {
    return number_at(figures, "observed") / number_at(figures, "expected");
}

static void say_dispersion(sf_summary *summary, const json_t *figures) {
    if (true_at(figures, "overdispersed")) {
        SF_SAY(summary, "", "overdispersed: the variance is %s times what Poisson's law says",
               sf_digits(number_at(figures, "dispersion"), 2).text);
    }
}

void sf_say_totals(sf_summary *summary, const json_t *report) {
    const json_t *train = json_object_get(report, "train");
    const json_t *loo = json_object_get(report, "loo");
    const json_t *figures = has(loo, "expected") ? loo : train;
    if (has(figures, "expected")) {
        SF_SAY(summary, "Totals", "observed %s, expected %s %s; ratio %s",
               total_of(figures, "observed").text, total_of(figures, "expected").text,
               figures == loo ? "held out" : "in training", two_decimals(ratio_of(figures)).text);
        say_dispersion(summary, train);
    }
}

void sf_say_amount_metrics(sf_summary *summary, const json_t *report) {
    if (!has(report, "deviance")) {
        return;
    }
    SF_SAY(summary, "Deviance", "%s", sf_estimate_phrase(report, "deviance", "", sf_rounded).text);
    if (has(report, "deviance_explained")) {
        SF_SAY(summary, "", "deviance explained: %s",
               sf_percent(number_at(report, "deviance_explained")).text);
    }
    SF_SAY(summary, "Totals", "observed %s, expected %s", total_of(report, "observed").text,
           total_of(report, "expected").text);
    SF_SAY(summary, "", "ratio %s",
           sf_estimate_phrase(report, "observed_to_expected", "", two_decimals).text);
    say_dispersion(summary, report);
    const json_t *bands = json_object_get(report, "bands");
    const size_t count = json_array_size(bands);
    if (count < 2) {
        return;
    }
    SF_SAY(summary, "Bands", "%s", "");
    sf_add_column(summary, "predicted rate", false);
    sf_add_column(summary, "observed", true);
    sf_add_column(summary, "expected", true);
    sf_add_column(summary, "ratio", true);
    for (size_t k = 0; k < count; k++) {
        const json_t *band = json_array_get(bands, k);
        const char *end = k == 0 ? " (lowest)" : k + 1 == count ? " (highest)" : "";
        sf_add_cell(summary, sf_phrase_of("%zu%s", k + 1, end).text);
        sf_add_cell(summary, total_of(band, "observed").text);
        sf_add_cell(summary, total_of(band, "expected").text);
        sf_add_cell(summary, two_decimals(ratio_of(band)).text);
    }
}
