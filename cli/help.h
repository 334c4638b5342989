/* Help, built from the table of commands and the library's own list of options. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

/* `commands` ends with NULL. */
void print_overview(const cli_command *const *commands);

void print_command_help(const cli_command *command, const json_t *known);

#endif
