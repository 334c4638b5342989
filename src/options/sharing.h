/* What several processes can do together. */
#ifndef SF_OPTIONS_SHARING_H
#define SF_OPTIONS_SHARING_H

#include "options/options.h"

/* Ends each refusal. */
#define SF_NEEDS_ONE_PROCESS "does not work across several processes; run it without mpirun"

/* With a cluster, refuses whatever is not known to give one process's result. */
steadfit_status sf_check_sharing(const steadfit_options *options, steadfit_error *error);

#endif
