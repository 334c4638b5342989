/* The model that a proximal Newton step minimises. With d = values - start:
 *
 *   gradient . d + d' H d / 2 + penalty(values)
 *
 * H is known only through a state that is linear in d, such as H d or the change of the scores. */
#ifndef SF_SOLVERS_PROXIMAL_SUBPROBLEM_H
#define SF_SOLVERS_PROXIMAL_SUBPROBLEM_H

#include "objective/penalties/elastic_net.h"

typedef struct sf_subproblem sf_subproblem;

struct sf_subproblem {
    const sf_run *run;
    sf_elastic_net penalty; /* its count is that of the arrays */
    const double *start;
    const double *gradient;
    const double *diagonal;
    double *values;

    double *state;
    int64_t state_size;
    int64_t whole_state_size; /* for costs: over all processes, where each has a part */
    const void *source;
    double (*product_entry)(const sf_subproblem *model, int64_t j);     /* (H d)_j */
    void (*move)(const sf_subproblem *model, int64_t j, double change); /* updates the state */
    double (*energy)(const sf_subproblem *model);                       /* d' H d */

    double visit_cost; /* estimated processor cycles of one call */
    double move_cost;
    double spent;   /* the cycles so far */
    bool cut_short; /* the last minimising was, by a limit on those */
};

/* The model's value now, less its value at d = 0. */
double sf_subproblem_change(const sf_subproblem *model);

/* ---- Coordinate descent ---- */

/* Starts at d = 0, and stops when a sweep finds no KKT residual above `accuracy`, or is cut short
 * when the model's `spent` would pass `limit`. */
steadfit_status sf_subproblem_minimise(sf_subproblem *model, double accuracy, double limit);

/* ---- active_set.c: on the support, by a factor ---- */

/* Moves to the minimum over the values that are not at rest, dropping each that reaches 0 or a
 * bound on the way. */
steadfit_status sf_active_set_step(sf_subproblem *model);

/* Estimated processor cycles of that, for so many values; infinite if they are too many. */
double sf_active_set_cost(const sf_subproblem *model, int64_t count);

/* ---- matrix_model.c: H as a whole symmetric matrix ---- */

/* The matrix may stem from an earlier point; BFGS updates correct it along the steps. Each array
 * has a number for each of the model's values. */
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
