#include "training.h"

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
