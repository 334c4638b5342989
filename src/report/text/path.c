/* A path over l1: its table, and the choice made on it. */
#include "base/report.h"
#include "report/text/sections.h"

enum { MOST_ENTRANTS_NAMED = 3 };

static bool is_used(const json_t *point, size_t feature) {
    const json_t *weights = json_object_get(point, "weights");
    if (!json_is_array(json_array_get(weights, 0))) {
        return point != NULL && number_of(json_array_get(weights, feature)) != 0;
    }
    bool used = false;
    for (size_t k = 0; k < json_array_size(weights); k++) {
        used |= number_of(json_array_get(json_array_get(weights, k), feature)) != 0;
    }
    return used;
}

static sf_phrase changes_at(const json_t *features, const json_t *before, const json_t *point) {
    sf_phrase list = {""};
    size_t changes = 0;
    for (size_t j = 0; j < json_array_size(features); j++) {
        const bool used = is_used(point, j);
        if (used != is_used(before, j) && changes++ < MOST_ENTRANTS_NAMED) {
            sf_extend(&list, "%s%s%s", changes == 1 ? "" : " ", used ? "+" : "-",
                      text_of(json_array_get(features, j)));
        }
    }
    if (changes > MOST_ENTRANTS_NAMED) {
        sf_extend(&list, " and %zu more", changes - MOST_ENTRANTS_NAMED);
    }
    if (!true_at(point, "converged")) {
        sf_extend(&list, "%s(NOT converged)", changes > 0 ? " " : "");
    }
    return list;
}

static void say_points(sf_summary *summary, const json_t *path) {
    const json_t *points = json_object_get(path, "points");
    json_auto_t *lines = json_array();
    for (size_t k = 0; k < json_array_size(points); k++) {
        json_t *point = json_array_get(points, k);
        const double l1 = number_at(point, "l1");
        const char *one_se = l1 == number_at(path, "one_se") ? "1se" : "";
        const sf_phrase changes = changes_at(json_object_get(path, "features"),
                                             k > 0 ? json_array_get(points, k - 1) : NULL, point);
        json_t *line = json_copy(point);
        sf_json_set(&line, "mark", json_string(l1 == number_at(path, "best") ? "best" : one_se));
        sf_json_set(&line, "changes", json_string(changes.text));
        sf_json_append(&lines, line);
    }
    summary->failed |= lines == NULL;
    const sf_list_column columns[] = {{"", "mark", sf_plain_cell, false},
                                      {"l1", "l1", sf_plain_cell, true},
                                      {"support", "support", sf_count_cell, true},
                                      {"training", "train_loss", sf_plain_cell, true},
                                      {"held out", "loo_loss", sf_plain_cell, true},
                                      {"+- se", "standard_error", sf_plain_cell, true},
                                      {"error", "loo_error", sf_percent_cell, true},
                                      {"changes", "changes", sf_plain_cell, false},
                                      {0}};
    sf_add_list(summary, lines, json_array_size(lines), columns);
}

void sf_say_path(sf_summary *summary, const json_t *report) {
    const json_t *path = json_object_get(report, "path");
    sf_say_data(summary, report);
    sf_say_l1_choice(summary, report);
    if (strcmp(text_at(path, "edge"), "weak") == 0) {
        SF_SAY(summary, "", "the best is the last; a smaller --path-ratio goes further");
    } else if (has(path, "edge")) {
        SF_SAY(summary, "", "the best is the empty model");
    }
    if (has(path, "time")) {
        SF_SAY(summary, "Method", "later rows are predicted from earlier ones");
    } else if (has(path, "folds")) {
        SF_SAY(summary, "Method", "%g-fold cross-validation", number_at(path, "folds"));
    } else if (has(path, "method")) {
        SF_SAY(summary, "Method", "approximate leave-one-out: one Newton step on the support");
    }
    sf_say_cautions(summary, report);
    sf_say_notes(summary, report);
    SF_SAY(summary, "Path", "%s loss, lambda %s", text_at(report, "loss"),
           sf_digits(number_at(report, "lambda"), 3).text);
    say_points(summary, path);
    summary->level = "detail";
    sf_say_effort(summary, report);
}
