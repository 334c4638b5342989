#include "session.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "progress.h"
#include "render/render.h"

static bool overwrites(const char *output, const char *input) {
    struct stat written;
    struct stat read;
    const int found = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read);
    return found == 0 && stat(output, &written) == 0 && S_ISREG(written.st_mode) &&
           written.st_dev == read.st_dev && written.st_ino == read.st_ino;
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
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (access(dirname(copy), F_OK) != 0) {
        return FAIL(session, STEADFIT_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    return STEADFIT_OK;
}

steadfit_status check_outputs(cli_session *session) {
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

steadfit_status load_model_and_data(cli_session *session) {
    TRY(steadfit_model_load(session->inputs[0], &session->model, &session->error));
    return steadfit_data_read(session->inputs[1], session->options, session->model, &session->data,
                              &session->error);
}

json_t *parse_report(steadfit_report *report) {
    return json_loads(steadfit_report_json(report), 0, NULL);
}

static steadfit_status print_summary(cli_session *session) {
    steadfit_report *summary = NULL;
    TRY(steadfit_summarise(session->report, session->model, session->data, session->options,
                           &summary, &session->error));
    json_auto_t *tree = parse_report(summary);
    steadfit_report_free(summary);
    erase_progress();
    /* A model's weights are listed to be looked up, so their names stay whole. */
    const bool is_report = session->command == &fit_command || session->command == &audit_command;
    const bool printed =
        tree != NULL &&
        render_summary(json_object_get(tree, "entries"), session->wants_details,
                       session->wants_explanation, is_report && !session->wants_details);
    return printed ? flush_output(session) : OUT_OF_MEMORY(session);
}

steadfit_status print_report(cli_session *session) {
    show_progress("reporting", NAN);
    if (!session->wants_json) {
        return print_summary(session);
    }
    const char *text = steadfit_report_json(session->report);
    if (text == NULL) {
        return OUT_OF_MEMORY(session);
    }
    erase_progress();
    puts(text);
    return flush_output(session);
}

steadfit_status flush_output(cli_session *session) {
    const bool lost = fflush(stdout) != 0 || ferror(stdout);
    if (lost && errno != EPIPE) {
        return FAIL(session, STEADFIT_IO_FAILED, "cannot write to standard output: %s",
                    strerror(errno));
    }
    clearerr(stdout);
    return STEADFIT_OK;
}

void release_session(cli_session *session) {
    json_decref(session->given);
    steadfit_report_free(session->report);
    steadfit_data_free(session->data);
    steadfit_data_free(session->validation);
    steadfit_model_free(session->start);
    steadfit_model_free(session->model);
    steadfit_options_free(session->options);
}
