#include "outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster.h"
#include "monitor.h"

static bool overwrites(const char *output, const char *input) {
    const char *path = strcmp(input, "-") == 0 ? "/dev/stdin" : input;
    return access(path, F_OK) == 0 && steadfit_same_output(output, path);
}

static steadfit_status check_output(cli_session *session, const cli_file_option *output,
                                    const char *path) {
    if (path[0] == '\0' || strcmp(path, "-") == 0) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "--%s needs the name of a file", output->name);
    }
    const bool is_model = strcmp(output->name, "output") == 0;
    bool loses_input = false;
    for (int i = 0; i < MOST_INPUTS && session->inputs[i] != NULL; i++) {
        loses_input |= overwrites(path, session->inputs[i]);
    }
    for (int i = 0; i < MOST_SOURCES; i++) {
        loses_input |= session->sources[i] != NULL &&
                       !(session->command->sources[i].replaceable && is_model) &&
                       overwrites(path, session->sources[i]);
    }
    if (loses_input) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "%s is also an input, and would be overwritten",
                    path);
    }
    /* What a cache needs is more, and convert checks that itself. */
    return session->command == &convert_command ? STEADFIT_OK
                                                : steadfit_check_output(path, &session->error);
}

steadfit_status check_outputs(cli_session *session) {
    const int flags = fcntl(STDOUT_FILENO, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
        return FAIL(session, STEADFIT_IO_FAILED, "cannot write to standard output: %s",
                    strerror(EBADF));
    }
    for (int i = 0; i < MOST_OUTPUTS; i++) {
        const cli_file_option *outputs = session->command->outputs;
        const char *path = session->outputs[i];
        if (path == NULL) {
            continue;
        }
        TRY(check_output(session, &outputs[i], path));
        for (int k = 0; k < i; k++) {
            if (session->outputs[k] != NULL && steadfit_same_output(session->outputs[k], path)) {
                return FAIL(session, STEADFIT_BAD_ARGUMENT, "--%s and --%s name the same file",
                            outputs[k].name, outputs[i].name);
            }
        }
    }
    return STEADFIT_OK;
}

typedef struct writing {
    cli_session *session;
    cli_writer *write;
    steadfit_status status;
    bool pipe_closed;
} writing;

static bool write_to_stream(FILE *stream, const void *context) {
    writing *work = *(writing *const *)context;
    work->status = work->write(work->session, stream);
    work->pipe_closed = (fflush(stream) != 0 || ferror(stream)) && errno == EPIPE;
    if (work->pipe_closed) {
        clearerr(stream);
    }
    return work->status == STEADFIT_OK;
}

/* A pipe has an inode of its own. */
static bool is_standard_output(const char *pipe) {
    struct stat named;
    struct stat standard;
    return stat(pipe, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           named.st_ino == standard.st_ino;
}

steadfit_status write_output(cli_session *session, int output, cli_writer *write) {
    const char *path = session->outputs[output];
    if (path == NULL) {
        return STEADFIT_OK;
    }
    begin_writing_files();
    writing work = {.session = session, .write = write};
    const writing *const context = &work;
    steadfit_error fault;
    const steadfit_status status = steadfit_draft_write(
        path, write_to_stream, (const void *)&context, &session->drafts[output], &fault);
    TRY(work.status);
    if (status != STEADFIT_OK) {
        return FAIL(session, status, "%s", fault.message);
    }
    if (work.pipe_closed && !is_standard_output(path)) {
        print_message("warning: the reader of ", path, " closed it before the end");
    }
    return STEADFIT_OK;
}

steadfit_status write_model(cli_session *session, FILE *stream) {
    return steadfit_model_write(session->model, stream, &session->error);
}

steadfit_status run_and_commit(cli_session *session) {
    steadfit_status status = session->command->run(session);
    if (status == STEADFIT_OK) {
        status = was_interrupted()
                     ? FAIL(session, STEADFIT_CANCELLED, "interrupted")
                     : steadfit_drafts_commit(session->drafts, MOST_OUTPUTS, &session->error);
    }
    for (int i = 0; i < MOST_OUTPUTS; i++) {
        steadfit_draft_free(session->drafts[i]);
        session->drafts[i] = NULL;
    }
    return status;
}

/* ---- Checkpoints ----------------------------------------------------------------------- */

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
