/* The man page, from the same tables as the help. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "command.h"

/* Prints roff. `commands` ends with NULL. */
void print_manual(const cli_command *const *commands, const json_t *known);

#endif
