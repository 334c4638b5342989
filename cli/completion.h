/* Scripts that complete commands, options and their values in a shell. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "command.h"

/* `shell` may be NULL, `commands` ends with NULL, and `known` lists the library's options. */
steadfit_status print_completion(cli_session *session, const char *shell,
                                 const cli_command *const *commands, const json_t *known);

#endif
