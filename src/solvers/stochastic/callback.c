#include <string.h>

#include "base/error.h"
#include "solvers/stochastic/loop.h"
#include "solvers/stochastic/row.h"

typedef struct callback_source {
    const steadfit_objective *objective;
    const sf_sgd_config *config;
    const sf_kernels *kernels;
    double *point; /* where the batch's gradients are taken */
    double *gradient;
    sf_row_buffer reshaped;
} callback_source;

static void take(void *context, const sf_batch *batch, sf_iterate *iterate) {
    (void)batch;
    const callback_source *source = context;
    sf_iterate_flush(iterate);
    memcpy(source->point, iterate->v.stored, (size_t)source->objective->size * sizeof(double));
}

/* A gradient is a dense row whose slope is 1. */
static void apply(void *context, const sf_batch *batch, double factor, sf_iterate *iterate) {
    callback_source *source = context;
    const steadfit_objective *objective = source->objective;
    double *gradient = source->gradient;
    const sf_matrix row = {.rows = 1, .columns = objective->size, .values = gradient};
    for (int64_t i = 0; i < batch->count; i++) {
        memset(gradient, 0, (size_t)objective->size * sizeof *gradient);
        (void)objective->loss(objective->context, batch->rows[i], source->point, gradient);
        const double squares = source->config->clip < INFINITY
                                   ? source->kernels->dot(objective->size, gradient, gradient)
                                   : 0;
        const sf_row_gradient clipped = {.row = {&row, 0},
                                         .slope = sf_clip_factor(source->config, squares),
                                         .epoch_key = batch->epoch_key,
                                         .position = batch->position + i};
        if (clipped.slope != 0) {
            sf_add_reshaped(source->config, clipped, factor, &source->reshaped, iterate);
        }
    }
}

static void project(void *context, double step, double *parameters) {
    const steadfit_objective *objective = ((const callback_source *)context)->objective;
    objective->project(objective->context, step, parameters);
}

steadfit_status sf_descend_objective(const sf_run *run, const steadfit_objective *objective,
                                     sf_sgd_config *config, sf_observer observer,
                                     double *parameters) {
    SF_SCOPED_ARENA(memory);
    callback_source source = {.objective = objective,
                              .config = config,
                              .kernels = run->kernels,
                              .point = SF_NEW(&memory, double, objective->size),
                              .gradient = SF_NEW(&memory, double, objective->size),
                              .reshaped.values = SF_NEW(&memory, double, objective->size)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const sf_gradients gradients = {.context = &source,
                                    .shape = {.columns = objective->size, .outputs = 1},
                                    .take = take,
                                    .apply = apply,
                                    .project = objective->project != NULL ? project : NULL};
    return sf_sgd_run(run, config, &gradients, observer, parameters);
}

double sf_objective_loss(const steadfit_objective *objective, const double *parameters) {
    double sum = 0;
    for (int64_t row = 0; row < objective->rows; row++) {
        sum += objective->loss(objective->context, row, parameters, NULL);
    }
    return sum / (double)objective->rows;
}
