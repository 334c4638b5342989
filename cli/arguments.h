/* The words after the command's name. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "command.h"

/* Fills the session from `words`, which ends with NULL. `known` lists the library's options. */
steadfit_status parse_arguments(cli_session *session, const json_t *known, char **words);

bool asks_for_help(const char *word);

#endif
