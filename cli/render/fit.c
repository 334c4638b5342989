#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

enum { MOST_CLASSES_NAMED = 12 };

static void render_data(const json_t *report) {
    const double rows = number_at(report, "rows");
    const double columns = number_at(report, "columns");
    print_field("Data", "%s row%s, %s column%s%s", grouped(rows).text, plural(rows),
                grouped(columns).text, plural(columns),
                strcmp(text_at(report, "scale"), "standard") == 0 ? ", standardised" : "");
}

static void render_classes(const json_t *report) {
    const json_t *classes = json_object_get(report, "classes");
    const size_t count = json_array_size(classes);
    if (count == 0) {
        return;
    }
    char list[LONGEST_FIELD] = "";
    for (size_t k = 0; k < count && k < MOST_CLASSES_NAMED; k++) {
        const char *name = text_of(json_array_get(classes, k));
        const bool positive = count == 2 && strcmp(name, text_at(report, "positive")) == 0;
        APPEND(list, "%s%s%s", k == 0 ? "" : ", ", name, positive ? " (positive)" : "");
    }
    if (count > MOST_CLASSES_NAMED) {
        APPEND(list, " and %zu more", count - MOST_CLASSES_NAMED);
    }
    print_field("Classes", "%s", list);
}

static void render_problem(const json_t *report) {
    char loss[LONGEST_FIELD] = "";
    APPEND(loss, "%s loss", text_at(report, "loss"));
    if (has(report, "huber_k")) {
        APPEND(loss, " (k = %s)", digits(number_at(report, "huber_k"), 4).text);
    }
    APPEND(loss, ", lambda = %s", digits(number_at(report, "lambda"), 6).text);
    if (has(report, "support")) {
        APPEND(loss, ", l1 = %s", digits(number_at(report, "l1"), 6).text);
    }
    print_field("Model", "%s, %s intercept", loss, true_at(report, "intercept") ? "with an" : "no");
    if (has(report, "support")) {
        print_field("Support", "%s of the columns", grouped(number_at(report, "support")).text);
    }
}

static void render_objective(const json_t *report) {
    const bool at_floor = number_at(report, "optimality_gap") > number_at(report, "tolerance");
    const char *converged = at_floor ? "converged to the floor for rounding" : "converged";
    /* At a gradient method's noisy point, the bound can be far above the true gap. */
    const bool loose = has(json_object_get(report, "solver"), "schedule") &&
                       strcmp(text_at(report, "gap_kind"), "duality gap") == 0;
    const char *missed = loose ? "not shown to be within the tolerance" : "NOT converged";
    print_field("Objective", "%s, %s", digits(number_at(report, "objective"), 10).text,
                true_at(report, "converged") ? converged : missed);
    print_field("Gap", "%s%s (relative %s; tolerance %s)", loose ? "at most " : "",
                digits(number_at(report, "optimality_gap"), 2).text, text_at(report, "gap_kind"),
                digits(number_at(report, "tolerance"), 3).text);
}

static void render_training(const json_t *report) {
    const json_t *train = json_object_get(report, "train");
    const number_text loss = digits(number_at(train, "loss"), 4);
    if (has(train, "error")) {
        print_field("Training", "loss %s, error %s", loss.text,
                    percent(number_at(train, "error")).text);
    } else {
        print_field("Training", "loss %s", loss.text);
    }
}

static void render_solver(const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    const double iterations = number_at(solver, "iterations");
    const double passes = round(number_at(solver, "passes"));
    const double threads = number_at(solver, "threads");
    print_field("Solver", "%s: %s iteration%s, %s pass%s (%s, %s thread%s)",
                text_at(solver, has(solver, "method") ? "method" : "name"),
                grouped(iterations).text, plural(iterations), grouped(passes).text,
                passes == 1 ? "" : "es", text_at(solver, "kernels"), grouped(threads).text,
                plural(threads));
}

static void render_time(const json_t *report) {
    const json_t *seconds = json_object_get(report, "seconds");
    char audit[LONGEST_FIELD] = "";
    if (has(seconds, "audit")) {
        APPEND(audit, ", %s to audit", duration(number_at(seconds, "audit")).text);
    }
    if (seconds != NULL) {
        print_field("Time", "%s to read, %s to fit%s", duration(number_at(seconds, "read")).text,
                    duration(number_at(seconds, "fit")).text, audit);
    }
}

void render_notes(const json_t *report) {
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        print_field("Note", "%s", text_of(json_array_get(notes, i)));
    }
}

void render_task(const json_t *report) {
    render_data(report);
    render_classes(report);
    render_problem(report);
}

void render_effort(const json_t *report) {
    render_solver(report);
    render_steps(report);
    render_time(report);
}

void render_fit(const json_t *report) {
    render_task(report);
    render_objective(report);
    render_training(report);
    render_held_out(report);
    render_tuning(report);
    render_l1_choice(report);
    render_guarantees(report);
    render_effort(report);
    render_notes(report);
    render_trace(report);
}
