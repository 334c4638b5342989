/* What a gradient method adds to a fit's report. */
#include "render/grid.h"
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

void render_steps(const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    if (!has(solver, "schedule")) {
        return;
    }
    char text[LONGEST_FIELD] = "";
    APPEND(text, "%s schedule, step %s", text_at(solver, "schedule"),
           digits(number_at(solver, "step"), 4).text);
    if (strcmp(text_at(solver, "name"), "sgd") == 0) {
        APPEND(text, ", batch %s, order %s", grouped(number_at(solver, "batch")).text,
               text_at(solver, "order"));
    }
    if (strcmp(text_at(solver, "average"), "none") != 0) {
        APPEND(text, ", %s average", text_at(solver, "average"));
    }
    if (true_at(solver, "preconditioned")) {
        APPEND(text, ", preconditioned");
    }
    if (number_at(solver, "earlier_epochs") > 0) {
        APPEND(text, ", resumed after epoch %s", grouped(number_at(solver, "earlier_epochs")).text);
    }
    print_field("Steps", "%s", text);

    const json_t *validation = json_object_get(report, "validation");
    if (validation != NULL) {
        print_field("Validation", "loss %s at epoch %s of %s",
                    digits(number_at(validation, "loss"), 4).text,
                    grouped(number_at(validation, "epoch")).text,
                    grouped(number_at(validation, "last_epoch")).text);
    }
}

static const struct {
    const char *key;
    const char *title;
    int digits;
} COLUMNS[] = {{"epoch", "epoch", 10},
               {"step", "step", 3},
               {"objective", "objective", 8},
               {"optimality_gap", "gap", 2},
               {"validation_loss", "validation", 6}};

static const char *no_name(const json_t *trace, size_t line) {
    (void)trace;
    (void)line;
    return "";
}

static const char *column_title(const json_t *trace, size_t column) {
    (void)trace;
    return COLUMNS[column].title;
}

static number_text cell(const json_t *trace, size_t line, size_t column) {
    return digits(number_at(json_array_get(trace, line), COLUMNS[column].key),
                  COLUMNS[column].digits);
}

void render_trace(const json_t *report) {
    const json_t *trace = json_object_get(report, "trace");
    if (trace == NULL) {
        return;
    }
    putchar('\n');
    print_grid(&(grid){.source = trace,
                       .corner = "",
                       .lines = json_array_size(trace),
                       .columns = sizeof COLUMNS / sizeof *COLUMNS - !has(report, "validation"),
                       .line_name = no_name,
                       .column_name = column_title,
                       .cell = cell});
}
