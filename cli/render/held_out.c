/* The held-out figures, and how lambda was chosen. */
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

enum { MOST_CLASSES_NAMED = 8 };

static number_text four_digits(double value) {
    return digits(value, 4);
}

/* "loss 0.1 (95% interval: 0.08 to 0.12); a constant guess has 0.7" */
static void render_figure(const char *label, const json_t *loo, const char *key,
                          number_text (*format)(double)) {
    const json_t *intervals = json_object_get(loo, "intervals");
    const json_t *ends = json_object_get(intervals, key);
    char text[LONGEST_FIELD] = "";
    APPEND(text, "%s %s", key, format(number_at(loo, key)).text);
    if (json_is_array(ends)) {
        APPEND(text, " (%s interval: %s to %s)", percent(number_at(intervals, "confidence")).text,
               format(number_of(json_array_get(ends, 0))).text,
               format(number_of(json_array_get(ends, 1))).text);
    }
    print_field(label, "%s; a constant guess has %s", text,
                format(number_at(json_object_get(loo, "constant"), key)).text);
}

static void render_method(const json_t *loo) {
    char text[LONGEST_FIELD] = "";
    const bool groups = strcmp(text_at(loo, "unit"), "group") == 0;
    if (has(loo, "folds")) {
        APPEND(text, "%g-fold%s", number_at(loo, "folds"), groups ? ", by group" : "");
    } else {
        APPEND(text, "leave-one-%sout, %s", groups ? "group-" : "", text_at(loo, "method"));
    }
    APPEND(text, ": %s", text_at(loo, "how"));
    const json_t *bracket = json_object_get(loo, "loss_bracket");
    if (json_is_array(bracket)) {
        APPEND(text, ". The error is exact, and the loss lies from %s to %s",
               digits(number_of(json_array_get(bracket, 0)), 5).text,
               digits(number_of(json_array_get(bracket, 1)), 5).text);
    }
    const json_t *check = json_object_get(loo, "check");
    if (check != NULL) {
        APPEND(text, ". Against %g real refits its scores are off by %s (root mean square)",
               number_at(check, "refits"), digits(number_at(check, "score_error"), 2).text);
    }
    print_field("Method", "%s", text);
}

static void render_alone(const json_t *alone) {
    const json_t *classes = json_object_get(alone, "classes");
    const double rows = number_at(alone, "rows");
    char names[LONGEST_FIELD] = "";
    for (size_t k = 0; k < json_array_size(classes) && k < MOST_CLASSES_NAMED; k++) {
        APPEND(names, "%s%s", k == 0 ? "" : ", ", text_of(json_array_get(classes, k)));
    }
    if (json_array_size(classes) > 0) {
        print_field("",
                    "%s row%s cannot be held out without losing a whole class (%s%s); the loss "
                    "leaves them out, and the rows of such a class count as errors",
                    grouped(rows).text, plural(rows), names,
                    json_array_size(classes) > MOST_CLASSES_NAMED ? ", ..." : "");
    }
}

void render_held_out(const json_t *report) {
    const json_t *loo = json_object_get(report, "loo");
    if (loo == NULL) {
        return;
    }
    if (has(loo, "error")) {
        render_figure("Held out", loo, "error", percent);
    }
    render_figure(has(loo, "error") ? "" : "Held out", loo, "loss", four_digits);
    if (!true_at(loo, "has_skill")) {
        print_field("", "no skill: the model is not clearly better than the constant guess");
    }
    render_alone(json_object_get(loo, "alone"));
    print_field("Stability", "held-out loss exceeds training loss by %s",
                digits(number_at(loo, "stability"), 3).text);
    render_method(loo);
}

void render_tuning(const json_t *report) {
    const json_t *tuning = json_object_get(report, "tuning");
    const json_t *curve = json_object_get(tuning, "curve");
    const size_t count = json_array_size(curve);
    if (count == 0) {
        return;
    }
    if (!has(tuning, "best")) {
        print_field(
            "Lambda",
            "not tuned, since no row could be held out: it is a guess from the data's scale");
        return;
    }
    char text[LONGEST_FIELD] = "";
    const bool by_one_se = strcmp(text_at(tuning, "rule"), "one-se") == 0;
    APPEND(text,
           "of %zu values from %s to %s, %s has the least held-out loss, and %s is the strongest "
           "within a standard error (%s)",
           count, digits(number_at(json_array_get(curve, count - 1), "lambda"), 3).text,
           digits(number_at(json_array_get(curve, 0), "lambda"), 3).text,
           digits(number_at(tuning, "best"), 3).text, digits(number_at(tuning, "one_se"), 3).text,
           by_one_se ? "chosen" : "--one-se");
    if (has(tuning, "edge")) {
        APPEND(text, ". The best lies at the %s edge of the range", text_at(tuning, "edge"));
    }
    print_field("Lambda", "%s. Held-out figures at a chosen lambda are slightly optimistic", text);
}
