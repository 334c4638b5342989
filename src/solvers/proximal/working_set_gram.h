/* The working set's Hessian as a matrix, for one output. A sweep over it costs the square of the
 * set's size, whatever the number of rows, and it serves many steps and points of a path. */
#ifndef SF_SOLVERS_PROXIMAL_WORKING_SET_GRAM_H
#define SF_SOLVERS_PROXIMAL_WORKING_SET_GRAM_H

#include "base/ranking.h"
#include "solvers/proximal/column_model.h"
#include "solvers/proximal/subproblem.h"

/* An array that is used again as the set grows, since fresh pages cost more than filling them. */
typedef struct sf_reserve {
    double *values;
    int64_t capacity;
    sf_arena memory;
} sf_reserve;

typedef struct sf_set_gram {
    sf_column_model *model;

    /* The Gram matrix of the columns that have been members since the curvatures were taken. */
    double *built_at; /* those curvatures */
    double *weights;  /* the same, weighted */
    double weight_sum;
    double damping;
    int64_t count;
    int64_t *columns;
    int32_t *slots; /* each column's place among them, from 1 */
    double *sums;   /* of the weighted columns */
    sf_reserve triangle;

    double wasted;     /* cycles of slow steps since the curvatures were taken */
    bool was_slow;     /* such steps were the reason for taking them */
    bool in_float;     /* some lines are in single precision */
    bool needs_digits; /* none may be from now on */

    sf_reserve square;
    sf_arena set_memory;
    sf_matrix_model held; /* the members' part of it; without a matrix, none is in use */
    sf_ranked *fullest;   /* the members, from the fullest column down */
    /* Estimated processor cycles of a new matrix. Infinite if it is too large, or if sweeps over
     * it would cost more than those over the columns. */
    double cost;
    double step_cost; /* those of the last step */
} sf_set_gram;

/* Its arrays working in the solver's memory, which the caller checks. */
void sf_set_gram_start(sf_set_gram *hessian, sf_column_model *model);

void sf_set_gram_release(sf_set_gram *hessian);

static inline bool sf_set_gram_in_use(const sf_set_gram *hessian) {
    return hessian->held.matrix != NULL;
}

/* Call it when the members have changed. It sets the matrix aside, and prices a new one. */
steadfit_status sf_set_gram_review(sf_set_gram *hessian);

/* Before a step: makes the members' matrix, or makes it anew if it is out of date or slow steps
 * have cost as much. The model must have weighed its rows. If single precision has failed, no
 * matrix is in use afterwards. */
steadfit_status sf_set_gram_prepare(sf_set_gram *hessian);

/* Restore the model first. */
void sf_set_gram_serialise(sf_state *state, sf_set_gram *hessian);

#endif
