#include "checkpoint.h"

#include <string.h>

#include "progress.h"
#include "session.h"
#include "text.h"

static const char *given(const cli_session *session, const char *name) {
    return json_string_value(json_object_get(session->given, name));
}

static steadfit_status check_checkpoint(cli_session *session, const char *path) {
    for (int i = 0; i < MOST_OUTPUTS; i++) {
        if (session->outputs[i] != NULL && is_same_output(session->outputs[i], path)) {
            return FAIL(session, STEADFIT_BAD_ARGUMENT, "--%s and --checkpoint name the same file",
                        session->command->outputs[i].name);
        }
    }
    bool exists = false;
    TRY(steadfit_checkpoint_check(path, &exists, &session->error));
    if (exists) {
        erase_progress();
        fputs("steadfit: resuming from the checkpoint ", stderr);
        print_text(stderr, path);
        fputc('\n', stderr);
    }
    return STEADFIT_OK;
}

steadfit_status run_with_checkpoint(cli_session *session) {
    const char *path = given(session, "checkpoint");
    if (path == NULL) {
        return session->command->run(session);
    }
    const char *keep = given(session, "keep-checkpoint");
    TRY(check_checkpoint(session, path));
    TRY(steadfit_options_set(session->options, "keep-checkpoint", "true", &session->error));
    TRY(session->command->run(session));
    return keep != NULL && strcmp(keep, "true") == 0
               ? STEADFIT_OK
               : steadfit_checkpoint_remove(path, &session->error);
}
