#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

typedef struct sentence {
    char text[LONGEST_FIELD];
} sentence;

/* On one line, so that it can be copied. */
static void render_command(const json_t *way) {
    if (has(way, "command")) {
        fputs("  $ ", stdout);
        print_text(stdout, text_at(way, "command"));
        putchar('\n');
    } else if (number_at(way, "epochs") >= 1) {
        print_field("", "that is more epochs than fit can run");
    }
}

static sentence needs(const json_t *way) {
    sentence line = {""};
    if (has(way, "rows")) {
        APPEND(line.text, "%s rows, ", grouped(number_at(way, "rows")).text);
    }
    if (has(way, "steps")) {
        const double steps = number_at(way, "steps");
        APPEND(line.text, "%s step%s, step size %s, ", grouped(steps).text, plural(steps),
               digits(number_at(way, "step"), 4).text);
    }
    APPEND(line.text, "lambda = %s", digits(number_at(way, "lambda"), 4).text);
    return line;
}

static void render_likely(const char *label, const json_t *way) {
    const double runs = number_at(way, "runs");
    const double validation = number_at(way, "validation_rows");
    if (validation > 0) {
        print_field(label, "%s runs on separate rows, each with %s; keep the best on %s more rows",
                    grouped(runs).text, needs(way).text, grouped(validation).text);
    } else if (runs > 1) {
        print_field(label, "%s runs with different seeds, each with %s; keep the lowest objective",
                    grouped(runs).text, needs(way).text);
    } else {
        print_field(label, "%s", needs(way).text);
    }
    render_command(way);
}

static void render_theorem(const json_t *plan, double delta) {
    if (has(plan, "reason")) {
        printf("\n%s: does not apply, because %s\n", text_at(plan, "name"),
               text_at(plan, "reason"));
        return;
    }
    const json_t *expected = json_object_get(plan, "in_expectation");
    const bool is_penalised = has(expected, "steps") && number_at(expected, "lambda") > 0;
    printf("\n%s, on %s%s\n", text_at(plan, "name"), text_at(plan, "about"),
           is_penalised ? ", for the loss plus the penalty" : "");
    const json_t *likely = json_object_get(plan, "with_high_probability");
    const bool is_certain = number_at(likely, "runs") == 1 &&
                            number_at(likely, "steps") == number_at(expected, "steps");
    print_field(is_certain ? "Always" : "On average", "%s", needs(expected).text);
    render_command(expected);
    if (!is_certain) {
        char label[LONGEST_FIELD] = "";
        APPEND(label, "%s%% sure ", digits(100 * (1 - delta), 10).text);
        render_likely(label, likely);
    }
}

static void render_stability(const json_t *stability) {
    const double epochs = number_at(stability, "epochs");
    const json_t *endless = json_object_get(stability, "without_limit");
    printf("\nsgd-stability, for gamma = %s\n", digits(number_at(stability, "gamma"), 6).text);
    if (has(stability, "reason")) {
        print_field("No penalty", "%s", text_at(stability, "reason"));
    } else {
        print_field("No penalty", "at most %s steps of size %s: %s whole epoch%s",
                    grouped(number_at(stability, "steps")).text,
                    digits(number_at(stability, "step"), 4).text, grouped(epochs).text,
                    plural(epochs));
        render_command(stability);
    }
    if (endless != NULL) {
        print_field("Decay", "any number of steps of size up to %s, with lambda = %s",
                    digits(number_at(endless, "step"), 4).text,
                    digits(number_at(endless, "lambda"), 4).text);
    }
}

void render_plan(const json_t *report) {
    print_field("Problem", "%s loss, rows of norm up to %s, weights of norm up to %s",
                text_at(report, "loss"), digits(number_at(report, "row_norm"), 6).text,
                digits(number_at(report, "weight_norm"), 6).text);
    print_field("Constants", "rho = %s, beta = %s, M = %s",
                digits(number_at(report, "lipschitz"), 4).text,
                digits(number_at(report, "smoothness"), 4).text,
                digits(number_at(report, "range"), 4).text);
    if (has(report, "epsilon")) {
        print_field("Goal", "within %s of the best such weights",
                    digits(number_at(report, "epsilon"), 6).text);
    }
    const json_t *plans = json_object_get(report, "plans");
    for (size_t i = 0; i < json_array_size(plans); i++) {
        render_theorem(json_array_get(plans, i), number_at(report, "delta"));
    }
    if (has(report, "stability")) {
        render_stability(json_object_get(report, "stability"));
    }
}
