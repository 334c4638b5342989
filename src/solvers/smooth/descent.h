/* What every descent method does besides choosing directions: steps, and stopping. */
#ifndef SF_SOLVERS_SMOOTH_DESCENT_H
#define SF_SOLVERS_SMOOTH_DESCENT_H

#include "solvers/unpenalised.h"

typedef struct sf_descent {
    const sf_problem *problem;
    const sf_stopping *stopping;
    sf_solution *solution;
    sf_passes passes;
    bool has_gap; /* a duality gap: lambda > 0, and only whole columns are unpenalised */
    sf_unpenalised unpenalised; /* those columns */
    sf_point now;
    sf_point before; /* after a step; its curvatures are those of `now` */
    double *direction;
    double step;          /* the last one's length, in directions */
    double decrement;     /* the method's estimate of F - F*; infinite without one */
    double next_proof;    /* the estimate at which a proof is worth another pass */
    double least_squares; /* of the gradient, since the objective last fell */
    double least_objective;
    int idle_steps;
} sf_descent;

/* Evaluates the solution's coefficients as the start. */
steadfit_status sf_descent_start(sf_descent *descent, const sf_problem *problem,
                                 const sf_stopping *stopping, sf_solution *solution,
                                 sf_arena *memory);

/* The duality gap that such a gradient would leave; an estimate if a coefficient has no penalty. */
double sf_descent_gap_at(const sf_descent *descent, const double *gradient);

/* Sets `over` if the duality gap meets the stopping rule, or the passes are spent. */
steadfit_status sf_descent_check(sf_descent *descent, bool *over);

/* Sets the decrement from a direction that solves the Newton system. Returns true, and marks the
 * solution converged, if that meets the stopping rule and no duality gap is to be had. */
bool sf_descent_meets_decrement(sf_descent *descent);

/* Moves along the direction: by a whole step if that is good, or to the line's minimum. */
void sf_descent_step(sf_descent *descent);

/* Whether several steps have gained nothing beyond rounding. */
bool sf_descent_is_stuck(const sf_descent *descent);

/* Hands the point and its gap to the solution. */
steadfit_status sf_descent_finish(sf_descent *descent);

#endif
