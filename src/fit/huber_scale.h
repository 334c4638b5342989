/* Huber's k from the data: 1.35 robust standard deviations of the fit's own residuals. */
#ifndef SF_FIT_HUBER_SCALE_H
#define SF_FIT_HUBER_SCALE_H

#include "solve/method.h"

/* Sets the loss's parameter, and leaves a good start in the solution. */
steadfit_status sf_learn_huber_k(sf_problem *problem, sf_solution *solution);

#endif
