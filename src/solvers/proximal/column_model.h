/* The Newton model on a working set, with the Hessian held as copies of its columns. */
#ifndef SF_SOLVERS_PROXIMAL_COLUMN_MODEL_H
#define SF_SOLVERS_PROXIMAL_COLUMN_MODEL_H

#include "linalg/column_store.h"
#include "solvers/proximal/proximal_newton.h"
#include "solvers/proximal/subproblem.h"

/* One coefficient of the working set. */
typedef struct sf_member {
    int64_t coefficient;
    int32_t output;
    sf_column_copy column;
    double mean; /* of the column, weighted by curvature, where the intercept follows each move */
} sf_member;

/* With one output and a free intercept, the intercept is no member: it follows each move to its
 * own minimum, which is what centring the columns would achieve. */
typedef struct sf_column_model {
    sf_lasso *lasso;
    const sf_column_store *store;
    sf_subproblem quadratic;
    const sf_matrix *x;
    bool intercept_follows;
    bool uniform; /* all rows have the same weighted curvature */
    int64_t rows;
    double *slopes;     /* weighted, outputs x rows */
    double *curvatures; /* the same; for softmax, the weighted probabilities */
    double *probabilities;
    double slope_sum;
    double curvature_sum;

    sf_arena set_memory;
    sf_member *members;
    double *start;
    double *gradient;
    double *diagonal;
    double entries;
} sf_column_model;

/* A column's weighted squares about its mean. A spread below this share is lost in rounding. */
static inline double sf_centred_squares(double squares, double mean, double sum) {
    return sf_max(squares - mean * sum, 1e-13 * squares);
}

/* Its arrays working in the solver's memory, which the caller checks, but for `set_memory`. */
void sf_column_model_start(sf_column_model *model, sf_lasso *lasso, const sf_column_store *store);

/* Makes these coefficients the working set. The store must hold their columns. */
steadfit_status sf_column_model_select(sf_column_model *model, int64_t count,
                                       const int64_t *coefficients);

/* Estimated processor cycles of a step, but for minimising the model. */
double sf_column_model_step_cost(const sf_column_model *model);

/* Takes the rows' slopes and curvatures from the solver's point. One of the next three follows;
 * each returns the working set's KKT residual there. */
void sf_column_model_weigh(sf_column_model *model);

/* Poses the whole model. */
double sf_column_model_pose(sf_column_model *model);

/* For one output, with the Hessian held elsewhere: sets only the start and the gradient, which is
 * the solver's own. */
double sf_column_model_borrow_gradient(sf_column_model *model);

/* The same from the columns, given that Hessian's diagonal. A member at 0 keeps a gradient that is
 * below `level`. */
double sf_column_model_measure(sf_column_model *model, const double *diagonal, double level);

/* Sets the state from values that were found with such a Hessian. */
void sf_column_model_follow(sf_column_model *model);

/* Sets the model's values to a guess at all the coefficients, without posing it. */
void sf_column_model_guess(sf_column_model *model, const double *guess);

/* Moves the solver's coefficients and scores to the model's values. */
void sf_column_model_apply(const sf_column_model *model);

#endif
