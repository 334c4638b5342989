/* Dual coordinate ascent (Hsieh, Chang, Lin, Keerthi and Sundararajan 2008; Shalev-Shwartz and
 * Zhang 2013). It keeps w = mean a_i x_i / lambda, and improves one row's dual at a time.
 *
 * Rows whose duals stay at a bound are set aside (shrinking) until a check of the whole problem
 * finds them out of place. A free intercept is penalised about its last value, and so in the end
 * not at all.
 */
#include "solvers/dual/dual_ascent.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "objective/duality.h"
#include "solvers/dual/sweep.h"
#include "solvers/subsample.h"

/* The constant feature's square, as a share of the typical one. A larger one shortens every step,
 * and a smaller one lets the intercept lag. */
static const double INTERCEPT_SHARE = 0.03;

/* Sweeps' worth of work between checks, with most rows set aside and without. */
static const double SHRUNK_PATIENCE = 2;
static const double FULL_PATIENCE = 8;

/* Nearly orthogonal rows hinder each other only so much, however weak the penalty. */
static const double WIDE_CONDITION = 100;

/* The scores of a subsample start are trusted to this many of their standard errors. */
static const double TRUSTED_ERRORS = 8;

typedef struct ascent {
    sf_design raw_design; /* centring only moves the intercept, and would fill sparse rows */
    sf_problem raw;
    sf_passes passes;
    sf_dual_sweeper sweeper;
    double intercept_anchor;
    double sweeps;          /* in units of all rows */
    double checked_at;      /* in sweeps */
    double sweep_in_passes; /* the cost of one */
} ascent;

static double distance_to_kink(const sf_problem *problem, int64_t row, double score) {
    return fabs(score + sf_problem_offset(problem, row) - problem->targets[row]);
}

/* Sums the loss, and each row's loss + conjugate + a p, which is 0 just if its dual is in place.
 * Since w matches the duals, those terms add up to the duality gap. */
static sf_totals check_block(const void *context, const sf_block *block) {
    const ascent *state = context;
    const sf_problem *problem = &state->raw;
    const sf_range rows = block->rows;
    const double *duals = state->sweeper.duals + rows.first;
    uint8_t *idle_visits = state->sweeper.idle_visits + rows.first;
    const double near_kink = state->sweeper.near;
    double *values = block->scratch[0];
    double *gaps = block->scratch[1];
    double *slopes = block->scratch[2];
    sf_problem_losses(problem, rows, block->scores, values, slopes, NULL);
    sf_problem_conjugates(problem, rows, duals, gaps);
    for (int64_t i = 0; i < rows.count; i++) {
        gaps[i] += values[i] + duals[i] * block->scores[i];
        const bool near = distance_to_kink(problem, rows.first + i, block->scores[i]) < near_kink;
        idle_visits[i] = (uint8_t)(idle_visits[i] * ((duals[i] == -slopes[i]) & !near));
    }
    return (sf_totals){
        {sf_problem_mean(problem, rows, values), sf_problem_mean(problem, rows, gaps)}};
}

static steadfit_status check(ascent *state, const sf_stopping *stopping, bool last,
                             sf_solution *solution) {
    const sf_pass pass = {.coefficients = state->sweeper.w,
                          .scores = solution->scores,
                          .map = check_block,
                          .context = state};
    const sf_totals totals = sf_passes_run(&state->passes, pass);
    solution->objective = totals.of[0] + sf_penalty_quadratic(&state->raw, state->sweeper.w);
    solution->gap = sf_max(totals.of[1], 0);
    const double wanted = sf_allowed_gap(stopping, solution->objective);
    if (state->raw.penalty.free_intercept && (last || solution->gap <= wanted)) {
        double bound = 0;
        SF_TRY(sf_dual_bound(&state->raw, &state->passes, state->sweeper.duals, &bound));
        solution->gap = sf_max(solution->objective - bound, 0);
    }
    solution->converged = solution->gap <= wanted;
    sf_dual_sweeper_recall(&state->sweeper);
    return STEADFIT_OK;
}

static double passes_spent(const ascent *state) {
    return state->sweep_in_passes * state->sweeps + (double)state->passes.count / 2;
}

