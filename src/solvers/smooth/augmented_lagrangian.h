/* A loss with a kink, by way of methods that need smoothness. */
#ifndef SF_SOLVERS_SMOOTH_AUGMENTED_LAGRANGIAN_H
#define SF_SOLVERS_SMOOTH_AUGMENTED_LAGRANGIAN_H

#include "solvers/solver.h"

/* About how many smooth solves' worth of work it takes. */
enum { SF_ENVELOPE_COST = 6 };

steadfit_status sf_augmented_lagrangian(sf_solve_function *solve_smooth, const sf_problem *problem,
                                        const sf_stopping *stopping, sf_solution *solution);

#endif
