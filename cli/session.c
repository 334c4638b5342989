#include "session.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "monitor.h"
#include "text.h"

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

void print_message(const char *before, const char *text, const char *after) {
    erase_progress();
    fprintf(stderr, "steadfit: %s", before);
    print_text(stderr, text);
    fprintf(stderr, "%s\n", after);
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

/* ---- Training -------------------------------------------------------------------------- */

steadfit_status read_training_files(cli_session *session) {
    steadfit_error *error = &session->error;
    steadfit_options *options = session->options;
    const char *validation = session->sources[VALIDATION_SOURCE];
    if (session->sources[RESUME_SOURCE] != NULL) {
        TRY(steadfit_model_load(session->sources[RESUME_SOURCE], &session->start, error));
        steadfit_options_set_start(options, session->start);
    }
    TRY(steadfit_data_read(session->inputs[0], options, session->start, &session->data, error));
    if (validation == NULL) {
        return STEADFIT_OK;
    }
    TRY(session->start != NULL
            ? steadfit_data_read(validation, options, session->start, &session->validation, error)
            : steadfit_data_read_like(validation, options, session->data, &session->validation,
                                      error));
    steadfit_options_set_validation(options, session->validation);
    return STEADFIT_OK;
}

/* `within` leads to one fit's entries. */
static double number_within(const steadfit_report *report, const char *within, const char *key) {
    char path[64];
    (void)snprintf(path, sizeof path, "%s%s", within, key);
    return steadfit_report_number(report, path);
}

static steadfit_status check_fit(cli_session *session, const char *within, const char *target) {
    const steadfit_report *report = session->report;
    const bool is_exact = isnan(number_within(report, within, "solver.epochs"));
    if (number_within(report, within, "converged") != 0 || !is_exact) {
        return STEADFIT_OK;
    }
    return FAIL(
        session, STEADFIT_FIT_FAILED,
        "%.100s%sthe solver stopped at an optimality gap of %.2g, short of the tolerance %g, so "
        "no model was written; try a larger --lambda, --tol or --max-passes",
        target, target[0] != '\0' ? ": " : "", number_within(report, within, "optimality_gap"),
        number_within(report, within, "tolerance"));
}

steadfit_status check_convergence(cli_session *session) {
    const int32_t targets =
        session->model != NULL ? steadfit_model_target_count(session->model) : 0;
    for (int32_t k = 0; k < targets; k++) {
        char within[32];
        (void)snprintf(within, sizeof within, "targets.%d.", k);
        TRY(check_fit(session, within, steadfit_model_target_name(session->model, k)));
    }
    return targets > 0 ? STEADFIT_OK : check_fit(session, "", "");
}
