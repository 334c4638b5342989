/* A path over l1: its table, and the choice made on it. */
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

enum { CELL = 11, MOST_ENTRANTS_NAMED = 3 };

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

static void print_changes(const json_t *features, const json_t *before, const json_t *point) {
    size_t changes = 0;
    for (size_t j = 0; j < json_array_size(features); j++) {
        const bool used = is_used(point, j);
        if (used != is_used(before, j) && changes++ < MOST_ENTRANTS_NAMED) {
            printf("%s%s", changes == 1 ? "  " : " ", used ? "+" : "-");
            print_text(stdout, text_of(json_array_get(features, j)));
        }
    }
    if (changes > MOST_ENTRANTS_NAMED) {
        printf(" and %zu more", changes - MOST_ENTRANTS_NAMED);
    }
}

static void print_point(const json_t *path, const json_t *point, bool held_out, bool errors) {
    const double l1 = number_at(point, "l1");
    const char *one_se = l1 == number_at(path, "one_se") ? "1se" : "";
    print_left(l1 == number_at(path, "best") ? "best" : one_se, 4);
    print_right(digits(l1, 4).text, CELL);
    print_right(grouped(number_at(point, "support")).text, CELL - 2);
    print_right(digits(number_at(point, "train_loss"), 5).text, CELL);
    if (held_out) {
        print_right(digits(number_at(point, "loo_loss"), 5).text, CELL);
        print_right(digits(number_at(point, "standard_error"), 2).text, CELL - 2);
    }
    if (errors) {
        print_right(percent(number_at(point, "loo_error")).text, CELL - 3);
    }
}

static void print_table(const json_t *path) {
    const json_t *points = json_object_get(path, "points");
    const bool held_out = has(path, "best");
    const bool errors = has(json_array_get(points, 0), "loo_error");
    printf("\n%*s%*s%*s", 4 + CELL, "l1", CELL - 2, "support", CELL, "training");
    if (held_out) {
        printf("%*s%*s", CELL, "held out", CELL - 2, "+- se");
    }
    printf("%*s  changes\n", errors ? CELL - 3 : 0, errors ? "error" : "");
    for (size_t k = 0; k < json_array_size(points) && !ferror(stdout); k++) {
        const json_t *point = json_array_get(points, k);
        print_point(path, point, held_out, errors);
        print_changes(json_object_get(path, "features"),
                      k > 0 ? json_array_get(points, k - 1) : NULL, point);
        puts(true_at(point, "converged") ? "" : "  (NOT converged)");
    }
}

void render_l1_choice(const json_t *report) {
    const json_t *path = json_object_get(report, "path");
    const json_t *points = json_object_get(path, "points");
    const size_t count = json_array_size(points);
    if (!has(path, "best")) {
        return;
    }
    char text[LONGEST_FIELD] = "";
    APPEND(text,
           "of %zu values from %s to %s, %s has the least held-out loss, and %s is the strongest "
           "within a standard error (%s)",
           count, digits(number_at(json_array_get(points, count - 1), "l1"), 3).text,
           digits(number_at(json_array_get(points, 0), "l1"), 3).text,
           digits(number_at(path, "best"), 4).text, digits(number_at(path, "one_se"), 4).text,
           strcmp(text_at(path, "rule"), "one-se") == 0 ? "chosen" : "--one-se");
    if (strcmp(text_at(path, "edge"), "weak") == 0) {
        APPEND(text, ". The best is the last; a smaller --path-ratio goes further");
    } else if (has(path, "edge")) {
        APPEND(text, ". The best is the empty model");
    }
    print_field("L1", "%s. Held-out figures at a chosen l1 are slightly optimistic", text);
}

void render_path(const json_t *report) {
    const json_t *path = json_object_get(report, "path");
    render_task(report);
    render_l1_choice(report);
    if (has(path, "folds")) {
        print_field("Method", "%g-fold cross-validation", number_at(path, "folds"));
    } else if (has(path, "method")) {
        print_field("Method", "leave-one-out, approximate: one Newton step on the support");
    }
    render_effort(report);
    render_notes(report);
    print_table(path);
}
