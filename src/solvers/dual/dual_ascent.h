/* What dual ascent on one output shares with that on softmax's classes. */
#ifndef SF_SOLVERS_DUAL_DUAL_ASCENT_H
#define SF_SOLVERS_DUAL_DUAL_ASCENT_H

#include "solvers/solver.h"

/* The intercept is the anchor plus the duals' pull, which moving the anchor leaves as it is. */
static inline void sf_move_anchor(double *intercept, double *anchor) {
    const double pull = *intercept - *anchor;
    *anchor = *intercept;
    *intercept += pull;
}

/* The rows' mean square, or under a strong penalty the square that would add as much curvature to
 * the heaviest row's step as the loss does. */
double sf_typical_square(const sf_problem *problem, double mean_square);

/* ---- class_ascent.c ---- */

sf_solve_function sf_class_ascent_solve;
double sf_class_ascent_cost(const sf_problem *problem);
bool sf_class_ascent_suits(const sf_problem *problem);

#endif
