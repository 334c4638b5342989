/* Newton steps on a working set. */
#ifndef SF_SOLVERS_PROXIMAL_WORKING_SET_H
#define SF_SOLVERS_PROXIMAL_WORKING_SET_H

#include "solvers/proximal/working_set_gram.h"

/* While a matrix is in use, only a gradient above this share of l1 needs attention. */
#define SF_URGENT 0.97

/* It points into itself, so it stays where it was started. */
typedef struct sf_working_set {
    sf_column_store store;
    sf_column_model model;
    sf_set_gram hessian;
    double swept; /* cycles of sweeps over the columns, which a matrix would have saved */
} sf_working_set;

/* Brings the members' KKT residual down to `accuracy`, on the way to `target`, and leaves the
 * solver's gradient stale.
 * `new_l1` says that this is the first attempt at the present l1. */
steadfit_status sf_working_set_solve(sf_working_set *set, double kkt_residual, double accuracy,
                                     double target, bool new_l1);

#endif
