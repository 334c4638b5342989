#include <stdlib.h>

#include "outputs.h"
#include "session.h"

enum { FILE_OUTPUT };

static steadfit_status write_export(cli_session *session, FILE *stream) {
    char *text = NULL;
    TRY(steadfit_export(session->model, session->options, &text, &session->error));
    (void)fputs(text, stream);
    free(text);
    return STEADFIT_OK;
}

static steadfit_status run(cli_session *session) {
    TRY(steadfit_model_load(session->inputs[0], &session->model, &session->error));
    if (session->outputs[FILE_OUTPUT] != NULL) {
        TRY(write_output(session, FILE_OUTPUT, write_export));
    } else if (!session->wants_json) {
        TRY(write_export(session, stdout));
    }
    if (!session->wants_json) {
        return flush_output(session);
    }
    TRY(steadfit_model_formula(session->model, session->options, &session->report,
                               &session->error));
    return print_report(session);
}

const cli_command export_command = {
    .name = "export",
    .summary = "Write a model as SQL or C, to predict without steadfit.",
    .example = "steadfit export outcome.model --to sql --table patients",
    .inputs = {"MODEL"},
    .outputs = {[FILE_OUTPUT] = {"output", "-o", "FILE", "write it here, not to standard output",
                                 false}},
    .run = run,
};
