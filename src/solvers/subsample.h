/* A problem on a copy of some of its rows, and the warm start that gives. */
#ifndef SF_SOLVERS_SUBSAMPLE_H
#define SF_SOLVERS_SUBSAMPLE_H

#include "objective/problem.h"
#include "solvers/solver.h"

/* It points into itself. */
typedef struct sf_row_subset {
    sf_matrix x;
    sf_design design;
    sf_problem problem; /* with the total weight of the whole */
} sf_row_subset;

/*  Each process lists its own rows. Check `memory` afterwards. */
void sf_row_subset_copy(const sf_problem *problem, int64_t count, const int64_t *rows,
                        sf_arena *memory, sf_row_subset *subset);

/* On very tall data, the minimiser for a sample of the rows is a start that saves most passes. */

/* The share of F that such a start is likely to leave as its gap. */
double sf_subsample_gap(const sf_problem *problem);

bool sf_has_subsample_start(const sf_problem *problem);

/* Whether there is one, and a step or two will finish it. */
bool sf_subsample_start_is_close(const sf_problem *problem);

/* Moves coefficients that are all 0 to that start, if the problem has one and `solve` finds it. */
steadfit_status sf_start_from_subsample(sf_solve_function *solve, const sf_problem *problem,
                                        sf_solution *solution);

#endif