/* A check costs a pass, so it waits until the sweeps' progress suggests that the stopping rule is
 * met, or until rows that were set aside may well be out of place. */
static steadfit_status iterate(ascent *state, const sf_stopping *stopping, sf_solution *solution) {
    const int64_t rows = sf_problem_rows(&state->raw);
    const bool smooth = !state->raw.loss.kind->kinked;
    const uint64_t key = sf_random(stopping->seed, 0);
    double progress_to_check = -1;
    bool last = false;
    solution->converged = false;
    solution->gap_proven = true;
    sf_dual_sweeper_recall(&state->sweeper);
    while (!solution->converged && !last) {
        double progress = 0;
        if (state->raw.penalty.free_intercept) {
            sf_move_anchor(&state->sweeper.w[state->raw_design.x->columns],
                           &state->intercept_anchor);
        }
        state->sweeps += (double)state->sweeper.active_count / (double)rows;
        SF_TRY(sf_dual_sweep(&state->sweeper, sf_random(key, (uint64_t)solution->iterations++),
                             &progress));
        if (progress_to_check < 0) {
            progress_to_check =
                10 * sf_allowed_gap(stopping, progress); /* F is a few first sweeps' worth */
        }
        last = passes_spent(state) >= stopping->max_passes;
        const double patience =
            state->sweeper.active_count < rows / 2 ? SHRUNK_PATIENCE : FULL_PATIENCE;
        if (!(progress > progress_to_check) || state->sweeps - state->checked_at >= patience ||
            last) {
            SF_TRY(check(state, stopping, last, solution));
            /* Progress falls like the gap if the loss is smooth, and somewhat faster if not. */
            const double ratio = sf_allowed_gap(stopping, solution->objective) / solution->gap;
            progress_to_check = progress * sf_clamp(smooth ? ratio : pow(ratio, 1.25), 1e-6, 0.7);
            state->checked_at = state->sweeps;
        }
        SF_TRY(sf_offer_iterate(stopping, state->sweeper.w, state->sweeper.duals,
                                passes_spent(state)));
    }
    solution->passes += passes_spent(state);
    return STEADFIT_OK;
}

typedef struct placing {
    const ascent *state;
    double margin; /* how far the start's scores may be off */
} placing;

static sf_totals place_block(const void *context, const sf_block *block) {
    const placing *work = context;
    const sf_problem *problem = &work->state->raw;
    for (int64_t i = 0; i < block->rows.count; i++) {
        const int64_t row = block->rows.first + i;

        const double dual = -sf_problem_slope(problem, row, block->scores[i]);
        const bool near_kink = distance_to_kink(problem, row, block->scores[i]) < work->margin;
        work->state->sweeper.duals[row] = dual;
        work->state->sweeper.idle_visits[row] = near_kink ? 0 : SF_IDLE_VISITS_TO_SHRINK;
    }
    return (sf_totals){{0}};
}

/* Sets w from the duals. A free intercept stays where it is. */
static steadfit_status match_duals(ascent *state) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &state->raw;
    const int64_t size = sf_problem_size(problem);
    const sf_range all = sf_problem_all(problem);
    double *w = state->sweeper.w;
    double *weighted = SF_NEW(&memory, double, all.count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    memcpy(weighted, state->sweeper.duals, (size_t)all.count * sizeof *weighted);
    sf_problem_weigh(problem, all, 1, weighted);
    const double intercept = problem->design->intercept ? w[size - 1] : 0;
    sf_passes_transpose(&state->passes, weighted, w);
    for (int64_t j = 0; j < size; j++) {
        w[j] /= problem->penalty.lambda;
    }
    if (problem->design->intercept) {
        const double pull = state->sweeper.intercept_square * w[size - 1];
        state->intercept_anchor = problem->penalty.free_intercept ? intercept - pull : 0;
        w[size - 1] = state->intercept_anchor + pull;
    }
    return STEADFIT_OK;
}

/* A start tells which side of a kink most rows lie on. Their duals are set, and they are set aside.
 */
