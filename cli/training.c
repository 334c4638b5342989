#include "training.h"

#include <string.h>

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

steadfit_status check_convergence(cli_session *session) {
    const steadfit_report *report = session->report;
    const char *solver = steadfit_report_text(report, "solver.name");
    if (steadfit_report_number(report, "converged") != 0 || strcmp(solver, "exact") != 0) {
        return STEADFIT_OK;
    }
    return FAIL(session, STEADFIT_FIT_FAILED,
                "the solver stopped at an optimality gap of %.2g, short of the tolerance %g, so no "
                "model was written; try a larger --lambda, --tol or --max-passes",
                steadfit_report_number(report, "optimality_gap"),
                steadfit_report_number(report, "tolerance"));
}
