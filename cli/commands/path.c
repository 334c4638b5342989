#include "csv.h"
#include "outputs.h"
#include "tree.h"

enum { TABLE_OUTPUT };

static const char *const FIGURES[] = {"l1",       "support",        "train_loss",
                                      "loo_loss", "standard_error", "loo_error"};

enum { FIGURE_COUNT = sizeof FIGURES / sizeof *FIGURES };

static void write_number(csv_writer *writer, const json_t *value) {
    const double number = number_of(value);
    if (isnan(number)) {
        csv_text(writer, "", "");
    } else {
        csv_numbers(writer, &number, 1);
    }
}

/* `class` is NULL unless each class has weights of its own. */
static void write_line(csv_writer *writer, const json_t *point, const json_t *class,
                       const json_t *intercept, const json_t *weights) {
    for (int k = 0; k < FIGURE_COUNT; k++) {
        write_number(writer, json_object_get(point, FIGURES[k]));
    }
    if (class != NULL) {
        csv_text(writer, "", text_of(class));
    }
    write_number(writer, intercept);
    for (size_t j = 0; j < json_array_size(weights); j++) {
        write_number(writer, json_array_get(weights, j));
    }
    csv_end_line(writer);
}

static steadfit_status write_table(cli_session *session, FILE *stream) {
    json_auto_t *report = parse_report(session->report);
    if (report == NULL) {
        return OUT_OF_MEMORY(session);
    }
    const json_t *path = json_object_get(report, "path");
    const json_t *points = json_object_get(path, "points");
    const json_t *features = json_object_get(path, "features");
    const bool by_class = json_is_array(json_object_get(json_array_get(points, 0), "intercept"));
    csv_writer writer = csv_start(stream);
    for (int k = 0; k < FIGURE_COUNT; k++) {
        csv_text(&writer, FIGURES[k], "");
    }
    if (by_class) {
        csv_text(&writer, "class", "");
    }
    csv_text(&writer, "intercept", "");
    for (size_t j = 0; j < json_array_size(features); j++) {
        csv_text(&writer, "weight_", text_of(json_array_get(features, j)));
    }
    csv_end_line(&writer);
    for (size_t p = 0; p < json_array_size(points); p++) {
        const json_t *point = json_array_get(points, p);
        const json_t *intercept = json_object_get(point, "intercept");
        const json_t *weights = json_object_get(point, "weights");
        if (!by_class) {
            write_line(&writer, point, NULL, intercept, weights);
        }
        for (size_t k = 0; k < json_array_size(intercept); k++) {
            write_line(&writer, point, json_array_get(json_object_get(report, "classes"), k),
                       json_array_get(intercept, k), json_array_get(weights, k));
        }
    }
    return STEADFIT_OK;
}

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    TRY(steadfit_data_read(session->inputs[0], session->options, NULL, &session->data, error));
    TRY(steadfit_path(session->data, session->options, &session->report, error));
    TRY(print_report(session));
    if (steadfit_report_number(session->report, "converged") == 0) {
        return FAIL(session, STEADFIT_FIT_FAILED,
                    "some points missed the tolerance; try a larger --path-ratio, --tol or "
                    "--max-passes");
    }
    return write_output(session, TABLE_OUTPUT, write_table);
}

const cli_command path_command = {
    .name = "path",
    .summary = "Trace the lasso from the empty model down, with held-out losses.",
    .example = "steadfit path train.csv --target outcome -o path.csv",
    .inputs = {"DATA"},
    .outputs = {[TABLE_OUTPUT] = {"output", "-o", "FILE", "save the table and weights as CSV",
                                  false}},
    .has_details = true,
    .run = run,
};
