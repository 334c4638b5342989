#include "page.h"

enum { PAGE_OUTPUT };

static steadfit_status run(cli_session *session) {
    TRY(prepare_page(session, PAGE_OUTPUT));
    TRY(load_model_and_data(session));
    TRY(steadfit_evaluate(session->model, session->data, session->options, &session->report,
                          &session->error));
    TRY(print_report(session));
    return write_output(session, PAGE_OUTPUT, write_page);
}

const cli_command eval_command = {
    .name = "eval",
    .summary = "Measure a model on labelled rows, with 95% intervals.",
    .example = "steadfit eval outcome.model test.csv",
    .inputs = {"MODEL", "DATA"},
    .outputs = {[PAGE_OUTPUT] = PAGE_OPTION},
    .run = run,
};
