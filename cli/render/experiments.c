/* The sections of --bootstrap and --replace. */
#include "render/columns.h"
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

enum { EPOCHS_SHOWN = 10 };

static void render_draws(const json_t *bootstrap) {
    const double resamples = number_at(bootstrap, "resamples");
    print_field("Bootstrap", "the whole fit again on %s resample%s of the %s",
                grouped(resamples).text, plural(resamples), text_at(bootstrap, "unit"));
    const json_t *kept = json_object_get(bootstrap, "not_repeated");
    for (size_t k = 0; k < json_array_size(kept); k++) {
        print_field("", "not repeated: %s", text_of(json_array_get(kept, k)));
    }
    if (number_at(bootstrap, "lost_class") > 0) {
        print_field("", "%s lost a class, and got one of its %s back",
                    grouped(number_at(bootstrap, "lost_class")).text, text_at(bootstrap, "unit"));
    }
    if (number_at(bootstrap, "failed") > 0) {
        print_field("",
                    "%s could not be fitted and are left out, which flatters the figures; the "
                    "first: %s",
                    grouped(number_at(bootstrap, "failed")).text,
                    text_at(bootstrap, "first_failure"));
    }
}

static void render_predictions(const json_t *predictions) {
    char line[LONGEST_FIELD] = "";
    APPEND(line, "a row's %s moves by %s on average", text_at(predictions, "scale"),
           digits(number_at(predictions, "mean_absolute_change"), 3).text);
    if (has(predictions, "flips")) {
        APPEND(line, ", and %s of classifications flip",
               percent(number_at(predictions, "flips")).text);
    }
    print_field("Predictions", "%s", line);
}

static void render_setting(const json_t *bootstrap, const char *key, const char *label) {
    const json_t *setting = json_object_get(bootstrap, key);
    if (number_at(setting, "high") > number_at(setting, "low") * (1 + 1e-9)) {
        print_field(label, "median %s; 95%% of resamples chose %s to %s",
                    digits(number_at(setting, "median"), 3).text,
                    digits(number_at(setting, "low"), 3).text,
                    digits(number_at(setting, "high"), 3).text);
    }
}

static cell_text figure_cell(const json_t *entry, const char *key) {
    const double value = number_at(entry, key);
    const bool is_rate = strcmp(text_at(entry, "name"), "error") == 0;
    return cell_of("%s", is_rate ? percent(value).text : digits(value, 4).text);
}

static void render_performance(const json_t *performance) {
    static const char *const NAMES[][2] = {
        {"loss", "loss"},         {"error", "error"},  {"auc", "AUC"},
        {"brier", "Brier score"}, {"r2", "R squared"}, {"calibration_slope", "calibration slope"}};
    json_t *lines = json_array();
    for (size_t k = 0; k < sizeof NAMES / sizeof *NAMES; k++) {
        const json_t *metric = json_object_get(performance, NAMES[k][0]);
        if (metric != NULL) {
            (void)json_array_append_new(lines,
                                        json_pack("{ss sO sO}", "name", NAMES[k][1], "apparent",
                                                  json_object_get(metric, "apparent"), "corrected",
                                                  json_object_get(metric, "corrected")));
        }
    }
    const list_column columns[] = {{"", "name", plain_cell, true},
                                   {"in training", "apparent", figure_cell, false},
                                   {"corrected", "corrected", figure_cell, false},
                                   {0}};
    print_list("Performance, corrected for optimism", lines, json_array_size(lines), columns);
    json_decref(lines);
}

void render_bootstrap(const json_t *report) {
    const json_t *bootstrap = json_object_get(report, "bootstrap");
    if (bootstrap == NULL) {
        return;
    }
    putchar('\n');
    render_draws(bootstrap);
    if (number_at(bootstrap, "resamples") > 0) {
        render_predictions(json_object_get(bootstrap, "predictions"));
        render_setting(bootstrap, "lambda", "Lambda");
        render_setting(bootstrap, "l1", "L1 penalty");
        render_setting(bootstrap, "huber_k", "Huber's k");
        render_performance(json_object_get(bootstrap, "performance"));
    }
}

static void render_epochs(const json_t *epochs) {
    const size_t count = json_array_size(epochs);
    const size_t stride = (count + EPOCHS_SHOWN - 1) / EPOCHS_SHOWN;
    json_t *lines = json_array();
    for (size_t k = 0; k < count; k++) {
        if ((count - 1 - k) % stride == 0) {
            (void)json_array_append(lines, json_array_get(epochs, k));
        }
    }
    const list_column columns[] = {
        {"epoch", "epoch", plain_cell, false},          {"mean", "mean", plain_cell, false},
        {"its bound", "mean_bound", plain_cell, false}, {"largest", "max", plain_cell, false},
        {"its bound", "max_bound", plain_cell, false},  {0}};
    print_list("Distance between paired runs", lines, EPOCHS_SHOWN, columns);
    json_decref(lines);
}

void render_replace(const json_t *report) {
    const json_t *replace = json_object_get(report, "replace");
    if (replace == NULL) {
        return;
    }
    const json_t *gap = json_object_get(replace, "gap");
    const json_t *distance = json_object_get(replace, "distance");
    const double pairs = number_at(replace, "pairs");
    putchar('\n');
    print_field("Paired runs", "%s pair%s of fits on data that differs in one of its %s",
                grouped(pairs).text, plural(pairs), text_at(replace, "unit"));
    print_field("Overfit", "expected gap in loss %s (95%% interval: %s to %s)",
                digits(number_at(gap, "value"), 3).text, digits(number_at(gap, "low"), 3).text,
                digits(number_at(gap, "high"), 3).text);
    char line[LONGEST_FIELD] = "";
    APPEND(line, "%s on average, at most %s; ", digits(number_at(distance, "mean"), 3).text,
           digits(number_at(distance, "max"), 3).text);
    if (has(distance, "max_bound")) {
        APPEND(line, "no pair went past %s of its bound",
               percent(number_at(distance, "share_of_bound")).text);
    } else {
        APPEND(line, "no bound: %s",
               has(replace, "no_bound") ? text_at(replace, "no_bound") : "it is not finite");
    }
    print_field("Distance", "%s", line);
    render_epochs(json_object_get(replace, "epochs"));
}
