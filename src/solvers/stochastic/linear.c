#include "solvers/stochastic/linear.h"

#include <string.h>

#include "base/error.h"
#include "linalg/paging.h"
#include "solvers/solver.h"

/* A preconditioned penalty reads every weight, once for this many times as many entries. */
enum { ENTRIES_PER_PENALISED_WEIGHT = 32 };

static bool keeps_gradients(const sf_sgd_config *config) {
    return config->clip == INFINITY && config->dropout == 0 && config->gradient_dropout == 0;
}

/* ---- Row by row ------------------------------------------------------------------------ */

typedef struct row_source {
    const sf_sgd_config *config;
    const sf_problem *problem;
    const sf_matrix *x;
    bool viewed; /* the rows are centred or scaled */
    bool reshapes;
    bool clips_whole;
    double per_weight;
    sf_view_reader reader;
    sf_row_buffer input, gradient;
    sf_row latest;
    double *scores;
    double *slopes; /* batch x outputs */
} row_source;

SF_INLINE sf_upcoming ask_ahead(const row_source *source, const int64_t *rows) {
    const sf_problem *problem = source->problem;
    const int64_t soon = rows[SF_LOOKAHEAD / 4];
    __builtin_prefetch(problem->targets + soon);
    if (problem->weights != NULL) {
        __builtin_prefetch(problem->weights + soon);
    }
    if (source->clips_whole) {
        __builtin_prefetch(problem->design->row_squares + soon);
    }
    sf_upcoming upcoming = sf_upcoming_row(source->x, rows);
    /* A dense product would ask only for values. */
    if (source->viewed && sf_matrix_is_sparse(source->x)) {
        sf_ask_for_rest(upcoming, 0);
        upcoming.count = 0;
    }
    return upcoming;
}

SF_INLINE sf_row input_row(row_source *source, const sf_iterate *iterate, const sf_batch *batch,
                           int64_t i) {
    sf_row row = source->viewed ? sf_view_read(&source->reader, batch->rows[i])
                                : (sf_row){source->x, batch->rows[i]};
    if (source->config->dropout > 0) {
        row = sf_drop_features(source->config, iterate, row, batch->epoch_key, batch->position + i,
                               &source->input);
    }
    return row;
}

static void clip_slopes(const row_source *source, sf_row row, double *slopes) {
    const sf_problem *problem = source->problem;
    double row_squares = 0;
    if (row.x == source->x) {
        row_squares = problem->design->row_squares[row.number];
    } else {
        const int64_t count = sf_matrix_start(row.x, 1);
        row_squares = problem->loss.kernels->dot(count, row.x->values, row.x->values);
    }
    double slope_squares = 0;
    for (int32_t k = 0; k < problem->loss.outputs; k++) {
        slope_squares += slopes[k] * slopes[k];
    }
    const double factor =
        sf_clip_factor(source->config, slope_squares * (row_squares + problem->design->intercept));
    for (int32_t k = 0; k < problem->loss.outputs; k++) {
        slopes[k] *= factor;
    }
}

static void take_rows(void *context, const sf_batch *batch, sf_iterate *iterate) {
    row_source *source = context;
    const sf_loss *loss = &source->problem->loss;
    for (int64_t i = 0; i < batch->count; i++) {
        sf_upcoming upcoming = ask_ahead(source, batch->rows + i);
        const sf_row row = source->latest = input_row(source, iterate, batch, i);
        double *slopes = source->slopes + i * loss->outputs;
        for (int32_t k = 0; k < loss->outputs; k++) {
            source->scores[k] = sf_iterate_dot(iterate, k, row.x, row.number, &upcoming) +
                                (iterate->shape.intercepts > 0 ? iterate->intercepts[k] : 0);
            upcoming.count = 0;
        }
        if (loss->kind->slope != NULL) {
            slopes[0] = sf_problem_slope(source->problem, batch->rows[i], source->scores[0]);
        } else {
            sf_problem_losses(source->problem, (sf_range){batch->rows[i], 1}, source->scores, NULL,
                              slopes, NULL);
        }
        if (source->clips_whole) {
            clip_slopes(source, row, slopes);
        }
    }
}

