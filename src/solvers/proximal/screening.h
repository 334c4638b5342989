/* Which coefficients are likely to be needed. One that is 0 enters when l1 falls to the size of
 * its gradient, which along a path is nearly linear in l1. */
#ifndef SF_SOLVERS_PROXIMAL_SCREENING_H
#define SF_SOLVERS_PROXIMAL_SCREENING_H

#include "solvers/proximal/proximal_newton.h"

typedef struct sf_screening {
    int64_t count;
    int64_t *candidates; /* in increasing order */
    double *entries;     /* the l1 at which each should enter; infinite if it is in, or free */
    int64_t support;     /* how many are infinite */

    double gradient_l1; /* what the solver's gradient was found for; NaN at the start */
    double earlier_l1;
    double *earlier; /* the gradient one point before */
} sf_screening;

/* Its arrays working in the solver's memory, which the caller checks. */
sf_screening sf_screening_create(sf_lasso *lasso);

/* Lists those among the first `count` coefficients whose entry is above `level`. Call it once
 * before each new gradient. */
void sf_screening_renew(sf_screening *screening, const sf_lasso *lasso, int64_t count,
                        double level);

/* The level above which lie only so many of the candidates that are not in yet, and their ties. */
steadfit_status sf_screening_crowding(const sf_screening *screening, const sf_lasso *lasso,
                                      int64_t allowed, double *level);

void sf_screening_keep(sf_state *state, const sf_lasso *lasso, sf_screening *screening);

#endif
