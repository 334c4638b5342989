/* Running as one of several processes that mpirun started. Without it, none of this does anything.
 */
#ifndef CLI_CLUSTER_H
#define CLI_CLUSTER_H

#include "command.h"

/* Joins the others. Only the first rank keeps its standard output. */
steadfit_status join_cluster(cli_session *session);

/* Once the arguments are read: refuses what needs one process, and makes the library share the
 * rows. Only the first rank keeps its output files. */
steadfit_status share_command(cli_session *session);

bool is_first_rank(void);

/* Whether it holds on any rank. All of them must ask. */
bool on_any_rank(bool holds);

/* Gives the exit status of all ranks. Of those that failed, one calls `explain`. */
int leave_cluster(cli_session *session, int exit_status, void (*explain)(const cli_session *));

#endif
