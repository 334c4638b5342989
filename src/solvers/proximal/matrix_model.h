/* A Newton model whose Hessian is held as a whole symmetric matrix. The matrix may stem from an
 * earlier point; BFGS updates correct it along the steps. */
#ifndef SF_SOLVERS_PROXIMAL_MATRIX_MODEL_H
#define SF_SOLVERS_PROXIMAL_MATRIX_MODEL_H

#include "solvers/proximal/subproblem.h"

/* Each array has a number for each of the model's values. */
typedef struct sf_matrix_model {
    int64_t size;
    double *matrix; /* the owner's */
    double *diagonal;
    double *hessian_step; /* the matrix times the last step */
    double *step;
    double *old_gradient; /* before it */
} sf_matrix_model;

/* Without its matrix. Check `memory`. */
sf_matrix_model sf_matrix_model_create(int64_t size, sf_arena *memory);

/* Completes a quadratic that has its run, penalty, start, gradient and values, and minimises it. */
steadfit_status sf_matrix_model_step(const sf_matrix_model *model, sf_subproblem *quadratic,
                                     double accuracy);

/* Makes the matrix agree with the gradient that was found after `share` of the last step. */
void sf_matrix_model_learn(const sf_matrix_model *model, const sf_run *run, const double *gradient,
                           double share);

/* Estimated processor cycles of visiting and moving one value. */
double sf_matrix_model_visit_cost(int64_t size);

/* A step is slow if it leaves this share of the KKT residual. */
#define SF_SLOW_STEP 0.4

#endif
