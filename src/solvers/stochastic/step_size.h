/* The constants that step sizes come from, and the step that needs no tuning. */
#ifndef SF_SOLVERS_STOCHASTIC_STEP_SIZE_H
#define SF_SOLVERS_STOCHASTIC_STEP_SIZE_H

#include "solvers/stochastic/view.h"

/* Of the rows' losses as functions of the parameters, without the penalty. */
typedef struct sf_sizes {
    double lipschitz;    /* on the config's ball; infinite or NaN if there is no bound */
    bool bounded;        /* the gradients are, even without a ball */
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

#endif