static steadfit_status place_duals(ascent *state) {
    const sf_problem *problem = &state->raw;
    if (sf_all_zero(sf_problem_size(problem), state->sweeper.w)) {
        return STEADFIT_OK;
    }
    const placing work = {state, TRUSTED_ERRORS * sqrt(sf_subsample_gap(problem)) *
                                     sf_problem_kink_width(problem)};
    sf_passes_run(
        &state->passes,
        (sf_pass){.coefficients = state->sweeper.w, .map = place_block, .context = &work});
    return match_duals(state);
}

double sf_typical_square(const sf_problem *problem, double mean_square) {
    const double heaviest =
        problem->weights != NULL
            ? problem->loss.kernels->largest_size(sf_problem_rows(problem), problem->weights)
            : 1;
    const double even =
        problem->penalty.lambda * problem->total_weight / heaviest / sf_problem_curvature(problem);
    return sf_max(mean_square, even);
}

static sf_solve_function solve;

/* Coefficients alone are no start for the duals. */
static steadfit_status start(ascent *state, const sf_stopping *stopping, sf_solution *solution) {
    const sf_problem *problem = &state->raw;
    if (sf_restore_duals(stopping, state->sweeper.duals)) {
        state->checked_at = -INFINITY; /* the start may all but do */
        return match_duals(state);
    }
    memset(solution->coefficients, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    if (!problem->loss.kind->kinked || !sf_subsample_start_is_close(problem)) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_start_from_subsample(solve, problem, solution));
    return place_duals(state);
}

static steadfit_status solve(const sf_problem *problem, const sf_stopping *stopping,
                             sf_solution *solution) {
    if (sf_loss_is_simplex(&problem->loss)) {
        return sf_class_ascent_solve(problem, stopping, solution);
    }
    SF_SCOPED_ARENA(memory);
    ascent state = {.raw_design = sf_design_viewed(*problem->design, NULL, NULL),
                    .sweep_in_passes =
                        sf_dual_sweep_cost(problem) / sf_pass_cost(problem->design, 1)};
    state.raw = sf_problem_on(*problem, &state.raw_design);
    state.passes = sf_passes_create(&state.raw_design, 1, &memory);
    state.sweeper = sf_dual_sweeper_create(&state.raw, solution->coefficients, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (problem->penalty.free_intercept) {
        state.sweeper.intercept_square =
            INTERCEPT_SHARE *
            sf_typical_square(problem,
                              sf_problem_global_mean(problem, problem->design->row_squares));
    }
    SF_TRY(start(&state, stopping, solution));
    SF_TRY(iterate(&state, stopping, solution));
    sf_design_from_raw(problem->design, 1, solution->coefficients);
    return STEADFIT_OK;
}

static const char *refusal(const sf_problem *problem) {
    if (sf_must_stream(problem->design->x)) {
        return "it visits the rows at random, and they do not fit in memory";
    }
    const bool scaled = problem->design->scales != NULL && !sf_loss_is_simplex(&problem->loss);
    return scaled ? "it needs unscaled, varying columns" : NULL;
}

/* Rows that are nearly orthogonal, as in wide data, hinder each other less. */
static double cost(const sf_problem *problem) {
    if (sf_loss_is_simplex(&problem->loss)) {
        return sf_class_ascent_cost(problem);
    }
    const sf_matrix *x = problem->design->x;
    const double condition = sf_problem_condition(problem);
    const bool wide = x->columns > sf_global_rows(x);
    const double sweeps = 7 + 2 * (wide ? sf_min(sqrt(condition), WIDE_CONDITION) : condition);
    return sweeps * sf_dual_sweep_cost(problem);
}

static bool suits(const sf_problem *problem) {
    return !sf_loss_is_simplex(&problem->loss) || sf_class_ascent_suits(problem);
}

const sf_method sf_dual_ascent = {
    .name = "dual-ascent",
    .needs = SF_NEEDS_DUAL_STEP | SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_IDENTITY_PENALTY |
             SF_NEEDS_CONVEXITY | SF_NEEDS_ONE_PROCESS,
    .refusal = refusal,
    .suits = suits,
    .cost = cost,
    .solve = solve,
};
