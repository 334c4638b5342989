#include "session.h"

static steadfit_status run(cli_session *session) {
    TRY(load_model_and_data(session));
    TRY(steadfit_evaluate(session->model, session->data, session->options, &session->report,
                          &session->error));
    return print_report(session);
}

const cli_command eval_command = {
    .name = "eval",
    .summary = "Measure a model on labelled rows, with 95% intervals.",
    .example = "steadfit eval outcome.model test.csv",
    .inputs = {"MODEL", "DATA"},
    .run = run,
};
