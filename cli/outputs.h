/* The files that a command writes. It leaves drafts, which all take their places once nothing else
 * can fail. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "command.h"
#include "session.h"

/* Refuses, before any work, an output that cannot be written, or would overwrite an input or
 * another output. */
steadfit_status check_outputs(cli_session *session);

/* Errors of the stream need no check. */
typedef steadfit_status cli_writer(cli_session *session, FILE *stream);

/* Does nothing if that output was not asked for. A reader that closes its pipe is no failure. */
steadfit_status write_output(cli_session *session, int output, cli_writer *write);

steadfit_status write_model(cli_session *session, FILE *stream);

/* Runs the command. Its drafts are committed if it succeeds, and otherwise discarded. */
steadfit_status run_and_commit(cli_session *session);

/* The program's part in --checkpoint: the file outlives the library's call, until the results are
 * written. */

/* Runs the session's command. A path that cannot serve is refused before any data is read. */
steadfit_status run_with_checkpoint(cli_session *session);

#endif
