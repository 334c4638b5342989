/* What a gradient method notes after each epoch: the trace, and the best validation loss. */
#ifndef SF_FIT_HISTORY_H
#define SF_FIT_HISTORY_H

#include <jansson.h>

#include "solvers/solver.h"
#include "solvers/stochastic/loop.h"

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
    int64_t epochs; /* that ran, which early stopping makes more than the recipe's */
    double start_objective;
    double validation_loss; /* of the output */
} sf_history;

/* Makes room for a trace, if one is `wanted`. */
sf_history sf_history_create(bool wanted, int64_t epochs, sf_arena *memory);

void sf_history_note(sf_history *history, int64_t epoch, sf_trace_line line);

/* Adds "trace" and "validation" to a report, where there are any. */
void sf_describe_history(const sf_history *history, const sf_sgd_config *recipe, json_t **report);

#endif
