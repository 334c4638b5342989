/* Help, built from the table of commands and the library's own list of options. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

/* `commands` ends with NULL. */
void print_overview(const cli_command *const *commands);

void print_command_help(const cli_command *command, const json_t *known);

/* What the help shares with the man page. */

#define PROGRAM_PURPOSE "fits regularised linear models, and says how far to trust them"
#define DATA_NOTE "DATA is a LIBSVM or CSV file, plain or compressed; - is standard input."
#define EXIT_STATUSES "0 done, 1 bad data or a failed run, 2 bad usage."

typedef void (*entry_printer)(const char *short_flag, const char *name, const char *placeholder,
                              const char *help);

void print_synopsis(const cli_command *command);
void print_option(const json_t *option, entry_printer print);
void print_sources(const cli_command *command, entry_printer print);

/* The man page, from the same tables as the help. */

/* Prints roff. `commands` ends with NULL. */
void print_manual(const cli_command *const *commands, const json_t *known);

/* Scripts that complete commands, options and their values in a shell. */

/* `shell` may be NULL, `commands` ends with NULL, and `known` lists the library's options. */
steadfit_status print_completion(cli_session *session, const char *shell,
                                 const cli_command *const *commands, const json_t *known);

#endif
