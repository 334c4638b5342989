/* A loss with a kink, by way of methods that need smoothness. */
#ifndef SF_SOLVERS_EXACT_ENVELOPE_H
#define SF_SOLVERS_EXACT_ENVELOPE_H

#include "solvers/exact/method.h"

/* About how many smooth solves' worth of work it takes. */
enum { SF_ENVELOPE_COST = 6 };

steadfit_status sf_solve_by_envelope(sf_solve *solve_smooth, const sf_problem *problem,
                                     const sf_goal *goal, sf_solution *solution);

#endif
