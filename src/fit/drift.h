/* Whether what the model has to learn changes along a date column, or along the file. */
#ifndef SF_FIT_DRIFT_H
#define SF_FIT_DRIFT_H

#include "fit/fit.h"

typedef struct sf_drift {
    bool found;
    int64_t feature;    /* that gives the order; -1 for the file's own */
    const char *column; /* its name, or NULL */
} sf_drift;

/* For a solved fit. With --time, only that order is tried. `trusts_file` is false where the rows
 * are known to come in batches, whose differences would pass for drift. */
steadfit_status sf_find_drift(const sf_fit *fit, bool trusts_file, sf_drift *drift);

#endif
