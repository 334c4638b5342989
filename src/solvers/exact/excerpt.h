/* A problem on a copy of some of its rows. */
#ifndef SF_SOLVERS_EXACT_EXCERPT_H
#define SF_SOLVERS_EXACT_EXCERPT_H

#include "objective/problem.h"

/* It points into itself. */
typedef struct sf_excerpt {
    sf_matrix x;
    sf_design design;
    sf_problem problem; /* with the total weight of the whole */
} sf_excerpt;

/* For a problem without offsets. Each process lists its own rows. Check `memory` afterwards. */
void sf_excerpt_rows(const sf_problem *problem, int64_t count, const int64_t *rows,
                     sf_arena *memory, sf_excerpt *excerpt);

#endif
