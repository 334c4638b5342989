/* The one way to fit again: the same rows in the same view, with other weights. Leave-one-out,
 * folds and paired runs all come here. */
#ifndef SF_RESAMPLE_REFIT_H
#define SF_RESAMPLE_REFIT_H

#include "resample/units.h"
#include "solvers/solver.h"

/* Fits a problem by some method other than the exact solver. */
typedef steadfit_status sf_learner(const void *context, const sf_problem *problem,
                                   sf_solution *solution);

typedef struct sf_refit {
    const sf_run *run;         /* the job's */
    const sf_problem *problem; /* with the weights of the original fit */
    const double *weights;
    /* The mean is over the new weights, so lambda stays fixed. Otherwise n lambda does. */
    bool renormalises;
    /* Levels that the weights leave too few rows are dropped, as a fit without those rows would
     * lack them. NULL keeps every column. */
    const sf_level_rule *levels;
    sf_learner *learner; /* NULL for the exact solver, */
    const void *learner_context;
    const char *method; /* whose method this may force */
} sf_refit;

/* Starts from the solution's coefficients. A learner has a stopping rule of its own. */
steadfit_status sf_refit_solve(const sf_refit *refit, const sf_stopping *stopping,
                               sf_solution *solution);

/* The problem that is solved there, for a caller that traces a path on it or watches its epochs.
 * Dropped levels are cleared in `start`, which may be NULL. */
steadfit_status sf_refit_pose(const sf_refit *refit, double *start, sf_arena *memory,
                              sf_problem *posed);

/* A level of a free category that has too few rows gets no weight, and so its rows must go: pooled,
 * they would move the other coefficients. That may leave another level too few. This clears such
 * rows in `staying`, the share of each that counts, and counts each level's rows in the end. */
steadfit_status sf_absorb_rare_levels(const sf_problem *problem, const sf_level_rule *rule,
                                      double *staying, double *level_rows);

#endif
