/* The line search of all descent methods, smooth and proximal. They try a whole step, and if that
 * fails the Armijo test, minimise F along it. Scores are linear in the step, so that reads no rows.
 */
#ifndef SF_SOLVERS_LINE_SEARCH_H
#define SF_SOLVERS_LINE_SEARCH_H

#include "objective/problem.h"

/* Whether F changed by enough of the fall that was foreseen. */
static inline bool sf_meets_armijo(double change, double foreseen) {
    return change <= 0.01 * foreseen;
}

typedef struct sf_line_derivatives {
    double slope;
    double curvature;
} sf_line_derivatives;

typedef struct sf_line {
    const double *scores;          /* at the start */
    const double *score_direction; /* Z direction */
    double slope;                  /* of F at the start, or a bound on it from above */
    double longest;                /* step; at least 1 */
    /* Where the slope jumps it may never vanish. A bracket of this relative width then does. */
    double resolution;
    sf_line_derivatives (*penalty)(const void *context, double step);
    const void *context;
} sf_line;

/* A step at which the slope has all but vanished; 0 if F does not fall along the line. */
double sf_line_minimum(const sf_problem *problem, sf_passes *passes, const sf_line *line);

#endif
