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

/* Prints the session's report, as JSON or in words. Without a report, the words are on its model.
 */
steadfit_status print_report(cli_session *session);

/* A line on standard error. `text` may hold anything that a user wrote. */
void print_message(const char *before, const char *text, const char *after);

/* Fails if anything printed so far was lost, unless the reader closed the pipe. */
steadfit_status flush_output(cli_session *session);

void release_session(cli_session *session);

#endif
