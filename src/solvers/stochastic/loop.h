/* The one loop that carries out a config, whatever supplies the gradients. */
#ifndef SF_SOLVERS_STOCHASTIC_LOOP_H
#define SF_SOLVERS_STOCHASTIC_LOOP_H

#include "kernels/kernels.h"
#include "platform/stages.h"
#include "solvers/stochastic/config.h"
#include "solvers/stochastic/iterate.h"

typedef struct sf_batch {
    const int64_t *rows; /* SF_LOOKAHEAD more can be read */
    int64_t count;
    int64_t position; /* of the first of them, in the epoch */
    uint64_t epoch_key;
} sf_batch;

/* Gradients are taken before the decay and applied after it, so a step has two halves. */
typedef struct sf_gradients {
    void *context;
    sf_shape shape;
    void (*take)(void *context, const sf_batch *batch, sf_iterate *iterate);
    /* iterate += factor * the sum of the batch's gradients */
    void (*apply)(void *context, const sf_batch *batch, double factor, sf_iterate *iterate);

    /* Optional, where decay is the only operation: a whole step on each of the rows. */
    void (*step_plainly)(void *context, const int64_t *rows, int64_t count, const double *steps,
                         sf_iterate *iterate);

    /* Optional: a last part of P, which changes the parameters in place. */
    void (*project)(void *context, double step, double *parameters);

    /* For a preconditioned config: the penalties are on each weight times its column's factor.
     * That has no lazy form, so they come as one proximal step for each `penalty_interval`. */
    const double *penalty_factors;
    int64_t penalty_interval;

    const sf_matrix *paged; /* the rows that `take` visits, if they are larger than memory */
} sf_gradients;

typedef struct sf_epoch {
    int64_t number; /* from 1 */
    double step;    /* its last */
    const double *iterate;
    const double *output; /* what the run would return if it stopped here */
} sf_epoch;

typedef struct sf_observer {
    steadfit_status (*see)(void *context, const sf_epoch *epoch, bool *stop); /* may be NULL */
    void *context;
    sf_serialiser *serialise; /* what it has noted, for a checkpoint; may be NULL */
} sf_observer;

/* `parameters` holds the start, and receives the output. If the observer stops the run, the
 * config's epochs become those that ran. Observing changes no bit of the result. */
steadfit_status sf_sgd_run(const sf_run *run, sf_sgd_config *config, const sf_gradients *gradients,
                           sf_observer observer, double *parameters);

/* Fails with a message that names the step size. */
steadfit_status sf_diverged(const sf_sgd_config *config, int64_t epoch, steadfit_error *error);

/* ---- callback.c: a caller's own objective ---- */

/* Follows the config from `parameters`, which receive the output. */
steadfit_status sf_descend_objective(const sf_run *run, const steadfit_objective *objective,
                                     sf_sgd_config *config, sf_observer observer,
                                     double *parameters);

/* The mean loss, without penalties. */
double sf_objective_loss(const steadfit_objective *objective, const double *parameters);

#endif
