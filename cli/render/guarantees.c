#include "render/grid.h"
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

static const json_t *named(const json_t *report, const char *name) {
    const json_t *guarantees = json_object_get(report, "guarantees");
    for (size_t i = 0; i < json_array_size(guarantees); i++) {
        if (strcmp(text_at(json_array_get(guarantees, i), "name"), name) == 0) {
            return json_array_get(guarantees, i);
        }
    }
    return NULL;
}

static bool applies(const json_t *guarantee) {
    return guarantee != NULL && strcmp(text_at(guarantee, "status"), "none") != 0;
}

static bool is_useful(const json_t *guarantee) {
    return applies(guarantee) && !true_at(guarantee, "vacuous");
}

static void render_claim(const char *label, const json_t *guarantee) {
    const char *name = text_at(guarantee, "name");
    if (!applies(guarantee)) {
        print_field(label, "%s: none (%s)", name, text_at(guarantee, "reason"));
        return;
    }
    print_field(label, "%s, %s%s: %s", name, text_at(guarantee, "status"),
                true_at(guarantee, "vacuous") ? " but vacuous" : "",
                text_at(guarantee, "statement"));
}

static void render_remedies(const json_t *guarantee) {
    const json_t *remedies = json_object_get(guarantee, "remedies");
    char list[LONGEST_FIELD] = "";
    for (size_t i = 0; i < json_array_size(remedies); i++) {
        APPEND(list, "%s%s", i == 0 ? "" : "; ", text_of(json_array_get(remedies, i)));
    }
    if (list[0] != '\0') {
        print_field("", "to prove it: %s", list);
    }
}

static void render_enforcement(const json_t *report) {
    const json_t *certify = json_object_get(report, "certify");
    if (certify == NULL) {
        return;
    }
    const double rows = number_at(certify, "shrunk_rows");
    char line[LONGEST_FIELD] = "";
    APPEND(line, "%s row%s scaled down to norm %s", grouped(rows).text, plural(rows),
           digits(number_at(certify, "row_norm"), 6).text);
    if (has(certify, "target_bound")) {
        const double targets = number_at(certify, "clipped_targets");
        APPEND(line, ", %s target%s clipped to size %s", grouped(targets).text, plural(targets),
               digits(number_at(certify, "target_bound"), 6).text);
    }
    print_field("Certified", "%s", line);
}

static void render_choice(const json_t *report) {
    const json_t *selection = json_object_get(report, "selection");
    const size_t count = json_array_size(json_object_get(selection, "runs"));
    if (count > 0) {
        print_field("Chosen", "from %zu runs, by training loss plus bound%s", count,
                    number_at(selection, "chosen") == 0
                        ? "; the most stable run won, so these rows are too few for the bound to "
                          "reward a closer fit"
                        : "");
    }
}

/* The bounds about this very model come first, if they say anything; then the stability. */
void render_guarantees(const json_t *report) {
    render_enforcement(report);
    render_choice(report);
    const json_t *mcdiarmid = named(report, "gap-mcdiarmid");
    const json_t *moments = named(report, "gap-moments");
    const json_t *exact = named(report, "rlm-stability");
    const json_t *stability = exact != NULL ? exact : named(report, "sgd-stability");
    const json_t *const likely[] = {
        named(report, "margin-bound"),
        number_at(moments, "value") < number_at(mcdiarmid, "value") ? moments : mcdiarmid,
        named(report, "sgd-one-pass")};
    const char *label = "Guarantees";
    for (size_t i = 0; i < sizeof likely / sizeof(const json_t *); i++) {
        if (is_useful(likely[i])) {
            render_claim(label, likely[i]);
            if (!applies(stability)) {
                render_remedies(likely[i]);
            }
            label = "";
        }
    }
    if (stability != NULL) {
        render_claim(label, stability);
        render_remedies(stability);
        print_field("", "--explain lists every guarantee, with its assumptions");
    }
}

/* ---- In full --------------------------------------------------------------------------- */

static const struct {
    const char *key;
    const char *title;
} RUN_COLUMNS[] = {{"lambda", "lambda"}, {"loss", "training loss"}, {"gamma", "gamma"},
                   {"gap", "gap bound"}, {"risk", "sum"},           {"epochs", "epochs"}};

enum { RUN_COLUMN_COUNT = sizeof RUN_COLUMNS / sizeof RUN_COLUMNS[0] };

static const char *run_name(const json_t *selection, size_t line) {
    return (double)line == number_at(selection, "chosen") ? "chosen" : "";
}

static const char *run_column(const json_t *selection, size_t column) {
    (void)selection;
    return RUN_COLUMNS[column].title;
}

static number_text run_cell(const json_t *selection, size_t line, size_t column) {
    const json_t *run = json_array_get(json_object_get(selection, "runs"), line);
    return digits(number_at(run, RUN_COLUMNS[column].key), 4);
}

static void render_trade_off(const json_t *selection) {
    const json_t *runs = json_object_get(selection, "runs");
    if (json_array_size(runs) == 0) {
        return;
    }
    putchar('\n');
    print_grid(&(grid){.source = selection,
                       .corner = "",
                       .lines = json_array_size(runs),
                       .columns = RUN_COLUMN_COUNT - !has(json_array_get(runs, 0), "epochs"),
                       .line_name = run_name,
                       .column_name = run_column,
                       .cell = run_cell});
}

void render_explanation(const json_t *report) {
    if (has(report, "training")) {
        report = json_object_get(report, "training");
    }
    const json_t *guarantees = json_object_get(report, "guarantees");
    for (size_t i = 0; i < json_array_size(guarantees); i++) {
        const json_t *guarantee = json_array_get(guarantees, i);
        const json_t *assumptions = json_object_get(guarantee, "assumptions");
        putchar('\n');
        render_claim("Guarantee", guarantee);
        for (size_t k = 0; k < json_array_size(assumptions); k++) {
            print_field("", "assumes: %s", text_of(json_array_get(assumptions, k)));
        }
        render_remedies(guarantee);
    }
    render_trade_off(json_object_get(report, "selection"));
}
