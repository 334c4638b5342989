/* On very tall data, the minimiser for a sample of the rows is a start that saves most passes. */
#ifndef SF_SOLVERS_EXACT_HEAD_START_H
#define SF_SOLVERS_EXACT_HEAD_START_H

#include "solvers/exact/method.h"

/* The share of F that such a start is likely to leave as its gap. */
double sf_head_start_gap(const sf_problem *problem);

bool sf_has_head_start(const sf_problem *problem);

/* Whether there is one, and a step or two will finish it. */
bool sf_head_start_is_close(const sf_problem *problem);

/* Moves coefficients that are all 0 to that start, if the problem has one and `solve` finds it. */
steadfit_status sf_take_head_start(sf_solve *solve, const sf_problem *problem,
                                   sf_solution *solution);

#endif
