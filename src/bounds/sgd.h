/* The guarantees of SGD and gradient descent. */
#ifndef SF_BOUNDS_SGD_H
#define SF_BOUNDS_SGD_H

#include "base/run.h"
#include "bounds/guarantee.h"
#include "solvers/stochastic/config.h"

/* Runs the recurrence over all of the run's epochs. */
steadfit_status sf_sgd_stability(const sf_hypotheses *hypotheses, const sf_sgd_config *config,
                                 const sf_run *run, sf_stability *stability);

/* Adds the `sgd-` guarantees, once `all` has its stability. */
void sf_add_sgd_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses,
                           const sf_sgd_config *config);

/* One pass within a ball: what turns the expected excess risk D rho / sqrt(n) into a bound that
 * holds with probability 1 - delta, as a multiple of it. */
double sf_one_pass_deviation(double delta);

#endif
