/* The optimum that rows are held out around, and the Hessian there. */
#ifndef SF_VALIDATE_OPTIMUM_H
#define SF_VALIDATE_OPTIMUM_H

#include "validate/validator.h"

sf_hessian_plan sf_optimum_plan(const sf_problem *problem, bool survey);

/* Moves the validator's point to the optimum at this lambda, from where it is. If the validator
 * factors, the Hessian follows. A survey is less exact in both. */
steadfit_status sf_optimum_find(sf_validator *validator, double lambda, bool survey);

/* Whether the problem is so small that accuracy costs nothing worth saving. */
bool sf_optimum_is_cheap(const sf_validator *validator);

/* After finding it, takes the coefficients, and them alone, to the last digits. */
void sf_optimum_polish(sf_validator *validator);

/* Takes the point's scores as they are, and computes what follows from them. */
steadfit_status sf_optimum_accept(sf_validator *validator, bool survey);

#endif