static void apply_rows(void *context, const sf_batch *batch, double factor, sf_iterate *iterate) {
    row_source *source = context;
    const double *weights = source->problem->weights;
    const int32_t outputs = iterate->shape.outputs;
    /* Backwards, since the last row is still at hand. */
    for (int64_t i = batch->count - 1; i >= 0; i--) {
        const sf_row row =
            i == batch->count - 1 ? source->latest : input_row(source, iterate, batch, i);
        const double weighted =
            weights != NULL ? factor * weights[batch->rows[i]] * source->per_weight : factor;
        for (int32_t k = 0; k < outputs; k++) {
            const double slope = source->slopes[i * outputs + k];
            if (slope == 0) {
                continue;
            }
            if (source->reshapes) {
                const sf_row_gradient part = {row, k, slope, batch->epoch_key, batch->position + i};
                sf_add_reshaped(source->config, part, weighted, &source->gradient, iterate);
                continue;
            }
            sf_iterate_add(iterate, k, row.x, row.number, weighted * slope);
            if (iterate->shape.intercepts > 0) {
                iterate->intercepts[k] += weighted * slope;
            }
        }
    }
}

static void step_plainly(void *context, const int64_t *rows, int64_t count, const double *steps,
                         sf_iterate *iterate) {
    const row_source *source = context;
    const sf_problem *problem = source->problem;
    const sf_plain_steps work = {
        .rows = rows,
        .sizes = steps,
        .count = count,
        .lambda = source->config->lambda,
        .slope = problem->loss.kind->slope,
        .parameter = problem->loss.parameter,
        .targets = problem->targets,
        .weights = problem->weights,
        .per_weight = source->per_weight,
        .stored = iterate->v.stored,
        .scale = &iterate->scale,
        .intercept = iterate->shape.intercepts > 0 ? iterate->intercepts : NULL,
        .intercept_lambda = problem->penalty.free_intercept ? 0 : source->config->lambda};
    iterate->kernels->plain_steps(source->x, &work);
}

static bool is_plain(const row_source *source) {
    const sf_sgd_config *config = source->config;
    return config->batch == 1 && config->average == SF_AVERAGE_NONE && config->l1 == 0 &&
           !config->proximal_l2 && config->radius == INFINITY && keeps_gradients(config) &&
           !source->viewed && source->problem->offsets == NULL &&
           source->problem->loss.kind->slope != NULL;
}

static sf_gradients by_rows(const sf_step_view *view, const sf_sgd_config *config, sf_arena *memory,
                            row_source *source) {
    const sf_matrix *x = view->design.x;
    const bool reshapes = sf_sgd_reshapes(config);
    *source =
        (row_source){.config = config,
                     .problem = view->problem,
                     .x = x,
                     .viewed = view->design.centers != NULL || view->design.scales != NULL,
                     .reshapes = reshapes,
                     .clips_whole = config->clip < INFINITY && config->clipping != SF_CLIP_TRUNCATE,
                     .per_weight = (double)sf_global_rows(x) / view->problem->total_weight,
                     .input.values = SF_NEW(memory, double, config->dropout > 0 ? x->columns : 1),
                     .gradient.values = SF_NEW(memory, double, reshapes ? x->columns : 1),
                     .scores = SF_NEW(memory, double, view->shape.outputs),
                     .slopes = SF_NEW(memory, double, config->batch * view->shape.outputs)};
    if (source->viewed) {
        sf_view_reader_start(view, memory, &source->reader);
    }
    return (sf_gradients){.context = source,
                          .take = take_rows,
                          .apply = apply_rows,
                          .step_plainly = is_plain(source) ? step_plainly : NULL};
}

/* ---- Batches that lie on several processes --------------------------------------------- */

/* Every process draws the same batch, and adds up the gradients of the rows that it has. */
typedef struct shared_source {
    row_source *rows;
    sf_iterate sum;
    int64_t *own;       /* this process's rows of the batch, and room to look ahead */
    int64_t *positions; /* theirs in the epoch */
} shared_source;

static void take_shared(void *context, const sf_batch *batch, sf_iterate *iterate) {
    shared_source *source = context;
    const sf_matrix *x = source->rows->x;
    const int64_t size = sf_shape_size(iterate->shape);
    int64_t count = 0;
    for (int64_t i = 0; i < batch->count; i++) {
        const int64_t row = sf_local_row(x, batch->rows[i]);
        source->own[count] = row >= 0 ? row : 0;
        source->positions[count] = batch->position + i;
        count += row >= 0;
    }
    memset(source->sum.v.stored, 0, (size_t)size * sizeof(double));
    for (int64_t k = 0; k < count; k++) {
        const sf_batch single = {source->own + k, 1, source->positions[k], batch->epoch_key};
        take_rows(source->rows, &single, iterate);
        apply_rows(source->rows, &single, 1, &source->sum);
    }
    sf_rows_sum_array(x, size, source->sum.v.stored);
}

static void apply_shared(void *context, const sf_batch *batch, double factor, sf_iterate *iterate) {
    (void)batch;
    sf_iterate_add_all(iterate, factor, ((const shared_source *)context)->sum.v.stored);
}

