/* The exact solver for problems with an L1 penalty or penalty factors, and a smooth loss. */
#ifndef SF_SOLVERS_PROXIMAL_LASSO_H
#define SF_SOLVERS_PROXIMAL_LASSO_H

#include "solvers/solver.h"

/* Whether the problem needs this solver rather than that of solvers/solver.h. */
static inline bool sf_needs_lasso(const sf_problem *problem) {
    return problem->l1 > 0 || (problem->factors != NULL && problem->lambda > 0);
}

/* Solves any problem, with whichever of the two it needs. `method` forces one by name, and is
 * usually NULL. A problem that needs this solver must have no offsets. */
steadfit_status sf_solve_penalised(const sf_problem *problem, const sf_stopping *stopping,
                                   const char *method, sf_solution *solution);

#endif
