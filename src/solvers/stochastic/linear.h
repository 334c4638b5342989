/* A linear model's gradients, for the loop. */
#ifndef SF_SOLVERS_STOCHASTIC_LINEAR_H
#define SF_SOLVERS_STOCHASTIC_LINEAR_H

#include "solvers/stochastic/loop.h"
#include "solvers/stochastic/view.h"

/* Follows the config from `coefficients`, which receive the output. They, and what the observer
 * sees, are the problem's own. A row's weight, over the mean weight, multiplies its gradient. */
steadfit_status sf_descend(const sf_step_view *view, sf_sgd_config *config, sf_observer observer,
                           double *coefficients);

#endif
