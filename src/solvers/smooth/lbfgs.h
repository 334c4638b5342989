/* The last few steps and changes of gradient, as a correction to a preconditioner. */
#ifndef SF_SOLVERS_SMOOTH_LBFGS_H
#define SF_SOLVERS_SMOOTH_LBFGS_H

#include "objective/problem.h"

enum { SF_LBFGS_PAIRS = 16 };

typedef struct sf_lbfgs {
    const sf_kernels *kernels;
    int64_t size;
    int count;
    int newest;
    double *steps;   /* SF_LBFGS_PAIRS x size */
    double *changes; /* the same */
    double *scratch;
    double products[SF_LBFGS_PAIRS]; /* step . change */
} sf_lbfgs;

/* vector = (an approximation of the Hessian)^-1 vector */
typedef void sf_preconditioner(const void *context, double *vector);

sf_lbfgs sf_lbfgs_create(const sf_kernels *kernels, int64_t size, sf_arena *memory);

void sf_lbfgs_remember(sf_lbfgs *history, const sf_point *before, const sf_point *after);
void sf_lbfgs_forget(sf_lbfgs *history);

void sf_lbfgs_direction(const sf_lbfgs *history, sf_preconditioner *precondition,
                        const void *context, const double *gradient, double *direction);

#endif
