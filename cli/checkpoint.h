/* The program's part in --checkpoint: the file outlives the library's call, until the results are
 * written. */
#ifndef CLI_CHECKPOINT_H
#define CLI_CHECKPOINT_H

#include "command.h"

/* Runs the session's command. A path that cannot serve is refused before any data is read. */
steadfit_status run_with_checkpoint(cli_session *session);

#endif
