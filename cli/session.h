/* Steps that commands share. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include <stdio.h>

#include "command.h"

/* Records the failure and yields its status. */
#define FAIL(session, status, ...)                                                                 \
    ((void)snprintf((session)->error.message, sizeof((session)->error.message), __VA_ARGS__),      \
     (status))

#define OUT_OF_MEMORY(session) FAIL((session), STEADFIT_NO_MEMORY, "out of memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const steadfit_status try_status = (call);                                                 \
        if (try_status != STEADFIT_OK) {                                                           \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

/* Loads the model that the first input names, and reads the second input for it. */
steadfit_status load_model_and_data(cli_session *session);

/* The caller owns the tree. NULL when memory runs out. */
json_t *parse_report(steadfit_report *report);

/* Prints the session's report, as JSON or as a summary. Without a report, the summary is of its
 * model.
 */
steadfit_status print_report(cli_session *session);

/* A line on standard error. `text` may hold anything that a user wrote. */
void print_message(const char *before, const char *text, const char *after);

/* Fails if anything printed so far was lost, unless the reader closed the pipe. */
steadfit_status flush_output(cli_session *session);

void release_session(cli_session *session);

/* What the commands that train have in common. */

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
