/* On very tall data, the minimiser for a sample of the rows is a start that saves most passes. */
#ifndef SF_SOLVE_HEAD_START_H
#define SF_SOLVE_HEAD_START_H

#include "solve/method.h"

/* Moves coefficients that are all 0 to such a start, if the problem repays it. */
steadfit_status sf_take_head_start(const sf_problem *problem, sf_solution *solution);

#endif
