/* What the validator reads from its factored Hessian, which is a triangle or an arrow. */
#ifndef SF_HELD_OUT_FACTOR_H
#define SF_HELD_OUT_FACTOR_H

#include "solve/hessian.h"

/* Multiplies the columns, size x count, by H^-1. One reading of the factor serves many. */
void sf_factor_solve(const sf_hessian *hessian, int count, double *columns);

/* The next four are as in data/forms.h. */
steadfit_status sf_factor_forms(const sf_hessian *hessian, const double *wanted, bool rough,
                                double *forms);
double sf_factor_form_cost(const sf_problem *problem, bool rough);
void sf_factor_invert(const sf_hessian *hessian, double *inverse);
double sf_factor_condition_of(const sf_hessian *hessian);

#endif
