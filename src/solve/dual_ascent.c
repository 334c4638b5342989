/* Dual coordinate ascent (Hsieh, Chang, Lin, Keerthi and Sundararajan 2008; Shalev-Shwartz and
 * Zhang 2013). It keeps w = mean a_i x_i / lambda, and improves one row's dual at a time.
 *
 * Rows whose duals rest at a bound are set aside until a check of the whole problem finds them
 * out of place. A free intercept is penalised about its last value, and so in the end not at all.
 * Racing updates would break the seed, so only the checks use threads. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "kernels/prefetch.h"
#include "solve/dual.h"
#include "solve/method.h"

enum { ROW_AHEAD = 2, RECORD_AHEAD = 6, POLL_ROWS = 1 << 16 };

/* A serial sweep in random order, against a pass that is ordered and shared. */
static const double PASSES_PER_SWEEP = 2.5;

typedef struct ascent {
    const sf_problem *problem;
    sf_design raw_design; /* centring only moves the intercept, and would fill sparse rows */
    sf_problem raw;
    sf_passes passes;
    sf_point point;
    double *duals;
    int64_t *active;
    uint8_t *rests; /* visits in a row that left the dual alone */
    int64_t active_count;
    double intercept_square; /* of the constant feature that carries the intercept */
    double intercept_anchor;
    double sweeps; /* in units of all rows */
} ascent;

static double mean_row_square(const sf_problem *problem) {
    return sf_problem_mean(problem, (sf_range){0, sf_problem_rows(problem)},
                           problem->design->row_squares);
}

static void prefetch_ahead(const ascent *state, int64_t position) {
    const sf_problem *problem = state->problem;
    if (position + RECORD_AHEAD < state->active_count) {
        const int64_t row = state->active[position + RECORD_AHEAD];
        sf_prefetch_offset(problem->design->x, row);
        __builtin_prefetch(&state->duals[row]);
        __builtin_prefetch(&problem->targets[row]);
        __builtin_prefetch(&problem->design->row_squares[row]);
        sf_prefetch_row(problem->design->x, state->active[position + ROW_AHEAD]);
    }
}

/* Visits each active row once. `progress` is about what the dual objective gained. */
static steadfit_status sweep(ascent *state, uint64_t key, double *progress) {
    const sf_problem *problem = state->problem;
    const sf_matrix *x = problem->design->x;
    const sf_loss *loss = &problem->loss;
    double *w = state->point.coefficients;
    double intercept = problem->design->intercept ? w[x->columns] : 0;
    const double per_lambda = 1 / problem->lambda;
    const int patience = 2;
    sf_shuffle(key, state->active_count, state->active);
    int64_t kept = 0;
    double gain = 0;
    for (int64_t position = 0; position < state->active_count; position++) {
        prefetch_ahead(state, position);
        const int64_t row = state->active[position];
        const double reach = sf_problem_share(problem, row) * per_lambda;
        const double stiffness =
            reach * (problem->design->row_squares[row] + state->intercept_square);
        const double score = loss->kernels->row_dot(x, row, w) + intercept;
        const double dual =
            loss->kind->dual_step(loss, problem->targets[row], state->duals[row], score, stiffness);
        const double change = dual - state->duals[row];
        state->rests[row] = change == 0 ? state->rests[row] + 1 : 0;
        state->active[kept] = row;
        kept += state->rests[row] < patience;
        if (change != 0) {
            state->duals[row] = dual;
            loss->kernels->row_add(x, row, reach * change, w);
            intercept += reach * change * state->intercept_square;
            gain += reach * stiffness * change * change;
        }
        if (position % POLL_ROWS == 0) {
            SF_TRY(sf_run_poll(problem->design->run, "fitting", NAN));
        }
    }
    if (problem->design->intercept) {
        w[x->columns] = intercept;
    }
    state->sweeps += (double)state->active_count / (double)x->rows;
    state->active_count = kept;
    *progress = gain * problem->lambda / 2;
    return STEADFIT_OK;
}

/* The intercept is the anchor plus the duals' pull, which moving the anchor leaves as it is. */
static void move_anchor(ascent *state) {
    double *intercept = &state->point.coefficients[state->raw_design.x->columns];
    const double pull = *intercept - state->intercept_anchor;
    state->intercept_anchor = *intercept;
    *intercept += pull;
}

/* Sums the loss, and each row's loss + conjugate + a p, which is 0 just if its dual is in place.
 * Since w matches the duals, those terms add up to the duality gap. */
static sf_totals check_block(const void *context, const sf_block *block) {
    const ascent *state = context;
    const sf_problem *problem = state->problem;
    const sf_loss *loss = &problem->loss;
    const sf_range rows = block->rows;
    const double *duals = state->duals + rows.first;
    uint8_t *rests = state->rests + rows.first;
    double *values = block->scratch[0];
    double *gaps = block->scratch[1];
    double *slopes = block->scratch[2];
    loss->kind->evaluate(loss, rows.count, block->scores, problem->targets + rows.first, values,
                         slopes, NULL);
    loss->kind->conjugate(loss, rows.count, duals, problem->targets + rows.first, gaps);
    for (int64_t i = 0; i < rows.count; i++) {
        gaps[i] += values[i] + duals[i] * block->scores[i];
        rests[i] = (uint8_t)(rests[i] * (duals[i] == -slopes[i]));
    }
    return (sf_totals){
        {sf_problem_mean(problem, rows, values), sf_problem_mean(problem, rows, gaps)}};
}

