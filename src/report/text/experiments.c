/* The sections of --bootstrap and --replace. */
#include "objective/losses/loss.h"
#include "report/text/sections.h"

/* With fewer pairs, a normal interval for the gap would mislead. */
enum { EPOCHS_SHOWN = 10, PAIRS_FOR_GAP = 20 };

void sf_say_resampling(sf_summary *summary, const json_t *report) {
    const json_t *bootstrap = json_object_get(report, "bootstrap");
    if (bootstrap == NULL) {
        return;
    }
    const json_t *predictions = json_object_get(bootstrap, "predictions");
    const double resamples = number_at(bootstrap, "resamples");
    sf_phrase line = sf_phrase_of("%s refit%s", sf_grouped(resamples).text, sf_plural(resamples));
    if (resamples > 0) {
        const bool classifies = has(predictions, "flips");
        sf_extend(&line, ": a %s moves by %s",
                  classifies ? text_at(predictions, "scale") : "prediction",
                  sf_digits(number_at(predictions, "mean_absolute_change"), 2).text);
    }
    if (has(predictions, "flips")) {
        sf_extend(&line, "; %s of answers flip", sf_percent(number_at(predictions, "flips")).text);
    }
    SF_SAY(summary, "Resampled", "%s", line.text);
    const json_t *kept = json_object_get(bootstrap, "not_repeated");
    for (size_t k = 0; k < json_array_size(kept); k++) {
        SF_ASIDE(summary, "", "not repeated: %s", text_of(json_array_get(kept, k)));
    }
    if (number_at(bootstrap, "lost_class") > 0) {
        SF_SAY(summary, "", "%s lost a class, and got one of its %s back",
               sf_grouped(number_at(bootstrap, "lost_class")).text, text_at(bootstrap, "unit"));
    }
    if (number_at(bootstrap, "failed") > 0) {
        SF_WARN(summary, "",
                "%s could not be fitted and are left out, which flatters the figures; the "
                "first: %s",
                sf_grouped(number_at(bootstrap, "failed")).text,
                text_at(bootstrap, "first_failure"));
    }
}

static void say_setting(sf_summary *summary, const json_t *bootstrap, const char *key,
                        const char *label) {
    const json_t *setting = json_object_get(bootstrap, key);
    if (number_at(setting, "high") > number_at(setting, "low") * (1 + 1e-9)) {
        SF_SAY(summary, label, "median %s; 95%% of resamples chose %s to %s",
               sf_digits(number_at(setting, "median"), 3).text,
               sf_digits(number_at(setting, "low"), 3).text,
               sf_digits(number_at(setting, "high"), 3).text);
    }
}

static sf_phrase figure_cell(const json_t *entry, const char *key) {
    const double value = number_at(entry, key);
    const bool is_rate = strcmp(text_at(entry, "name"), "error") == 0;
    return sf_phrase_of("%s", is_rate ? sf_percent(value).text : sf_digits(value, 4).text);
}

static void say_performance(sf_summary *summary, const json_t *performance) {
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
    const sf_list_column columns[] = {{"", "name", sf_plain_cell, false},
                                      {"in training", "apparent", figure_cell, true},
                                      {"corrected", "corrected", figure_cell, true},
                                      {0}};
    SF_SAY(summary, "Optimism", "performance, corrected by the resamples");
    sf_add_list(summary, lines, json_array_size(lines), columns);
    json_decref(lines);
}

/* A model that remembers its rows has 63% of them in a resample, and so is corrected too little. */
static void say_shortfall(sf_summary *summary, const json_t *report) {
    const json_t *metrics = json_object_get(json_object_get(report, "bootstrap"), "performance");
    const json_t *intervals = json_object_get(json_object_get(report, "loo"), "intervals");
    if (number_at(json_object_get(metrics, "loss"), "corrected") <
        number_of(json_array_get(json_object_get(intervals, "loss"), 0))) {
        SF_WARN(summary, "", "still too hopeful, beside the held-out figures: trust those");
    }
}

static void say_epochs(sf_summary *summary, const json_t *epochs) {
    const size_t count = json_array_size(epochs);
    const size_t stride = (count + EPOCHS_SHOWN - 1) / EPOCHS_SHOWN;
    json_t *lines = json_array();
    for (size_t k = 0; k < count; k++) {
        if ((count - 1 - k) % stride == 0) {
            (void)json_array_append(lines, json_array_get(epochs, k));
        }
    }
    const sf_list_column columns[] = {
        {"epoch", "epoch", sf_plain_cell, true},          {"mean", "mean", sf_plain_cell, true},
        {"its bound", "mean_bound", sf_plain_cell, true}, {"largest", "max", sf_plain_cell, true},
        {"its bound", "max_bound", sf_plain_cell, true},  {0}};
    if (count > 0) {
        SF_SAY(summary, "Distance", "between paired runs");
        sf_add_list(summary, lines, EPOCHS_SHOWN, columns);
    }
    json_decref(lines);
}

sf_phrase sf_nearness_to_bound(const json_t *distance) {
    const double share = number_at(distance, "share_of_bound");
    return share < 1e-3 ? sf_phrase_of("the bound is over 1,000 times as large")
                        : sf_phrase_of("no pair went past %s of its bound", sf_percent(share).text);
}

void sf_say_paired_runs(sf_summary *summary, const json_t *report) {
    const json_t *replace = json_object_get(report, "replace");
    if (replace == NULL) {
        return;
    }
    const json_t *gap = json_object_get(replace, "gap");
    const json_t *distance = json_object_get(replace, "distance");
    const double pairs = number_at(replace, "pairs");
    sf_phrase line = sf_phrase_of(
        "%s pair%s of fits that differ in one of the %s: the weights move by %s on average, at "
        "most %s; ",
        sf_grouped(pairs).text, sf_plural(pairs), text_at(replace, "unit"),
        sf_digits(number_at(distance, "mean"), 2).text,
        sf_digits(number_at(distance, "max"), 2).text);
    if (has(distance, "max_bound")) {
        sf_extend(&line, "%s", sf_nearness_to_bound(distance).text);
    } else {
        sf_extend(&line, "no bound: %s",
                  has(replace, "no_bound") ? text_at(replace, "no_bound") : "it is not finite");
    }
    SF_SAY(summary, "Swapped", "%s", line.text);
    if (pairs >= PAIRS_FOR_GAP) {
        SF_SAY(summary, "", "the overfit in loss is %s (95%% interval %s to %s)",
               sf_digits(number_at(gap, "value"), 2).text, sf_digits(number_at(gap, "low"), 2).text,
               sf_digits(number_at(gap, "high"), 2).text);
    }
}

void sf_say_experiment_tables(sf_summary *summary, const json_t *report) {
    const json_t *bootstrap = json_object_get(report, "bootstrap");
    if (number_at(bootstrap, "resamples") > 0) {
        say_setting(summary, bootstrap, "lambda", "Lambda");
        say_setting(summary, bootstrap, "l1", "L1");
        const sf_loss_kind *loss = sf_loss_find(text_at(report, "loss"));
        if (loss != NULL && loss->setting != NULL) {
            say_setting(summary, bootstrap, loss->setting->key, loss->setting->title);
        }
        say_performance(summary, json_object_get(bootstrap, "performance"));
        say_shortfall(summary, report);
    }
    say_epochs(summary, json_object_get(json_object_get(report, "replace"), "epochs"));
}
