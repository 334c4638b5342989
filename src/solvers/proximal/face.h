/* Minimising a proximal Newton model on its support, by a factor. */
#ifndef SF_SOLVERS_PROXIMAL_FACE_H
#define SF_SOLVERS_PROXIMAL_FACE_H

#include "solvers/proximal/quadratic.h"

/* Moves to the minimum over the values that are not 0, dropping each that reaches 0 on the way. */
steadfit_status sf_quadratic_solve_face(sf_quadratic *model);

/* Estimated processor cycles of that, for so many values; infinite if they are too many. */
double sf_quadratic_face_cost(const sf_quadratic *model, int64_t count);

#endif
