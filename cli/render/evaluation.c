#include <stdio.h>

#include "render/grid.h"
#include "render/layout.h"
#include "render/render.h"
#include "tree.h"

static number_text plain(double value) {
    return digits(value, 4);
}

static void render_metric(const json_t *report, const char *key, const char *label,
                          number_text (*format)(double value)) {
    if (json_object_get(report, key) == NULL) {
        return;
    }
    const json_t *intervals = json_object_get(report, "intervals");
    const json_t *ends = json_object_get(intervals, key);
    const number_text value = format(number_at(report, key));
    if (!json_is_array(ends)) {
        print_field(label, "%s", value.text);
        return;
    }
    print_field(label, "%s (%s interval: %s to %s)", value.text,
                percent(number_at(intervals, "confidence")).text,
                format(number_of(json_array_get(ends, 0))).text,
                format(number_of(json_array_get(ends, 1))).text);
}

static const char *class_name(const json_t *report, size_t position) {
    return text_of(json_array_get(json_object_get(report, "classes"), position));
}

static number_text confusion_cell(const json_t *report, size_t actual, size_t predicted) {
    const json_t *line = json_array_get(json_object_get(report, "confusion"), actual);
    return grouped(number_of(json_array_get(line, predicted)));
}

static void render_confusion(const json_t *report) {
    const size_t classes = json_array_size(json_object_get(report, "confusion"));
    if (classes > 0) {
        putchar('\n');
        print_grid(&(grid){.source = report,
                           .corner = "actual \\ predicted",
                           .lines = classes,
                           .columns = classes,
                           .line_name = class_name,
                           .column_name = class_name,
                           .cell = confusion_cell});
    }
}

void render_evaluation(const json_t *report) {
    const double rows = number_at(report, "rows");
    print_field("Data", "%s row%s", grouped(rows).text, plural(rows));
    print_field("Model", "%s loss", text_at(report, "loss_name"));
    render_metric(report, "loss", "Loss", plain);
    render_metric(report, "error", "Error", percent);
    render_metric(report, "auc", "AUC", plain);
    render_metric(report, "rmse", "RMSE", plain);
    render_metric(report, "r2", "R squared", plain);
    render_notes(report);
    render_confusion(report);
}