static void list_active_rows(ascent *state) {
    const double *weights = state->problem->weights;
    const int patience = 2;
    const int64_t rows = sf_problem_rows(state->problem);
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        state->active[count] = row;
        count += (state->rests[row] < patience) & (weights == NULL || weights[row] > 0);
    }
    state->active_count = count;
}

static steadfit_status check(ascent *state, const sf_goal *goal, bool last, sf_solution *solution) {
    const sf_pass pass = {.coefficients = state->point.coefficients,
                          .scores = state->point.scores,
                          .map = check_block,
                          .context = state};
    const sf_totals totals = sf_passes_run(&state->passes, pass);
    solution->objective =
        totals.of[0] + sf_problem_penalty(state->problem, state->point.coefficients);
    solution->gap = sf_max(totals.of[1], 0);
    const double wanted = sf_goal_gap(goal, solution->objective);
    if (state->problem->free_intercept && (last || solution->gap <= wanted)) {
        double bound = 0;
        SF_TRY(sf_dual_bound(&state->raw, &state->passes, state->duals, &bound));
        solution->gap = sf_max(solution->objective - bound, 0);
    }
    solution->converged = solution->gap <= wanted;
    list_active_rows(state);
    return STEADFIT_OK;
}

static double passes_spent(const ascent *state) {
    return PASSES_PER_SWEEP * state->sweeps + (double)state->passes.count / 2;
}

/* A check costs a pass, so it waits until the sweeps' progress suggests that the goal is met,
 * or until rows that were set aside may well be out of place. */
static steadfit_status iterate(ascent *state, const sf_goal *goal, sf_solution *solution) {
    const int64_t rows = sf_problem_rows(state->problem);
    const bool smooth = state->problem->loss.kind->envelope == NULL;
    const uint64_t key = sf_random(goal->seed, 0);
    double progress_to_check = -1;
    double checked_at = 0;
    bool last = false;
    solution->converged = false;
    solution->gap_proven = true;
    list_active_rows(state);
    while (!solution->converged && !last) {
        double progress = 0;
        if (state->problem->free_intercept) {
            move_anchor(state);
        }
        SF_TRY(sweep(state, sf_random(key, (uint64_t)solution->iterations++), &progress));
        if (progress_to_check < 0) {
            progress_to_check = 10 * sf_goal_gap(goal, progress);
        }
        last = passes_spent(state) >= goal->max_passes;
        const double patience = state->active_count < rows / 2 ? 2 : 8;
        if (!(progress > progress_to_check) || state->sweeps - checked_at >= patience || last) {
            SF_TRY(check(state, goal, last, solution));
            /* Progress falls like the gap if the loss is smooth, and like its square if not. */
            const double ratio = sf_goal_gap(goal, solution->objective) / solution->gap;
            progress_to_check = progress * sf_clamp(smooth ? ratio : ratio * ratio, 1e-6, 0.7);
            checked_at = state->sweeps;
        }
    }
    solution->passes += passes_spent(state);
    return STEADFIT_OK;
}

static steadfit_status solve(const sf_problem *problem, const sf_goal *goal,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(problem);
    ascent state = {.problem = problem,
                    .raw_design = *problem->design,
                    .raw = *problem,
                    .point = {.coefficients = solution->coefficients, .scores = solution->scores},
                    .duals = SF_NEW(&memory, double, rows),
                    .active = SF_NEW(&memory, int64_t, rows + 1),
                    .rests = SF_NEW(&memory, uint8_t, rows),
                    .intercept_square = problem->design->intercept};
    state.raw_design.centers = NULL;
    state.raw.design = &state.raw_design;
    state.passes = sf_passes_create(&state.raw_design, 1, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (problem->free_intercept) {
        const double typical = mean_row_square(problem);
        state.intercept_square = typical > 0 ? 0.1 * typical : 1;
    }
    memset(solution->coefficients, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    SF_TRY(iterate(&state, goal, solution));
    sf_design_from_raw(problem->design, 1, solution->coefficients);
    return STEADFIT_OK;
}

static const char *refusal(const sf_problem *problem) {
    if (problem->loss.kind->dual_step == NULL) {
        return "it needs a loss with one output";
    }
    if (problem->lambda == 0) {
        return "it needs lambda > 0";
    }
    return problem->design->scales != NULL ? "it needs unscaled, varying columns" : NULL;
}

/* Sweeps grow with the stiffness of a row against the loss's own, |x|^2 beta / (lambda n), but
 * rows that are nearly orthogonal, as in wide data, hardly hinder each other. */
static double cost(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    const sf_loss *loss = &problem->loss;
    const double curvature = loss->kind->constants(loss, (sf_loss_domain){1, 1}).curvature;
    const double stiffness = mean_row_square(problem) / (problem->lambda * problem->total_weight);
    const double hindrance = sf_min(curvature, 0.5) * stiffness;
    const double sweeps = 6 + 2 * (x->columns > x->rows ? sqrt(hindrance) : hindrance);
    return sweeps * PASSES_PER_SWEEP * sf_pass_cost(problem->design, 1);
}

const sf_method sf_dual_ascent = {
    .name = "dual-ascent",
    .refusal = refusal,
    .cost = cost,
    .solve = solve,
};
