/* Partial separation: unpenalised features that decide some rows' targets for certain and say
 * nothing of the rest. The loss falls for ever along them, so their weights have no best value. */
#ifndef SF_FIT_SEPARATION_H
#define SF_FIT_SEPARATION_H

#include "fit/fit.h"

enum { SF_MOST_SEPARATING = 3 };

typedef struct sf_separation {
    int64_t count;                        /* of such features; 0 if there is no separation */
    int64_t features[SF_MOST_SEPARATING]; /* the first few */
    int64_t rows;                         /* that they decide */
} sf_separation;

/* It looks only at an exact fit whose unpenalised part has a Hessian that can be factored. */
steadfit_status sf_find_separation(const sf_fit *fit, sf_separation *separation);

#endif
