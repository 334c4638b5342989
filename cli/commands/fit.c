#include "outputs.h"
#include "session.h"

enum { MODEL_OUTPUT };

static steadfit_status run(cli_session *session) {
    steadfit_error *error = &session->error;
    TRY(read_training_files(session));
    TRY(steadfit_fit(session->data, session->options, &session->model, &session->report, error));
    TRY(print_report(session));
    TRY(check_convergence(session));
    return write_output(session, MODEL_OUTPUT, write_model);
}

const cli_command fit_command = {
    .name = "fit",
    .summary = "Train a model, and report how far to trust it.",
    .example = "steadfit fit train.csv --target outcome --lambda 0.01 -o outcome.model",
    .inputs = {"DATA"},
    .sources = {[VALIDATION_SOURCE] = VALIDATION_OPTION, [RESUME_SOURCE] = RESUME_OPTION},
    .outputs = {[MODEL_OUTPUT] = {"output", "-o", "MODEL", "save the model in this file", false}},
    .common = {"target", "output", "ignore", "categorical", "text", "group", "time", "loss",
               "lambda", "l1"},
    .explains = true,
    .has_details = true,
    .run = run,
};
