/* The short summaries of `eval` and `convert`. */
#include "base/text.h"
#include "report/text/sections.h"

static void say_metric(sf_summary *summary, const json_t *report, const char *key,
                       const char *heading, sf_figure (*format)(double value)) {
    if (json_object_get(report, key) != NULL) {
        SF_SAY(summary, heading, "%s", sf_estimate_phrase(report, key, "", format).text);
    }
}

static void say_confusion(sf_summary *summary, const json_t *report) {
    const json_t *confusion = json_object_get(report, "confusion");
    const json_t *classes = json_object_get(report, "classes");
    const size_t count = json_array_size(confusion);
    if (count == 0) {
        return;
    }
    SF_SAY(summary, "Counts", "%s", "");
    sf_add_column(summary, "actual \\ predicted", false);
    for (size_t k = 0; k < count; k++) {
        sf_add_column(summary, text_of(json_array_get(classes, k)), true);
    }
    for (size_t actual = 0; actual < count; actual++) {
        const json_t *line = json_array_get(confusion, actual);
        sf_add_cell(summary, text_of(json_array_get(classes, actual)));
        for (size_t k = 0; k < count; k++) {
            sf_add_cell(summary, sf_grouped(number_of(json_array_get(line, k))).text);
        }
    }
}

static void say_answers(sf_summary *summary, const json_t *report) {
    if (has(report, "error")) {
        const sf_phrase at = sf_phrase_of(", at a threshold of %s",
                                          sf_digits(number_at(report, "threshold"), 3).text);
        SF_SAY(summary, "Wrong", "%s%s", sf_estimate_phrase(report, "error", "", sf_percent).text,
               has(report, "threshold") ? at.text : "");
    }
    if (has(report, "precision")) {
        SF_SAY(summary, "Precision", "%s of its alarms are right",
               sf_estimate_phrase(report, "precision", "", sf_percent).text);
    }
    if (has(report, "recall")) {
        SF_SAY(summary, "Recall", "%s of that class are found",
               sf_estimate_phrase(report, "recall", "", sf_percent).text);
    }
}

static void say_calibration(sf_summary *summary, const json_t *report) {
    const json_t *calibration = json_object_get(report, "calibration");
    const json_t *ends = json_object_get(json_object_get(report, "intervals"), "calibration_slope");
    if (has(calibration, "slope")) {
        sf_phrase line = sf_phrase_of("calibration slope %.2f", number_at(calibration, "slope"));
        if (json_is_array(ends)) {
            sf_extend(&line, " (95%% interval %.2f to %.2f)", number_of(json_array_get(ends, 0)),
                      number_of(json_array_get(ends, 1)));
        }
        SF_SAY(summary, "", "%s, intercept %.2f", line.text, number_at(calibration, "intercept"));
    }
    if (calibration != NULL) {
        SF_SAY(summary, "", "its probabilities average %s",
               sf_percent(number_at(calibration, "mean_probability")).text);
    }
}

static void say_scores(sf_summary *summary, const json_t *report) {
    say_metric(summary, report, "auc", "AUC", sf_share);
    if (has(report, "average_precision")) {
        SF_SAY(summary, "", "average precision %s",
               sf_estimate_phrase(report, "average_precision", "", sf_share).text);
    }
    say_metric(summary, report, "brier", "Brier", sf_rounded);
    say_calibration(summary, report);
}

static void say_coverage(sf_summary *summary, const json_t *interval) {
    if (interval == NULL) {
        return;
    }
    const bool are_sets = has(interval, "set_size");
    const double size = number_at(interval, are_sets ? "set_size" : "width");
    SF_SAY(summary, "Covered", "%s by %.10g%% %s",
           sf_estimate_phrase(interval, "coverage", "", sf_percent).text,
           100 * number_at(interval, "level"), are_sets ? "sets" : "prediction intervals");
    if (isnan(size)) {
        SF_SAY(summary, "", "some are open: too few rows were held out, or none like these");
    } else {
        SF_SAY(summary, "", are_sets ? "of %s classes on average" : "that are %s wide on average",
               sf_rounded(size).text);
    }
}

void sf_say_evaluation(sf_summary *summary, const json_t *report) {
    const double rows = number_at(report, "rows");
    sf_phrase data = sf_phrase_of("%s row%s", sf_grouped(rows).text, sf_plural(rows));
    if (has(report, "groups")) {
        const double groups = number_at(report, "groups");
        sf_extend(&data, " in %s group%s", sf_grouped(groups).text, sf_plural(groups));
    }
    if (has(report, "positive_share")) {
        sf_extend(&data, "; %s are of class %s",
                  sf_percent(number_at(report, "positive_share")).text,
                  sf_excerpt_of_string(text_at(report, "positive")).text);
    }
    SF_SAY(summary, "Data", "%s", data.text);
    const bool leads_with_scores = sf_has_rare_class(report);
    (leads_with_scores ? say_scores : say_answers)(summary, report);
    (leads_with_scores ? say_answers : say_scores)(summary, report);
    sf_say_amount_metrics(summary, report);
    say_metric(summary, report, "rmse", "RMSE", sf_rounded);
    sf_say_typical_error(summary, report);
    say_metric(summary, report, "r2", "R squared", sf_rounded);
    SF_SAY(summary, "Loss", "%s, %s", sf_estimate_phrase(report, "loss", "", sf_rounded).text,
           text_at(report, "loss_name"));
    say_coverage(summary, json_object_get(report, "interval"));
    sf_say_cautions(summary, report);
    sf_say_notes(summary, report);
    say_confusion(summary, report);
}

void sf_say_conversion(sf_summary *summary, const json_t *report) {
    const double rows = number_at(report, "rows");
    const double columns = number_at(report, "columns");
    const json_t *seconds = json_object_get(report, "seconds");
    SF_SAY(summary, "Data", "%s row%s, %s feature%s", sf_grouped(rows).text, sf_plural(rows),
           sf_grouped(columns).text, sf_plural(columns));
    SF_SAY(summary, "Cache", "%s MB, %s, written in %s",
           sf_digits(number_at(report, "cache_bytes") / 1e6, 3).text, text_at(report, "storage"),
           sf_duration(number_at(seconds, "read") + number_at(seconds, "write")).text);
    sf_say_notes(summary, report);
}
