/* Sweeps of dual ascent for softmax, which step on all classes of one row at a time. */
#ifndef SF_SOLVERS_DUAL_CLASS_SWEEP_H
#define SF_SOLVERS_DUAL_CLASS_SWEEP_H

#include "objective/problem.h"

typedef struct sf_class_sweeper {
    const sf_problem *problem;
    double *w;               /* mean (e_y - q) z / lambda, as the problem lays coefficients out */
    double *probabilities;   /* q, the duals: rows x classes */
    double intercept_square; /* of the constant feature */
    /* Of the last sweep. The last two are estimates, from the rows as they were visited. */
    int64_t visits;
    double loss;
    double gap;
    struct sf_class_work *work;
} sf_class_sweeper;

/* Whether rows are written out densely. If not, the problem's view must have no centers. */
bool sf_class_sweep_packs(const sf_matrix *x);

/* With `may_round`, w may follow the duals only to single precision. */
sf_class_sweeper sf_class_sweeper_create(const sf_problem *problem, double *w, bool may_round,
                                         sf_arena *memory);

steadfit_status sf_class_sweep(sf_class_sweeper *sweeper, uint64_t key);

/* Estimated processor cycles of one. */
double sf_class_sweep_cost(const sf_problem *problem);

#endif
