#include "report/text/sections.h"

static void say_command(sf_summary *summary, const json_t *way) {
    if (has(way, "command")) {
        sf_say_in(summary, "command", "", "%s", text_at(way, "command"));
    } else if (number_at(way, "epochs") >= 1) {
        SF_SAY(summary, "", "that is more epochs than fit can run");
    }
}

static sf_phrase needs(const json_t *way) {
    sf_phrase line = {""};
    if (has(way, "rows")) {
        sf_extend(&line, "%s rows, ", sf_grouped(number_at(way, "rows")).text);
    }
    if (has(way, "steps")) {
        const double steps = number_at(way, "steps");
        sf_extend(&line, "%s step%s, step size %s, ", sf_grouped(steps).text, sf_plural(steps),
                  sf_digits(number_at(way, "step"), 4).text);
    }
    sf_extend(&line, "lambda = %s", sf_digits(number_at(way, "lambda"), 4).text);
    return line;
}

static void say_likely(sf_summary *summary, const char *label, const json_t *way) {
    const double runs = number_at(way, "runs");
    const double validation = number_at(way, "validation_rows");
    if (validation > 0) {
        SF_SAY(summary, label,
               "%s runs on separate rows, each with %s; keep the best on %s more rows",
               sf_grouped(runs).text, needs(way).text, sf_grouped(validation).text);
    } else if (runs > 1) {
        SF_SAY(summary, label,
               "%s runs with different seeds, each with %s; keep the lowest objective",
               sf_grouped(runs).text, needs(way).text);
    } else {
        SF_SAY(summary, label, "%s", needs(way).text);
    }
    say_command(summary, way);
}

static void say_theorem(sf_summary *summary, const json_t *plan, double delta) {
    if (has(plan, "reason")) {
        SF_SAY(summary, "Theorem", "%s: does not apply, because %s", text_at(plan, "name"),
               text_at(plan, "reason"));
        return;
    }
    const json_t *expected = json_object_get(plan, "in_expectation");
    const bool is_penalised = has(expected, "steps") && number_at(expected, "lambda") > 0;
    SF_SAY(summary, "Theorem", "%s, on %s%s", text_at(plan, "name"), text_at(plan, "about"),
           is_penalised ? ", for the loss plus the penalty" : "");
    const json_t *likely = json_object_get(plan, "with_high_probability");
    const bool is_certain = number_at(likely, "runs") == 1 &&
                            number_at(likely, "steps") == number_at(expected, "steps");
    SF_SAY(summary, is_certain ? "Always" : "On average", "%s", needs(expected).text);
    say_command(summary, expected);
    if (!is_certain) {
        say_likely(summary, sf_phrase_of("%s%% sure", sf_digits(100 * (1 - delta), 10).text).text,
                   likely);
    }
}

static void say_stability(sf_summary *summary, const json_t *stability) {
    const double epochs = number_at(stability, "epochs");
    const json_t *endless = json_object_get(stability, "without_limit");
    SF_SAY(summary, "Theorem", "sgd-stability, for gamma = %s",
           sf_digits(number_at(stability, "gamma"), 6).text);
    if (has(stability, "reason")) {
        SF_SAY(summary, "No penalty", "%s", text_at(stability, "reason"));
    } else {
        SF_SAY(summary, "No penalty", "at most %s steps of size %s: %s whole epoch%s",
               sf_grouped(number_at(stability, "steps")).text,
               sf_digits(number_at(stability, "step"), 4).text, sf_grouped(epochs).text,
               sf_plural(epochs));
        say_command(summary, stability);
    }
    if (endless != NULL) {
        SF_SAY(summary, "Decay", "any number of steps of size up to %s, with lambda = %s",
               sf_digits(number_at(endless, "step"), 4).text,
               sf_digits(number_at(endless, "lambda"), 4).text);
    }
}

void sf_say_plan(sf_summary *summary, const json_t *report) {
    SF_SAY(summary, "Problem", "%s loss, rows of norm up to %s, weights of norm up to %s",
           text_at(report, "loss"), sf_digits(number_at(report, "row_norm"), 6).text,
           sf_digits(number_at(report, "weight_norm"), 6).text);
    SF_SAY(summary, "Constants", "rho = %s, beta = %s, M = %s",
           sf_digits(number_at(report, "lipschitz"), 4).text,
           sf_digits(number_at(report, "smoothness"), 4).text,
           sf_digits(number_at(report, "range"), 4).text);
    if (has(report, "epsilon")) {
        SF_SAY(summary, "Goal", "within %s of the best such weights",
               sf_digits(number_at(report, "epsilon"), 6).text);
    }
    const json_t *plans = json_object_get(report, "plans");
    for (size_t i = 0; i < json_array_size(plans); i++) {
        say_theorem(summary, json_array_get(plans, i), number_at(report, "delta"));
    }
    if (has(report, "stability")) {
        say_stability(summary, json_object_get(report, "stability"));
    }
}
