#include "session.h"

static steadfit_status run(cli_session *session) {
    TRY(steadfit_model_load(session->inputs[0], &session->model, &session->error));
    if (session->wants_json) {
        TRY(steadfit_model_describe(session->model, &session->report, &session->error));
    }
    return print_report(session);
}

const cli_command show_command = {
    .name = "show",
    .summary = "Print a model's coefficients, and how it was made.",
    .example = "steadfit show outcome.model",
    .inputs = {"MODEL"},
    .explains = true,
    .has_details = true,
    .run = run,
};
