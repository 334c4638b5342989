/* Minimising a proximal Newton model, one value at a time. */
#ifndef SF_SOLVERS_PROXIMAL_COORDINATES_H
#define SF_SOLVERS_PROXIMAL_COORDINATES_H

#include "solvers/proximal/quadratic.h"

/* Starts at d = 0, and stops when a sweep finds no violation above `accuracy`, or is cut short when
 * the model's `spent` would pass `limit`. */
steadfit_status sf_quadratic_minimise(sf_quadratic *model, double accuracy, double limit);

#endif
