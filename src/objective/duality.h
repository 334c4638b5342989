/* Lower bounds on F*, from Fenchel duality. For lambda > 0 and any duals a in the domain,
 *
 *   D(a) = -mean conjugate(-a_i) - penalty*(mean a_i z_i)  <=  F*,
 *
 * provided that mean a_i z_i is 0 wherever there is no penalty, as at a free intercept. At the
 * optimum, a_i = -slope_i. */
#ifndef SF_OBJECTIVE_DUALITY_H
#define SF_OBJECTIVE_DUALITY_H

#include "objective/problem.h"

/* The duals that the scores ask for. */
void sf_duals_at(const sf_problem *problem, const double *scores, double *duals);

/* Moves them, where it can, just enough to meet a free intercept's condition. */
steadfit_status sf_duals_balance(const sf_problem *problem, double *duals, bool *feasible);

/* D at the duals, after moving them just enough to meet a free intercept's condition. Takes one
 * pass. */
steadfit_status sf_dual_bound(const sf_problem *problem, sf_passes *passes, const double *duals,
                              double *bound);

/* The same, for the duals that these scores ask for. */
steadfit_status sf_dual_bound_at_scores(const sf_problem *problem, sf_passes *passes,
                                        const double *scores, double *bound);

#endif
