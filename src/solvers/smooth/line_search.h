/* Minimises F along a line. Scores are linear in the step, so it reads no rows. */
#ifndef SF_SOLVERS_SMOOTH_LINE_SEARCH_H
#define SF_SOLVERS_SMOOTH_LINE_SEARCH_H

#include "objective/problem.h"

typedef struct sf_line {
    const sf_point *start;
    const double *direction;
    const double *score_direction; /* Z direction */
    double slope;                  /* of F at the start */
} sf_line;

/* A step at which the slope has all but vanished; 0 if F does not fall along the line. */
double sf_line_minimum(const sf_problem *problem, sf_passes *passes, const sf_line *line);

#endif
