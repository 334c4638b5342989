/* Gradient methods on a linear model: its gradients, its step sizes, and how good the result is. */
#ifndef SF_SOLVERS_STOCHASTIC_LINEAR_H
#define SF_SOLVERS_STOCHASTIC_LINEAR_H

#include "solvers/solver.h"
#include "solvers/stochastic/loop.h"
#include "solvers/stochastic/view.h"

/* Follows the config from `coefficients`, which receive the output. They, and what the observer
 * sees, are the problem's own. A row's weight, over the mean weight, multiplies its gradient. */
steadfit_status sf_descend(const sf_step_view *view, sf_sgd_config *config, sf_observer observer,
                           double *coefficients);

/* ---- step_size.c: the constants that step sizes come from, and a step that needs no tuning ----
 */

/* Of the rows' losses as functions of the parameters, without the penalty. */
typedef struct sf_sizes {
    double lipschitz;    /* on the config's ball; infinite or NaN if there is no bound */
    bool bounded;        /* the gradients are, even without a ball */
    bool exponential;    /* the curvatures have no bound, and those below are typical ones */
    bool kinked;         /* there is no curvature, and the next three give the gradients' squares */
    double largest;      /* curvature of any row */
    double mean;         /* the rows' mean of it */
    double whole;        /* curvature of the mean loss; only batches need it */
    bool free_intercept; /* some parameter has no penalty to pull it into place */
} sf_sizes;

/* For rows whose norm is at most `norm`. */
sf_sizes sf_sizes_of_bound(const sf_loss *loss, const sf_sgd_config *config, double norm,
                           double target_bound);

steadfit_status sf_sizes_of_rows(const sf_step_view *view, const sf_sgd_config *config,
                                 sf_sizes *sizes);

/* The config's `step`, given all the rest of it. */
double sf_default_step(const sf_sgd_config *config, const sf_sizes *sizes);

/* ---- gap.c: the objective, and a bound on F - F* ---- */

/* Both penalties, on `count` parameters. */
double sf_penalties(const sf_kernels *kernels, double lambda, double l1, int64_t count,
                    const double *parameters);

/* F at the coefficients. It writes the scores, and reads no rows if every coefficient is 0. */
steadfit_status sf_objective_at(const sf_problem *problem, sf_solution *solution);

/* The same, with a duality gap. Without a penalty the only bound is F* >= 0. */
steadfit_status sf_measure_gap(const sf_problem *problem, sf_solution *solution);

/* The gap at a noisy point's own duals overstates the truth, on unscaled data by many digits.
 * This seeks a better bound on F* with the exact solver, within the stopping rule's passes. */
steadfit_status sf_tighten_gap(const sf_problem *problem, const sf_stopping *stopping,
                               sf_solution *solution);

#endif
