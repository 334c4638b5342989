/* `audit`, and its tables as CSV, with names in place of positions and
 * nothing for NaN. */
#include <stdlib.h>

#include "csv.h"
#include "page.h"
#include "session.h"
#include "tree.h"

typedef enum column_kind { NUMBERS, WHOLE_NUMBERS, CLASSES, FEATURES } column_kind;

typedef struct column {
    const double *values;
    column_kind kind;
} column;

typedef struct sheet {
    cli_session *session;
    const char *table;
    bool has_ids;
    const json_t *features;
} sheet;

static column_kind kind_of(const sheet *source, const char *name) {
    if (strcmp(name, "row") == 0 || strcmp(name, "line") == 0) {
        return WHOLE_NUMBERS;
    }
    if (strcmp(name, "feature") == 0) {
        return FEATURES;
    }
    const bool is_answer = strcmp(name, "target") == 0 || strcmp(name, "class") == 0 ||
                           strcmp(name, "prediction") == 0 || strcmp(name, "loo_prediction") == 0;
    return is_answer && steadfit_model_class_count(source->session->model) > 0 ? CLASSES : NUMBERS;
}

static void write_cell(csv_writer *csv, const sheet *source, column_kind kind, double value) {
    if (isnan(value)) {
        csv_text(csv, "", "");
    } else if (kind == NUMBERS) {
        csv_numbers(csv, &value, 1);
    } else if (kind == WHOLE_NUMBERS) {
        char text[24];
        (void)snprintf(text, sizeof text, "%lld", (long long)value);
        csv_text(csv, text, "");
    } else if (kind == CLASSES) {
        csv_text(csv, "", steadfit_model_class_name(source->session->model, (int32_t)value));
    } else {
        const json_t *name = json_array_get(source->features, (size_t)value);
        csv_text(csv, "", name != NULL ? text_of(name) : "(intercept)");
    }
}

/* IDs follow the first column. Their heading is ours, so that it cannot clash with another. */
static steadfit_status write_sheet(FILE *stream, const sheet *source) {
    const steadfit_report *report = source->session->report;
    int32_t count = 0;
    while (steadfit_report_column_name(report, source->table, count) != NULL) {
        count++;
    }
    column *columns = calloc((size_t)count + 1, sizeof *columns);
    if (columns == NULL) {
        return OUT_OF_MEMORY(source->session);
    }
    csv_writer csv = csv_start(stream);
    for (int32_t k = 0; k < count; k++) {
        const char *name = steadfit_report_column_name(report, source->table, k);
        columns[k] =
            (column){steadfit_report_column(report, source->table, name), kind_of(source, name)};
        csv_text(&csv, "", name);
        if (k == 0 && source->has_ids) {
            csv_text(&csv, "id", "");
        }
    }
    csv_end_line(&csv);
    const int64_t length = steadfit_report_table_length(report, source->table);
    for (int64_t at = 0; at < length && !ferror(stream); at++) {
        for (int32_t k = 0; k < count; k++) {
            write_cell(&csv, source, columns[k].kind, columns[k].values[at]);
            if (k == 0 && source->has_ids) {
                csv_text(&csv, "", steadfit_data_source_id(source->session->data, at));
            }
        }
        csv_end_line(&csv);
    }
    free(columns);
    return STEADFIT_OK;
}

static steadfit_status write_rows(cli_session *session, FILE *stream) {
    const sheet rows = {.session = session,
                        .table = "rows",
                        .has_ids = steadfit_data_source_id(session->data, 0) != NULL};
    return write_sheet(stream, &rows);
}

static steadfit_status write_coefficients(cli_session *session, FILE *stream) {
    steadfit_report *shown = NULL;
    TRY(steadfit_model_describe(session->model, &shown, &session->error));
    json_auto_t *description = parse_report(shown);
    steadfit_report_free(shown);
    if (description == NULL) {
        return OUT_OF_MEMORY(session);
    }
    const sheet coefficients = {.session = session,
                                .table = "coefficients",
                                .features = json_object_get(description, "features")};
    return write_sheet(stream, &coefficients);
}

/* ---- The command ----------------------------------------------------------------------- */

enum { MODEL_OUTPUT, PAGE_OUTPUT, ROWS_OUTPUT, COEFFICIENTS_OUTPUT };

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    TRY(prepare_page(session, PAGE_OUTPUT));
    TRY(read_training_files(session));
    TRY(steadfit_audit(session->data, session->options, &session->model, &session->report, error));
    TRY(print_report(session));
    TRY(check_convergence(session));
    TRY(write_output(session, PAGE_OUTPUT, write_page));
    TRY(write_output(session, ROWS_OUTPUT, write_rows));
    TRY(write_output(session, COEFFICIENTS_OUTPUT, write_coefficients));
    return write_output(session, MODEL_OUTPUT, write_model);
}

const cli_command audit_command = {
    .name = "audit",
    .summary = "Fit, then measure stability row by row.",
    .example = "steadfit audit train.csv --target outcome --html report.html --rows rows.csv",
    .inputs = {"DATA"},
    .sources = {[VALIDATION_SOURCE] = VALIDATION_OPTION, [RESUME_SOURCE] = RESUME_OPTION},
    .outputs = {[MODEL_OUTPUT] = {"output", "-o", "MODEL", "save the model in this file", false},
                [PAGE_OUTPUT] = PAGE_OPTION,
                [ROWS_OUTPUT] = {"rows", NULL, "FILE", "write CSV with a line for each data row",
                                 false},
                [COEFFICIENTS_OUTPUT] = {"coefficients", NULL, "FILE",
                                         "write CSV with a line for each coefficient", false}},
    .explains = true,
    .has_details = true,
    .run = run,
};
