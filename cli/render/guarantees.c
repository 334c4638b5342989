#include "render/layout.h"
#include "render/render.h"
#include "tree.h"

static void render_guarantee(const json_t *guarantee) {
    const char *name = text_at(guarantee, "name");
    const char *status = text_at(guarantee, "status");
    if (strcmp(status, "none") == 0) {
        print_field("Guarantee", "%s: none (%s)", name, text_at(guarantee, "reason"));
        return;
    }
    print_field("Guarantee", "%s: %s, %s%s", name, digits(number_at(guarantee, "value"), 3).text,
                status, true_at(guarantee, "vacuous") ? ", and vacuous" : "");
    const json_t *assumptions = json_object_get(guarantee, "assumptions");
    for (size_t i = 0; i < json_array_size(assumptions); i++) {
        print_field("", "assumes: %s", text_of(json_array_get(assumptions, i)));
    }
}

void render_guarantees(const json_t *report) {
    const json_t *guarantees = json_object_get(report, "guarantees");
    for (size_t i = 0; i < json_array_size(guarantees); i++) {
        render_guarantee(json_array_get(guarantees, i));
    }
}
