#include "audit_files.h"
#include "cluster.h"
#include "outputs.h"
#include "training.h"

enum { MODEL_OUTPUT, PAGE_OUTPUT, ROWS_OUTPUT, COEFFICIENTS_OUTPUT };

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    if (on_any_rank(session->outputs[PAGE_OUTPUT] != NULL) &&
        json_object_get(session->given, "full") == NULL) {
        TRY(steadfit_options_set(session->options, "full", "true", error));
    }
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
                [PAGE_OUTPUT] = {"html", NULL, "FILE",
                                 "write a report with charts, as one web page", false},
                [ROWS_OUTPUT] = {"rows", NULL, "FILE", "write CSV with a line for each data row",
                                 false},
                [COEFFICIENTS_OUTPUT] = {"coefficients", NULL, "FILE",
                                         "write CSV with a line for each coefficient", false}},
    .explains = true,
    .has_details = true,
    .run = run,
};
