#include "monitor.h"
#include "session.h"

enum { LIKE_SOURCE };
enum { CACHE_OUTPUT };

static steadfit_status run(cli_session *session) {
    if (session->outputs[CACHE_OUTPUT] == NULL) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "convert needs -o CACHE, the file to write");
    }
    if (session->sources[LIKE_SOURCE] != NULL) {
        TRY(steadfit_model_load(session->sources[LIKE_SOURCE], &session->model, &session->error));
    }
    /* The library asks the monitor throughout, and removes an unfinished file if it is stopped. */
    begin_writing_files();
    TRY(steadfit_draft_convert(session->inputs[0], session->outputs[CACHE_OUTPUT], session->options,
                               session->model, &session->drafts[CACHE_OUTPUT], &session->report,
                               &session->error));
    return print_report(session);
}

const cli_command convert_command = {
    .name = "convert",
    .summary = "Parse a file once, into a cache that every command maps.",
    .example = "steadfit convert train.csv --target outcome -o train.cache",
    .inputs = {"DATA"},
    .sources = {[LIKE_SOURCE] = {"like", NULL, "MODEL",
                                 "read the file as new rows for this model, not for training",
                                 false}},
    .outputs = {[CACHE_OUTPUT] = {"output", "-o", "CACHE", "the cache to write", false}},
    .run = run,
};
