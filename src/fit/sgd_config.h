/* From a specification to the configuration of a gradient method, and the record of its run. */
#ifndef SF_FIT_SGD_CONFIG_H
#define SF_FIT_SGD_CONFIG_H

#include "bounds/guarantee.h"
#include "fit/spec.h"
#include "solvers/stochastic/linear.h"
#include "solvers/stochastic/loop.h"

/* The epochs that come nearest to this many steps, within limits. */
int64_t sf_epochs_for_steps(const sf_spec *spec, int64_t rows, double steps);

/* All but the schedule and the step. With 0 `epochs` they go by the number of rows. */
sf_sgd_config sf_sgd_config_of(const sf_spec *spec, uint64_t seed, int64_t rows, int64_t epochs,
                               double lambda, double l1);

/* Whether the step has to come from the loss's constants. */
bool sf_step_needs_sizes(const sf_spec *spec);

/* Completes the configuration. Unless the step needs the sizes, only their `kinked` is read. */
steadfit_status sf_choose_steps(const sf_spec *spec, const sf_sizes *sizes, sf_sgd_config *config,
                                steadfit_error *error);

/* NaN stands for what was not measured. */
typedef struct sf_trace_line {
    double step;
    double objective;
    double gap; /* relative */
    double validation_loss;
} sf_trace_line;

typedef struct sf_history {
    sf_trace_line *lines; /* NULL without a trace */
    int64_t capacity;
    int64_t epochs; /* that ran, which early stopping makes more than the config's */
    double start_objective;
    double validation_loss; /* of the output */
} sf_history;

typedef struct sf_gradient_run {
    sf_sgd_config config; /* what ran */
    sf_history history;
    bool has_stability; /* it was found while the steps were taken */
    sf_stability stability;
} sf_gradient_run;

/* Makes room for a trace, if one is `wanted`. */
sf_history sf_history_create(bool wanted, int64_t epochs, sf_arena *memory);

void sf_history_note(sf_history *history, int64_t epoch, sf_trace_line line);

#endif
