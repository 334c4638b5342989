/* The exact solver: chooses a method from the data's shape, and falls back on another if that
 * one overruns its estimate. */
#ifndef SF_SOLVERS_EXACT_EXACT_H
#define SF_SOLVERS_EXACT_EXACT_H

#include "solvers/exact/method.h"

/* The goal for a tolerance (NaN for the loss's default), with its floor for rounding. */
sf_goal sf_exact_goal(const sf_problem *problem, double tolerance);

/* Estimated processor cycles of a solve from scratch. */
double sf_exact_cost(const sf_problem *problem);

/* `method` forces one by name, and is usually NULL. */
steadfit_status sf_solve_exactly(const sf_problem *problem, const sf_goal *goal, const char *method,
                                 sf_solution *solution);

/* The goal's floor for rounding, as a share of the loss of a constant score. */
double sf_exact_floor_share(const sf_loss *loss);

#endif
