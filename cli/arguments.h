/* The arguments after the command's name. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "command.h"

/* Fills the session from `arguments`, which ends with NULL. `known` lists the library's options. */
steadfit_status parse_arguments(cli_session *session, const json_t *known, char **arguments);

bool asks_for_help(const char *word);

/* Every flag of a command, whether the library or the program defines it. */

/* A flag of the program's own that takes no value. */
typedef struct cli_switch {
    const char *name;
    const char *short_flag; /* or NULL */
    const char *help;
    size_t field; /* the offset of its bool in the session */
} cli_switch;

/* Those of the command, by position; NULL past the last. */
const cli_switch *switch_of(const cli_command *command, int position);

/* Entries as in the library's list of options, which is `known`, with "short" and "is_file" added
 * for the program's own. NULL when memory runs out. */
json_t *list_flags(const cli_command *command, const json_t *known);

#endif
