/* One sweep of dual coordinate ascent, which keeps w = mean a_i x_i / lambda. */
#ifndef SF_SOLVERS_DUAL_SWEEP_H
#define SF_SOLVERS_DUAL_SWEEP_H

#include "objective/problem.h"

enum { SF_IDLE_VISITS_TO_SHRINK = 2 };

typedef struct sf_dual_sweeper {
    const sf_problem *problem; /* its design neither centres nor scales */
    double *w;
    double *duals;
    uint8_t *idle_visits; /* running, that left the dual alone; a few set a row aside */
    int64_t active_count;
    double intercept_square; /* of the constant feature that carries the intercept */
    double near;             /* a row whose score is this near a kink is not set aside */
    int parts;
    struct sf_sweep_part *shares;
    double least_progress; /* of a sweep, and the sweeps since it last fell */
    int stalls;
} sf_dual_sweeper;

sf_dual_sweeper sf_dual_sweeper_create(const sf_problem *problem, double *w, sf_arena *memory);

/* Lists the rows that are not set aside, after a change to `idle_visits`. */
void sf_dual_sweeper_recall(sf_dual_sweeper *sweeper);

/* Visits each active row once, in the key's order. `progress` is about what the dual gained. */
steadfit_status sf_dual_sweep(sf_dual_sweeper *sweeper, uint64_t key, double *progress);

/* Estimated processor cycles of a sweep over all rows, as if all threads were busy with it. */
double sf_dual_sweep_cost(const sf_problem *problem);

#endif
