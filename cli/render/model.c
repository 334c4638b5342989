#include "render/grid.h"
#include "render/layout.h"
#include "render/render.h"
#include "text.h"
#include "tree.h"

static void render_settings(const json_t *report) {
    char line[LONGEST_FIELD] = "";
    json_t *settings = json_object_get(report, "settings");
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(settings, name, value) {
        if (json_is_boolean(value)) {
            APPEND(line, " --%s%s", name, json_is_true(value) ? "" : "=false");
        } else if (json_is_integer(value)) {
            APPEND(line, " --%s=%" JSON_INTEGER_FORMAT, name, json_integer_value(value));
        } else {
            APPEND(line, " --%s=%s", name,
                   json_is_real(value) ? shortest(json_real_value(value)).text : text_of(value));
        }
    }
    if (line[0] != '\0') {
        print_field("Options", "%s", line + 1);
    }
}

static bool has_many_outputs(const json_t *report) {
    return json_is_array(json_object_get(report, "intercept"));
}

/* The first line is the intercept's. */
static const char *feature_name(const json_t *report, size_t line) {
    return line == 0 ? "(intercept)"
                     : text_of(json_array_get(json_object_get(report, "features"), line - 1));
}

static const char *output_name(const json_t *report, size_t output) {
    return has_many_outputs(report)
               ? text_of(json_array_get(json_object_get(report, "classes"), output))
               : "coefficient";
}

static number_text coefficient(const json_t *report, size_t line, size_t output) {
    const json_t *entry = json_object_get(report, line == 0 ? "intercept" : "weights");
    if (has_many_outputs(report)) {
        entry = json_array_get(entry, output);
    }
    return digits(number_of(line == 0 ? entry : json_array_get(entry, line - 1)), 6);
}

static void render_coefficients(const json_t *report) {
    const size_t outputs =
        has_many_outputs(report) ? json_array_size(json_object_get(report, "intercept")) : 1;
    putchar('\n');
    print_grid(&(grid){.source = report,
                       .corner = "feature",
                       .lines = 1 + json_array_size(json_object_get(report, "features")),
                       .columns = outputs,
                       .line_name = feature_name,
                       .column_name = output_name,
                       .cell = coefficient});
}

void render_model(const json_t *report) {
    render_fit(json_object_get(report, "training"));
    render_settings(report);
    render_coefficients(report);
}
