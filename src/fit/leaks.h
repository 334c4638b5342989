/* Columns that give the target away, alone or as a pair. Such a column was often filled in after
 * the outcome. */
#ifndef SF_FIT_LEAKS_H
#define SF_FIT_LEAKS_H

#include "fit/fit.h"

enum { SF_LEAKS_NAMED = 3 };

typedef struct sf_leak {
    int64_t column; /* of the table; for other data, the feature */
    bool by_blanks; /* by whether its cell is missing, and not by its value */
    double left;    /* the share of a constant guess's errors, or variance, that it leaves */
} sf_leak;

typedef struct sf_leaks {
    int64_t count;
    char joined_by;                /* '+' or '-' if two give it away only together; otherwise 0 */
    sf_leak worst[SF_LEAKS_NAMED]; /* from the one that leaves least */
} sf_leaks;

steadfit_status sf_find_leaks(const sf_fit *fit, sf_leaks *leaks);

#endif
