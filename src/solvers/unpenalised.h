/* The coefficients that no penalty covers, as a problem of their own: a free intercept, and the
 * columns whose factor is 0, unless they have a bound. */
#ifndef SF_SOLVERS_UNPENALISED_H
#define SF_SOLVERS_UNPENALISED_H

#include "solvers/solver.h"

/* It points into itself, so it stays where it was found. */
typedef struct sf_unpenalised {
    int64_t count; /* of columns */
    int64_t *columns;
    sf_design design;
    sf_problem problem;
} sf_unpenalised;

steadfit_status sf_unpenalised_find(sf_unpenalised *part, const sf_problem *whole,
                                    sf_arena *memory);

/* Writes its minimiser into the whole problem's coefficients, which must be 0, and sets the
 * scores. Fails if it separates the classes, since then no penalty gives a minimum. */
steadfit_status sf_unpenalised_fit(const sf_unpenalised *part, const sf_problem *whole,
                                   sf_solution *solution);

/* Moves the duals a little, so that mean a_i z_i is 0 at these coefficients, as a duality gap
 * needs. The curvatures are the loss's own at the point that the duals come from. */
steadfit_status sf_unpenalised_balance(const sf_unpenalised *part, const double *curvatures,
                                       double *duals, bool *feasible);

#endif
