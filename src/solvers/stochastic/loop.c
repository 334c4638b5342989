#include "solvers/stochastic/loop.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/paging.h"

/* Steps whose sizes are worked out together, and between which the caller is not polled. */
enum { STRETCH = 256 };

/* Steps never grow, so a stretch that starts with no more decay cannot make the scale vanish. */
static const double MILD_DECAY = 0.25;

typedef struct loop {
    const sf_run *run;
    sf_sgd_config *config;
    const sf_gradients *gradients;
    sf_observer observer;
    sf_stage stage;
    int64_t epoch; /* those that are done */
    int64_t step;  /* the same, within the epoch */
    bool has_rows;
    sf_iterate iterate;
    int64_t *rows;
    double unpenalised_step; /* the steps' sum since the last preconditioned penalty */
    int64_t unpenalised_count;
} loop;

static void serialise_loop(sf_state *state, void *context) {
    loop *own = context;
    sf_sgd_config *config = own->config;
    config->epochs = sf_serialise_count(state, config->epochs, config->epochs);
    own->epoch = sf_serialise_count(state, own->epoch, config->epochs);
    own->step = sf_serialise_count(state, own->step, sf_sgd_epoch_steps(config));
    sf_iterate_serialise(state, &own->iterate, config->average != SF_AVERAGE_NONE);
    SF_SERIALISE(state, own->unpenalised_step);
    SF_SERIALISE_TALLY(state, own->unpenalised_count);
    if (own->observer.serialise != NULL) {
        own->observer.serialise(state, own->observer.context);
    }
}

static void penalise_by_column(loop *state) {
    sf_iterate *iterate = &state->iterate;
    const sf_shape shape = iterate->shape;
    const double *factors = state->gradients->penalty_factors;
    const double l1 = state->unpenalised_step * state->config->l1;
    const double l2 = state->unpenalised_step * state->config->lambda;
    sf_iterate_flush(iterate);
    for (int32_t k = 0; k < shape.outputs; k++) {
        double *weights = iterate->v.stored + k * shape.columns;
        for (int64_t j = 0; j < shape.columns; j++) {
            weights[j] =
                sf_shrink(weights[j], l1 * factors[j]) / (1 + l2 * factors[j] * factors[j]);
        }
    }
    for (int32_t k = 0; !shape.free_intercept && k < shape.intercepts; k++) {
        iterate->intercepts[k] = sf_shrink(iterate->intercepts[k], l1) / (1 + l2);
    }
    state->unpenalised_step = 0;
    state->unpenalised_count = 0;
}

static inline void take_step(loop *state, const sf_batch *batch, double step) {
    const sf_sgd_config *config = state->config;
    const sf_gradients *gradients = state->gradients;
    sf_iterate *iterate = &state->iterate;

    gradients->take(gradients->context, batch, iterate);
    if (!config->proximal_l2 && !config->preconditioned) {
        sf_iterate_multiply(iterate, 1 - step * config->lambda, false);
    }
    gradients->apply(gradients->context, batch, -step / (double)batch->count, iterate);

    if (config->preconditioned) {
        state->unpenalised_step += step;
        if (++state->unpenalised_count == gradients->penalty_interval ||
            batch->position + batch->count == config->rows) {
            penalise_by_column(state);
        }
        return;
    }
    if (config->l1 > 0) {
        sf_iterate_shrink(iterate, step * config->l1);
    }
    if (config->proximal_l2) {
        sf_iterate_multiply(iterate, 1 / (1 + step * config->lambda), false);
    }
    if (gradients->project != NULL) {
        sf_iterate_flush(iterate);
        gradients->project(gradients->context, step, iterate->v.stored);
        sf_iterate_flush(iterate);
    }
    if (config->radius < INFINITY) {
        sf_iterate_project(iterate, config->radius);
    }
}

/* On those of the rows from `first` up to `end` that this process has. */
static void page_own_rows(const sf_matrix *x, int64_t first, int64_t end, sf_paging *act) {
    first = first > sf_first_row(x) ? first - sf_first_row(x) : 0;
    end = sf_min_count(end - sf_first_row(x), x->rows);
    if (first < end) {
        sf_page_rows(x, (sf_range){first, end - first}, act);
    }
}

static void page_window(const sf_matrix *x, const sf_sgd_config *config, sf_row_blocks blocks,
                        const int64_t *rows, int64_t start, sf_paging *act) {
    const int64_t count = config->rows;
    for (int64_t at = start; at >= 0 && at < sf_min_count(start + blocks.window, count); at++) {
        if ((rows[at] - blocks.origin + count) % count % blocks.size == 0) {
            page_own_rows(x, rows[at], rows[at] + blocks.size, act);
        }
    }
}

/* Keeps resident only the rows that the run is about to visit, at these places in the epoch's
 * `rows`. It changes no result. */
