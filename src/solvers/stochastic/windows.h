/* Keeping resident only the rows that a run is about to visit, where they do not all fit. */
#ifndef SF_SOLVERS_STOCHASTIC_WINDOWS_H
#define SF_SOLVERS_STOCHASTIC_WINDOWS_H

#include "kernels/kernels.h"
#include "solvers/stochastic/recipe.h"

/* The run comes to these places in the epoch's `rows`. It changes no result. */
void sf_turn_windows(const sf_matrix *x, const sf_recipe *recipe, int64_t epoch,
                     const int64_t *rows, sf_range places);

#endif
