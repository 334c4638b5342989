/* Scratch files, for arrays that may not fit in memory. The system writes their pages out when it
 * needs the room. They have no name, so none outlives the process. */
#ifndef SF_PLATFORM_SPILL_H
#define SF_PLATFORM_SPILL_H

#include <limits.h>
#include <stdatomic.h>

#include "steadfit.h"

typedef struct sf_spill {
    char folder[PATH_MAX];
    atomic_int failure; /* the errno of the last failure, which callers see as lack of memory */
} sf_spill;

/* In the folder of a file, which need not exist yet, or where that cannot be written in TMPDIR or
 * /var/tmp; /tmp is often memory itself. */
void sf_spill_beside(sf_spill *spill, const char *path);

/* The descriptor of a new, empty file, or -1. */
int sf_spill_open(sf_spill *spill);

/* Passes the status on. If it was a scratch file that failed, the message now says so. */
steadfit_status sf_spill_explain(sf_spill *spill, steadfit_status status, steadfit_error *error);

#endif
