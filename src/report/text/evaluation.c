/* The short summaries of `eval` and `convert`. */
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

void sf_say_evaluation(sf_summary *summary, const json_t *report) {
    const double rows = number_at(report, "rows");
    SF_SAY(summary, "Data", "%s row%s", sf_grouped(rows).text, sf_plural(rows));
    say_metric(summary, report, "error", "Wrong", sf_percent);
    say_metric(summary, report, "auc", "AUC", sf_rounded);
    say_metric(summary, report, "rmse", "RMSE", sf_rounded);
    say_metric(summary, report, "r2", "R squared", sf_rounded);
    SF_SAY(summary, "Loss", "%s, %s", sf_estimate_phrase(report, "loss", "", sf_rounded).text,
           text_at(report, "loss_name"));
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