static sf_gradients by_shares(const sf_step_view *view, row_source *rows, sf_arena *memory,
                              shared_source *source) {
    const int64_t batch = rows->config->batch;
    *source = (shared_source){
        .rows = rows,
        .sum = sf_iterate_create(view->design.run->kernels, view->shape, false, false, memory),
        .own = SF_NEW(memory, int64_t, batch + SF_LOOKAHEAD),
        .positions = SF_NEW(memory, int64_t, batch)};
    return (sf_gradients){.context = source, .take = take_shared, .apply = apply_shared};
}

/* ---- All rows at once, on several threads ---------------------------------------------- */

typedef struct pass_source {
    sf_problem unpenalised;
    sf_passes passes;
    sf_point point;
    double *gradient; /* in the loop's layout */
} pass_source;

static void take_pass(void *context, const sf_batch *batch, sf_iterate *iterate) {
    (void)batch;
    pass_source *source = context;
    sf_iterate_flush(iterate);
    sf_from_loop_layout(iterate->shape, iterate->v.stored, source->point.coefficients);
    sf_problem_evaluate(&source->unpenalised, &source->passes, &source->point);
    sf_to_loop_layout(iterate->shape, source->point.gradient, source->gradient);
}

static void apply_pass(void *context, const sf_batch *batch, double factor, sf_iterate *iterate) {
    const pass_source *source = context;
    sf_iterate_add_all(iterate, factor * (double)batch->count, source->gradient);
}

static bool is_one_pass(const sf_sgd_config *config) {
    return config->batch == config->rows && config->order != SF_ORDER_REPLACEMENT &&
           keeps_gradients(config);
}

static sf_gradients by_passes(const sf_step_view *view, sf_arena *memory, pass_source *source) {
    const int64_t size = sf_shape_size(view->shape);
    *source = (pass_source){.unpenalised = sf_problem_unpenalised(view->problem),
                            .passes = sf_passes_create(&view->design, view->shape.outputs, memory),
                            .point = {.coefficients = SF_NEW(memory, double, size),
                                      .gradient = SF_NEW(memory, double, size)},
                            .gradient = SF_NEW(memory, double, size)};
    source->unpenalised.design = &view->design;
    return (sf_gradients){.context = source, .take = take_pass, .apply = apply_pass};
}

/* ---- The run --------------------------------------------------------------------------- */

typedef struct relay {
    const sf_step_view *view;
    sf_observer observer;
    double *iterate;
    double *output;
} relay;

static steadfit_status relay_epoch(void *context, const sf_epoch *epoch, bool *stop) {
    const relay *to = context;
    sf_step_view_leave(to->view, epoch->iterate, to->iterate);
    sf_step_view_leave(to->view, epoch->output, to->output);
    const sf_epoch own = {epoch->number, epoch->step, to->iterate, to->output};
    return to->observer.see(to->observer.context, &own, stop);
}

static void relay_serialising(sf_state *state, void *context) {
    const relay *to = context;
    to->observer.serialise(state, to->observer.context);
}

steadfit_status sf_descend(const sf_step_view *view, sf_sgd_config *config, sf_observer observer,
                           double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = view->design.x;
    const int64_t size = sf_shape_size(view->shape);
    row_source rows;
    pass_source passes;
    sf_gradients gradients = is_one_pass(config) ? by_passes(view, &memory, &passes)
                                                 : by_rows(view, config, &memory, &rows);
    shared_source shares;
    if (sf_is_sharded(x) && !is_one_pass(config)) {
        gradients = by_shares(view, &rows, &memory, &shares);
    }
    gradients.shape = view->shape;
    gradients.paged = sf_is_paged(x) && !is_one_pass(config) ? x : NULL;
    gradients.penalty_factors = view->penalty_factors;
    const double step_entries =
        (double)config->batch * sf_global_product_work(x) / (double)config->rows;
    gradients.penalty_interval =
        1 + (int64_t)(ENTRIES_PER_PENALISED_WEIGHT * (double)x->columns / step_entries);

    double *parameters = SF_NEW(&memory, double, size);
    relay to = {view, observer, SF_NEW(&memory, double, observer.see != NULL ? size : 1),
                coefficients};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(view->design.run->error);
    }
    sf_step_view_enter(view, coefficients, parameters);
    const sf_observer relayed = {observer.see != NULL ? relay_epoch : NULL, &to,
                                 observer.serialise != NULL ? relay_serialising : NULL};
    SF_TRY(sf_sgd_run(view->design.run, config, &gradients, relayed, parameters));
    sf_step_view_leave(view, parameters, coefficients);
    return STEADFIT_OK;
}

const sf_method sf_stochastic = {
    .name = "sgd",
    .needs = SF_NEEDS_IDENTITY_PENALTY,
};
