#include "audit_files.h"
#include "cluster.h"
#include "interrupt.h"
#include "training.h"

enum { MODEL_OUTPUT, PAGE_OUTPUT, ROWS_OUTPUT, COEFFICIENTS_OUTPUT };

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    const char *const *outputs = session->outputs;
    if (on_any_rank(outputs[PAGE_OUTPUT] != NULL) &&
        json_object_get(session->given, "full") == NULL) {
        TRY(steadfit_options_set(session->options, "full", "true", error));
    }
    TRY(read_training_files(session));
    TRY(steadfit_audit(session->data, session->options, &session->model, &session->report, error));
    TRY(print_report(session));
    TRY(check_convergence(session));
    begin_writing_files();
    if (outputs[PAGE_OUTPUT] != NULL) {
        TRY(write_page(session, outputs[PAGE_OUTPUT]));
    }
    if (outputs[ROWS_OUTPUT] != NULL) {
        TRY(write_rows(session, outputs[ROWS_OUTPUT]));
    }
    if (outputs[COEFFICIENTS_OUTPUT] != NULL) {
        TRY(write_coefficients(session, outputs[COEFFICIENTS_OUTPUT]));
    }
    /* The model comes last, so that a run that fails in any way replaces none. */
    return outputs[MODEL_OUTPUT] == NULL
               ? STEADFIT_OK
               : steadfit_model_save(session->model, outputs[MODEL_OUTPUT], error);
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
