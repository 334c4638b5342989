#include "report/text/sections.h"

static void say_metric(sf_page *page, const json_t *report, const char *key, const char *heading,
                       sf_figure (*format)(double value)) {
    if (json_object_get(report, key) != NULL) {
        SF_SAY(page, heading, "%s", sf_estimate_phrase(report, key, "", format).text);
    }
}

static void say_confusion(sf_page *page, const json_t *report) {
    const json_t *confusion = json_object_get(report, "confusion");
    const json_t *classes = json_object_get(report, "classes");
    const size_t count = json_array_size(confusion);
    if (count == 0) {
        return;
    }
    SF_SAY(page, "Counts", "%s", "");
    sf_add_column(page, "actual \\ predicted", false);
    for (size_t k = 0; k < count; k++) {
        sf_add_column(page, text_of(json_array_get(classes, k)), true);
    }
    for (size_t actual = 0; actual < count; actual++) {
        const json_t *line = json_array_get(confusion, actual);
        sf_add_cell(page, text_of(json_array_get(classes, actual)));
        for (size_t k = 0; k < count; k++) {
            sf_add_cell(page, sf_grouped(number_of(json_array_get(line, k))).text);
        }
    }
}

void sf_say_evaluation(sf_page *page, const json_t *report) {
    const double rows = number_at(report, "rows");
    SF_SAY(page, "Data", "%s row%s", sf_grouped(rows).text, sf_plural(rows));
    say_metric(page, report, "error", "Wrong", sf_percent);
    say_metric(page, report, "auc", "AUC", sf_rounded);
    say_metric(page, report, "rmse", "RMSE", sf_rounded);
    say_metric(page, report, "r2", "R squared", sf_rounded);
    SF_SAY(page, "Loss", "%s, %s", sf_estimate_phrase(report, "loss", "", sf_rounded).text,
           text_at(report, "loss_name"));
    sf_say_notes(page, report);
    say_confusion(page, report);
}
