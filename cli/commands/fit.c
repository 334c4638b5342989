#include "interrupt.h"
#include "training.h"

enum { MODEL_OUTPUT };

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    TRY(read_training_files(session));
    TRY(steadfit_fit(session->data, session->options, &session->model, &session->report, error));
    /* Saving comes last, so that a run that fails in any way replaces no model. */
    TRY(print_report(session));
    TRY(check_convergence(session));
    if (session->outputs[MODEL_OUTPUT] == NULL) {
        return STEADFIT_OK;
    }
    begin_writing_files();
    return steadfit_model_save(session->model, session->outputs[MODEL_OUTPUT], error);
}

const cli_command fit_command = {
    .name = "fit",
    .summary = "Train a model, and report how far to trust it.",
    .example = "steadfit fit train.csv --target outcome --lambda 0.01 -o outcome.model",
    .inputs = {"DATA"},
    .sources = {[VALIDATION_SOURCE] = VALIDATION_OPTION, [RESUME_SOURCE] = RESUME_OPTION},
    .outputs = {[MODEL_OUTPUT] = {"output", "-o", "MODEL", "save the model in this file", false}},
    .explains = true,
    .has_details = true,
    .run = run,
};
