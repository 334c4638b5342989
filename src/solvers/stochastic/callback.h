/* A caller's own objective, for the loop. */
#ifndef SF_SOLVERS_STOCHASTIC_CALLBACK_H
#define SF_SOLVERS_STOCHASTIC_CALLBACK_H

#include "solvers/stochastic/loop.h"

/* Follows the config from `parameters`, which receive the output. */
steadfit_status sf_descend_objective(const sf_run *run, const steadfit_objective *objective,
                                     sf_sgd_config *config, sf_observer observer,
                                     double *parameters);

/* The mean loss, without penalties. */
double sf_objective_loss(const steadfit_objective *objective, const double *parameters);

#endif
