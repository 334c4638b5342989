#include "checkpoint.h"

#include <string.h>

#include "cluster.h"
#include "outputs.h"

static const char *given(const cli_session *session, const char *name) {
    return json_string_value(json_object_get(session->given, name));
}

static steadfit_status check_checkpoint(cli_session *session, const char *path) {
    for (int i = 0; i < MOST_OUTPUTS; i++) {
        if (session->outputs[i] != NULL && steadfit_same_output(session->outputs[i], path)) {
            return FAIL(session, STEADFIT_BAD_ARGUMENT, "--%s and --checkpoint name the same file",
                        session->command->outputs[i].name);
        }
    }
    bool exists = false;
    TRY(steadfit_checkpoint_check(path, &exists, &session->error));
    if (exists) {
        print_message("resuming from the checkpoint ", path, "");
    }
    return STEADFIT_OK;
}

steadfit_status run_with_checkpoint(cli_session *session) {
    const char *path = given(session, "checkpoint");
    if (path == NULL) {
        return run_and_commit(session);
    }
    const char *keep = given(session, "keep-checkpoint");
    const steadfit_status usable = is_first_rank() ? check_checkpoint(session, path) : STEADFIT_OK;
    if (on_any_rank(usable != STEADFIT_OK)) {
        return usable;
    }
    TRY(steadfit_options_set(session->options, "keep-checkpoint", "true", &session->error));
    TRY(run_and_commit(session));
    /* The results are in place, so the run can no longer fail. */
    if (is_first_rank() && (keep == NULL || strcmp(keep, "true") != 0) &&
        steadfit_checkpoint_remove(path, &session->error) != STEADFIT_OK) {
        print_message("warning: ", session->error.message, "");
    }
    return STEADFIT_OK;
}
