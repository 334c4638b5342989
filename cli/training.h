/* What the commands that train have in common. */
#ifndef CLI_TRAINING_H
#define CLI_TRAINING_H

#include "session.h"

enum { VALIDATION_SOURCE, RESUME_SOURCE };

#define VALIDATION_OPTION                                                                          \
    {                                                                                              \
        "validation", NULL, "DATA",                                                                \
            "sgd and gd: measure the loss on this file, and stop early on it", false               \
    }
#define RESUME_OPTION                                                                              \
    { "resume", NULL, "MODEL", "sgd and gd: go on from this model, with its settings", true }

/* Reads the first input, and hands the sources to the session's options. */
steadfit_status read_training_files(cli_session *session);

/* Fails if the report is of an exact solver that missed its tolerance. */
steadfit_status check_convergence(cli_session *session);

#endif
