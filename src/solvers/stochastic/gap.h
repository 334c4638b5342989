/* How good a gradient method's coefficients are: the objective, and a bound on F - F*. */
#ifndef SF_SOLVERS_STOCHASTIC_GAP_H
#define SF_SOLVERS_STOCHASTIC_GAP_H

#include "solvers/solver.h"

/* Both penalties, on `count` parameters. */
double sf_penalties(const sf_kernels *kernels, double lambda, double l1, int64_t count,
                    const double *parameters);

/* F at the coefficients. It writes the scores, and reads no rows if every coefficient is 0. */
steadfit_status sf_objective_at(const sf_problem *problem, sf_solution *solution);

/* The same, with a duality gap. Without a penalty the only bound is F* >= 0. */
steadfit_status sf_measure_gap(const sf_problem *problem, sf_solution *solution);

/* The gap at a noisy point's own duals overstates the truth, on unscaled data by many digits.
 * This seeks a better bound on F* with the exact solver, within the stopping rule's passes. */
steadfit_status sf_tighten_gap(const sf_problem *problem, const sf_stopping *stopping,
                               sf_solution *solution);

#endif
