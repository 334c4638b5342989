#include "session.h"

static steadfit_status run(cli_session *session) {
    TRY(steadfit_plan(session->options, &session->report, &session->error));
    return print_report(session);
}

const cli_command plan_command = {
    .name = "plan",
    .summary = "Say what theory asks for: rows, lambda, step size and steps.",
    .example = "steadfit plan --loss logistic --row-norm 1 --weight-norm 10 --epsilon 0.1",
    .run = run,
};