static void turn_windows(const sf_matrix *x, const sf_sgd_config *config, int64_t epoch,
                         const int64_t *rows, sf_range places) {
    const int64_t end = sf_min_count(places.first + places.count, config->rows);
    if (config->order == SF_ORDER_FILE) {
        page_own_rows(x, places.first, end, sf_buffer_passed);
    }
    if (config->order != SF_ORDER_BLOCKS) {
        return;
    }
    const sf_row_blocks blocks = sf_sgd_blocks(config, epoch);
    const int64_t window = blocks.window;
    for (int64_t start = (places.first + window - 1) / window * window; start < end;
         start += window) {
        page_window(x, config, blocks, rows, start - window, sf_buffer_drop);
        if (start == 0) {
            page_window(x, config, blocks, rows, start, sf_buffer_fetch);
        }
        page_window(x, config, blocks, rows, start + window, sf_buffer_fetch);
    }
}

static steadfit_status run_epoch(loop *state) {
    const int64_t epoch = state->epoch;
    const sf_sgd_config *config = state->config;
    const sf_gradients *gradients = state->gradients;
    const int64_t count = sf_sgd_epoch_steps(config);
    const int64_t stretch = (STRETCH + config->batch - 1) / config->batch;
    if (!state->has_rows || sf_sgd_redraws(config)) {
        sf_sgd_rows(config, epoch, state->rows);
        state->has_rows = true;
    }
    sf_batch batch = {.position = state->step * config->batch,
                      .epoch_key = sf_sgd_mask_key(config, epoch)};
    for (; state->step < count; state->step += stretch) {
        const int64_t first = state->step;
        const int64_t done = epoch * count + first;
        const int64_t size = sf_min_count(stretch, count - first);
        double steps[STRETCH];
        double weights[STRETCH];
        SF_TRY(sf_run_poll(state->run, "training", (double)done / (double)sf_sgd_steps(config)));
        SF_TRY(sf_stage_offer(&state->stage));
        if (gradients->paged != NULL) {
            turn_windows(gradients->paged, config, epoch, state->rows,
                         (sf_range){batch.position, size * config->batch});
        }
        sf_sgd_stretch(config, done + 1, size, steps, weights);
        if (gradients->step_plainly != NULL && steps[0] * config->lambda <= MILD_DECAY) {
            gradients->step_plainly(gradients->context, state->rows + first, size, steps,
                                    &state->iterate);
            sf_iterate_keep_scale(&state->iterate);
            batch.position += size;
            continue;
        }
        for (int64_t k = 0; k < size; k++) {
            batch.rows = state->rows + batch.position;
            batch.count = sf_min_count(config->batch, config->rows - batch.position);
            take_step(state, &batch, steps[k]);
            if (weights[k] != 0) {
                sf_iterate_record(&state->iterate, weights[k]);
            }
            batch.position += batch.count;
        }
    }
    sf_iterate_flush(&state->iterate);
    state->step = 0;
    state->epoch++;
    return STEADFIT_OK;
}

static bool is_finite(const sf_iterate *iterate) {
    double squares = iterate->squares;
    for (int32_t k = 0; k < iterate->shape.intercepts; k++) {
        squares += iterate->intercepts[k] * iterate->intercepts[k];
    }
    return isfinite(squares);
}

steadfit_status sf_diverged(const sf_sgd_config *config, int64_t epoch, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_FIT_FAILED,
                   "training diverged by epoch %lld: the step size, which starts at %g, is too "
                   "large; give a smaller --step",
                   (long long)epoch, sf_sgd_step(config, 1));
}

steadfit_status sf_sgd_run(const sf_run *run, sf_sgd_config *config, const sf_gradients *gradients,
                           sf_observer observer, double *parameters) {
    SF_SCOPED_ARENA(memory);
    loop state = {.run = run,
                  .config = config,
                  .gradients = gradients,
                  .observer = observer,
                  .iterate = sf_iterate_create(run->kernels, gradients->shape,
                                               config->average != SF_AVERAGE_NONE,
                                               config->radius < INFINITY, &memory),
                  .rows = SF_NEW(&memory, int64_t, config->rows + SF_LOOKAHEAD)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_iterate *iterate = &state.iterate;
    memcpy(iterate->v.stored, parameters, (size_t)sf_shape_size(iterate->shape) * sizeof(double));
    sf_iterate_flush(iterate);
    if (sf_sgd_weight(config, 0) != 0) {
        sf_iterate_record(iterate, sf_sgd_weight(config, 0));
    }
    SF_TRY(sf_stage_enter(&state.stage, run->stages, "epochs", serialise_loop, &state));
    while (state.epoch < config->epochs) {
        SF_TRY(run_epoch(&state));
        const int64_t number = state.epoch;
        if (!is_finite(iterate)) {
            return sf_diverged(config, number, run->error);
        }
        if (observer.see != NULL) {
            const double step = sf_sgd_step(config, number * sf_sgd_epoch_steps(config));
            const sf_epoch epoch = {number, step, iterate->v.stored, parameters};
            bool stop = false;
            sf_iterate_output(iterate, parameters);
            SF_TRY(observer.see(observer.context, &epoch, &stop));
            config->epochs = stop ? number : config->epochs;
        }
    }
    sf_iterate_output(iterate, parameters);
    return sf_stage_finish(&state.stage);
}
