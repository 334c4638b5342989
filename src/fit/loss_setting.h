/* A loss's setting from the data: a multiple of the median size of the fit's own residuals. */
#ifndef SF_FIT_LOSS_SETTING_H
#define SF_FIT_LOSS_SETTING_H

#include "solvers/solver.h"

/* Sets the loss's parameter, and leaves a good start in the solution. */
steadfit_status sf_learn_setting(sf_problem *problem, sf_solution *solution);

#endif
