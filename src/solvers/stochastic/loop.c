#include "solvers/stochastic/loop.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/stochastic/windows.h"

/* Steps whose sizes are worked out together, and between which the caller is not polled. */
enum { STRETCH = 256 };

/* Steps never grow, so a stretch that starts with no more decay cannot make the scale vanish. */
static const double MILD_DECAY = 0.25;

typedef struct loop {
    const sf_run *run;
    sf_recipe *recipe;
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

static void keep_loop(sf_state *state, void *context) {
    loop *own = context;
    sf_recipe *recipe = own->recipe;
    recipe->epochs = sf_keep_count(state, recipe->epochs, recipe->epochs);
    own->epoch = sf_keep_count(state, own->epoch, recipe->epochs);
    own->step = sf_keep_count(state, own->step, sf_recipe_epoch_steps(recipe));
    sf_iterate_keep(state, &own->iterate, recipe->average != SF_AVERAGE_NONE);
    SF_KEEP(state, own->unpenalised_step);
    SF_KEEP_TALLY(state, own->unpenalised_count);
    if (own->observer.keep != NULL) {
        own->observer.keep(state, own->observer.context);
    }
}

static void penalise_by_column(loop *state) {
    sf_iterate *iterate = &state->iterate;
    const sf_shape shape = iterate->shape;
    const double *factors = state->gradients->penalty_factors;
    const double l1 = state->unpenalised_step * state->recipe->l1;
    const double l2 = state->unpenalised_step * state->recipe->lambda;
    sf_iterate_settle(iterate);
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
    const sf_recipe *recipe = state->recipe;
    const sf_gradients *gradients = state->gradients;
    sf_iterate *iterate = &state->iterate;

    gradients->take(gradients->context, batch, iterate);
    if (!recipe->proximal_l2 && !recipe->preconditioned) {
        sf_iterate_multiply(iterate, 1 - step * recipe->lambda, false);
    }
    gradients->apply(gradients->context, batch, -step / (double)batch->count, iterate);

    if (recipe->preconditioned) {
        state->unpenalised_step += step;
        if (++state->unpenalised_count == gradients->penalty_interval ||
            batch->position + batch->count == recipe->rows) {
            penalise_by_column(state);
        }
        return;
    }
    if (recipe->l1 > 0) {
        sf_iterate_shrink(iterate, step * recipe->l1);
    }
    if (recipe->proximal_l2) {
        sf_iterate_multiply(iterate, 1 / (1 + step * recipe->lambda), false);
    }
    if (gradients->project != NULL) {
        sf_iterate_settle(iterate);
        gradients->project(gradients->context, step, iterate->v.stored);
        sf_iterate_settle(iterate);
    }
    if (recipe->radius < INFINITY) {
        sf_iterate_project(iterate, recipe->radius);
    }
}

static steadfit_status run_epoch(loop *state) {
    const int64_t epoch = state->epoch;
    const sf_recipe *recipe = state->recipe;
    const sf_gradients *gradients = state->gradients;
    const int64_t count = sf_recipe_epoch_steps(recipe);
    const int64_t stretch = (STRETCH + recipe->batch - 1) / recipe->batch;
    if (!state->has_rows || sf_recipe_redraws(recipe)) {
        sf_recipe_rows(recipe, epoch, state->rows);
        state->has_rows = true;
    }
    sf_batch batch = {.position = state->step * recipe->batch,
                      .epoch_key = sf_recipe_mask_key(recipe, epoch)};
    for (; state->step < count; state->step += stretch) {
        const int64_t first = state->step;
        const int64_t done = epoch * count + first;
        const int64_t size = sf_min_count(stretch, count - first);
        double steps[STRETCH];
        double weights[STRETCH];
        SF_TRY(sf_run_poll(state->run, "training", (double)done / (double)sf_recipe_steps(recipe)));
        SF_TRY(sf_stage_offer(&state->stage));
        if (gradients->paged != NULL) {
            sf_turn_windows(gradients->paged, recipe, epoch, state->rows,
                            (sf_range){batch.position, size * recipe->batch});
        }
        sf_recipe_stretch(recipe, done + 1, size, steps, weights);
        if (gradients->step_plainly != NULL && steps[0] * recipe->lambda <= MILD_DECAY) {
            gradients->step_plainly(gradients->context, state->rows + first, size, steps,
                                    &state->iterate);
            sf_iterate_keep_scale(&state->iterate);
            batch.position += size;
            continue;
        }
        for (int64_t k = 0; k < size; k++) {
            batch.rows = state->rows + batch.position;
            batch.count = sf_min_count(recipe->batch, recipe->rows - batch.position);
            take_step(state, &batch, steps[k]);
            if (weights[k] != 0) {
                sf_iterate_record(&state->iterate, weights[k]);
            }
            batch.position += batch.count;
        }
    }
    sf_iterate_settle(&state->iterate);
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

steadfit_status sf_diverged(const sf_recipe *recipe, int64_t epoch, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_FIT_FAILED,
                   "training diverged by epoch %lld: the step size, which starts at %g, is too "
                   "large; give a smaller --step",
                   (long long)epoch, sf_recipe_step(recipe, 1));
}

steadfit_status sf_follow_recipe(const sf_run *run, sf_recipe *recipe,
                                 const sf_gradients *gradients, sf_observer observer,
                                 double *parameters) {
    SF_SCOPED_ARENA(memory);
    loop state = {.run = run,
                  .recipe = recipe,
                  .gradients = gradients,
                  .observer = observer,
                  .iterate = sf_iterate_create(run->kernels, gradients->shape,
                                               recipe->average != SF_AVERAGE_NONE,
                                               recipe->radius < INFINITY, &memory),
                  .rows = SF_NEW(&memory, int64_t, recipe->rows + SF_LOOKAHEAD)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_iterate *iterate = &state.iterate;
    memcpy(iterate->v.stored, parameters, (size_t)sf_shape_size(iterate->shape) * sizeof(double));
    sf_iterate_settle(iterate);
    if (sf_recipe_weight(recipe, 0) != 0) {
        sf_iterate_record(iterate, sf_recipe_weight(recipe, 0));
    }
    SF_TRY(sf_stage_enter(&state.stage, run->stages, "epochs", keep_loop, &state));
    while (state.epoch < recipe->epochs) {
        SF_TRY(run_epoch(&state));
        const int64_t number = state.epoch;
        if (!is_finite(iterate)) {
            return sf_diverged(recipe, number, run->error);
        }
        if (observer.see != NULL) {
            const double step = sf_recipe_step(recipe, number * sf_recipe_epoch_steps(recipe));
            const sf_epoch epoch = {number, step, iterate->v.stored, parameters};
            bool stop = false;
            sf_iterate_output(iterate, parameters);
            SF_TRY(observer.see(observer.context, &epoch, &stop));
            recipe->epochs = stop ? number : recipe->epochs;
        }
    }
    sf_iterate_output(iterate, parameters);
    return sf_stage_finish(&state.stage);
}
