/* Solutions for a falling sequence of l1, each started from those before it. */
#ifndef SF_SOLVERS_PROXIMAL_PATH_H
#define SF_SOLVERS_PROXIMAL_PATH_H

#include "solvers/proximal/proximal_newton.h"

/* It points into itself, so it stays where it was started. */
typedef struct sf_path {
    sf_lasso lasso;
    sf_solution solution; /* the last point's; its scores wait for sf_lasso_catch_up */
    double
        top; /* the smallest l1 that leaves every penalised weight at 0, or as near as it may be */
    double *earlier; /* the coefficients one point before */
    double *guess;
    double earlier_l1; /* 0 until there are two points */
    sf_arena memory;
} sf_path;

/* Fits the free coefficients alone, which gives `top`. The problem's own l1 plays no part.
 * Release the path even after a failure. */
steadfit_status sf_path_start(sf_path *path, const sf_problem *problem, const sf_stopping *stopping,
                              const char *method, int64_t points);

steadfit_status sf_path_solve(sf_path *path, double l1);

/* Between points, of a path that was started. */
void sf_path_serialise(sf_state *state, sf_path *path);

void sf_path_release(sf_path *path);

#define SF_SCOPED_PATH(name) sf_path name __attribute__((cleanup(sf_path_release))) = {0}

#endif
