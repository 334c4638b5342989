/* The n x n form, for more columns than rows. The optimum lies in the span of the rows, so with
 * Z Z' = L L' the rows of L pose the same problem in at most n columns, for every loss. The penalty
 * must be ridge. */
#ifndef SF_SOLVERS_SMOOTH_KERNEL_FORM_H
#define SF_SOLVERS_SMOOTH_KERNEL_FORM_H

#include "objective/problem.h"

/* It points into itself, so it stays where it was found. */
typedef struct sf_kernel_form {
    const sf_design *whole;
    double *factor; /* n x n: L, with its rows in pivot order */
    int *pivots;    /* from 1 */
    sf_matrix x;    /* L, with its rows in the data's order */
    sf_design design;
    sf_problem problem;
} sf_kernel_form;

/* Why the form does not suit the design, or NULL. */
const char *sf_kernel_form_refusal(const sf_design *design);

steadfit_status sf_kernel_form_find(const sf_problem *problem, sf_arena *memory,
                                    sf_kernel_form *reduced);

/* The whole design's coefficients that give the same scores as these, which it spoils. */
steadfit_status sf_kernel_form_expand(const sf_kernel_form *reduced, double *short_coefficients,
                                      double *coefficients);

#endif
