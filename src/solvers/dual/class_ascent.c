/* Dual coordinate ascent for softmax. A row's duals are a = e_y - q, for probabilities q, and its
 * part of the duality gap is the divergence of q from its scores' probabilities. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "objective/duality.h"
#include "solvers/dual/class_sweep.h"
#include "solvers/dual/dual_ascent.h"
#include "solvers/footprint.h"

/* As for one output, but a class's own rows lie off the centre, and its intercept lags more. */
static const double INTERCEPT_SHARE = 0.1;

/* Other columns can do much of an intercept's work, so its gap is a multiple of its pull. */
static const double ANCHORING_TO_GAP = 4;

/* Under a weaker penalty the coefficients grow, so the slopes fall by less than lambda does. */
static const double START_POWER = 0.7;

static const double FEWEST_SWEEPS = 9;
static const double ROUNDING_PER_ROW = 1e-12;

typedef struct class_ascent {
    sf_design design;
    sf_problem problem;
    sf_passes passes;
    sf_class_sweeper sweeper;
    double *intercepts; /* NULL unless they are free */
    double *anchors;
    double sweeps;
} class_ascent;

/* Turns probabilities into duals, or back. `to` may be `from`. */
static void reflect(const sf_problem *problem, sf_range rows, const double *from, double *to) {
    const int32_t classes = problem->loss.outputs;
    for (int64_t at = 0; at < rows.count * classes; at++) {
        to[at] = -from[at];
    }
    for (int64_t i = 0; i < rows.count; i++) {
        to[i * classes + (int32_t)problem->targets[rows.first + i]] += 1;
    }
}

/* The loss, and each row's loss + conjugate + a . scores. */
static sf_totals check_block(const void *context, const sf_block *block) {
    const class_ascent *state = context;
    const sf_problem *problem = &state->problem;
    const int32_t classes = problem->loss.outputs;
    const sf_range rows = block->rows;
    double *values = block->scratch[0];
    double *gaps = block->scratch[1];
    double *duals = block->scratch[2];
    sf_problem_losses(problem, rows, block->scores, values, duals, NULL);
    reflect(problem, rows, state->sweeper.probabilities + rows.first * classes, duals);
    sf_problem_conjugates(problem, rows, duals, gaps);
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t at = i * classes;
        gaps[i] += values[i] + problem->loss.kernels->dot(classes, duals + at, block->scores + at);
    }
    return (sf_totals){
        {sf_problem_mean(problem, rows, values), sf_problem_mean(problem, rows, gaps)}};
}

/* About the gap that is left because free intercepts are held to their anchors. */
static double anchoring(const class_ascent *state) {
    double squares = 0;
    for (int32_t k = 0; k < state->problem.loss.outputs && state->intercepts != NULL; k++) {
        squares +=
            pow(state->intercepts[k] - state->anchors[k], 2) / state->sweeper.intercept_square;
    }
    return state->problem.penalty.lambda * squares / 2 * ANCHORING_TO_GAP;
}

static steadfit_status check(class_ascent *state, const sf_stopping *stopping, bool last,
                             sf_solution *solution) {
    const sf_problem *problem = &state->problem;
    const sf_totals totals =
        sf_passes_run(&state->passes, (sf_pass){.coefficients = state->sweeper.w,
                                                .scores = solution->scores,
                                                .map = check_block,
                                                .context = state});
    solution->objective = totals.of[0] + sf_penalty_quadratic(problem, state->sweeper.w);
    solution->gap = sf_max(totals.of[1], 0) + anchoring(state);
    solution->gap_proven = !stopping->estimate_suffices;
    const double wanted = sf_allowed_gap(stopping, solution->objective);
    if (solution->gap_proven && (last || solution->gap <= wanted)) {
        double *duals = state->sweeper.probabilities;
        double bound = 0;
        reflect(problem, sf_problem_all(problem), duals, duals);
        SF_TRY(sf_dual_bound(problem, &state->passes, duals, &bound));
        reflect(problem, sf_problem_all(problem), duals, duals);
        solution->gap = sf_max(solution->objective - bound, 0);
    }
    solution->converged = solution->gap <= wanted;
    return STEADFIT_OK;
}

static double passes_spent(const class_ascent *state) {
    const double sweep_in_passes = sf_class_sweep_cost(&state->problem) /
                                   sf_pass_cost(&state->design, state->problem.loss.outputs);
    return sweep_in_passes * state->sweeps + (double)state->passes.count / 2;
}

/* A check waits until the sweep's own estimate, corrected by the last check, says it will pass. */
static steadfit_status iterate(class_ascent *state, const sf_stopping *stopping,
                               sf_solution *solution) {
    const sf_problem *problem = &state->problem;
    sf_class_sweeper *sweeper = &state->sweeper;
    const uint64_t key = sf_random(stopping->seed, 0);
    double correction = 0.8;
    solution->converged = false;
    for (bool last = false; !solution->converged && !last;) {
        for (int32_t k = 0; k < problem->loss.outputs && state->intercepts != NULL; k++) {
            sf_move_anchor(&state->intercepts[k], &state->anchors[k]);
        }
        SF_TRY(sf_class_sweep(sweeper, sf_random(key, (uint64_t)solution->iterations++)));
        state->sweeps++;
        const double estimate = sweeper->gap + anchoring(state);
        const double objective = sweeper->loss + sf_penalty_quadratic(problem, sweeper->w);
        last = passes_spent(state) >= stopping->max_passes || !isfinite(estimate);
        if (last || correction * estimate <= sf_allowed_gap(stopping, objective)) {
            SF_TRY(check(state, stopping, last, solution));
            correction = sf_clamp(solution->gap / estimate, correction, 100 * correction);
        }
        SF_TRY(sf_offer_iterate(stopping, sweeper->w, sweeper->probabilities, passes_spent(state)));
    }
    solution->passes += passes_spent(state);
    return STEADFIT_OK;
}

/* The start's slopes are duals too, but give back its coefficients only if it is the optimum. They
 * are shrunk to come as close as they can, so that a poor start is as good as none. */
static steadfit_status start(class_ascent *state, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &state->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    const int32_t classes = problem->loss.outputs;
    const int64_t penalised = sf_problem_penalised(problem);
    double *w = state->sweeper.w;
    double *q = state->sweeper.probabilities;
    double share = 0;
    if (!sf_all_zero(penalised, w)) {
        double *gradient = SF_NEW(&memory, double, sf_problem_size(problem));
        if (memory.failed) {
            return SF_OUT_OF_MEMORY(problem->design->run->error);
        }
        const double lambda = problem->penalty.lambda;
        sf_problem_evaluate(problem, &state->passes,
                            &(sf_point){w, solution->scores, gradient, q, 0});
        state->passes.count++;
        kernels->add(penalised, -lambda, w, gradient); /* which leaves the loss's */
        const double best = -lambda * kernels->dot(penalised, w, gradient) /
                            kernels->dot(penalised, gradient, gradient);
        share = best > 0 ? pow(sf_min(best, 1), START_POWER) : 0;
        for (int64_t j = 0; j < penalised; j++) {
            w[j] = -share / lambda * gradient[j];
        }
        for (int64_t at = 0; at < sf_problem_rows(problem) * classes; at++) {
            q[at] *= share;
        }
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        q[i * classes + (int32_t)problem->targets[i]] += 1 - share;
    }
    return STEADFIT_OK;
}

/* So that the intercepts stay where they are. */
static void place_anchors(class_ascent *state) {
    const sf_problem *problem = &state->problem;
    const int32_t classes = problem->loss.outputs;
    memcpy(state->anchors, state->intercepts, (size_t)classes * sizeof(double));
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        const double pull = state->sweeper.intercept_square * sf_problem_share(problem, i) /
                            problem->penalty.lambda;
        problem->loss.kernels->add(classes, pull, state->sweeper.probabilities + i * classes,
                                   state->anchors);
        state->anchors[(int32_t)problem->targets[i]] -= pull;
    }
}

static void change_view(const sf_design *from, const sf_design *to, int32_t outputs, double *w) {
    if (from->centers != to->centers) {
        sf_design_to_raw(from, outputs, w);
        sf_design_from_raw(to, outputs, w);
    }
}

/* Centring only moves the intercepts, and would fill sparse rows. */
static sf_design view_of(const sf_design *design) {
    return sf_class_sweep_packs(design->x) ? *design
                                           : sf_design_viewed(*design, NULL, design->scales);
}

/* The mean of |z|^2, without the intercept's 1. */
static double mean_square(const sf_problem *problem) {
    SF_SCOPED_ARENA(memory);
    const sf_design design = view_of(problem->design);
    double *squares = SF_NEW(&memory, double, sf_problem_rows(problem));
    if (memory.failed || sf_design_row_squares(&design, squares) != STEADFIT_OK) {
        return INFINITY;
    }
    return sf_max(sf_problem_global_mean(problem, squares) - design.intercept, 0);
}

steadfit_status sf_class_ascent_solve(const sf_problem *problem, const sf_stopping *stopping,
                                      sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int32_t classes = problem->loss.outputs;
    double *w = solution->coefficients;
    SF_TRY(sf_require_footprint(problem->design, classes, (sf_footprint){.scores = 1}));
    class_ascent state = {.design = view_of(problem->design),
                          .anchors = SF_NEW(&memory, double, classes)};
    state.problem = sf_problem_on(*problem, &state.design);
    state.passes = sf_passes_create(&state.design, classes, &memory);
    const double square = mean_square(problem);
    /* Rounding adds up over the rows, and single precision has less range. */
    const bool may_round =
        stopping->tolerance >= ROUNDING_PER_ROW * (1000 + (double)sf_problem_rows(problem)) &&
        square > 1e-8 && square < 1e8;
    state.sweeper = sf_class_sweeper_create(&state.problem, w, may_round, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (!sf_restore_duals(stopping, state.sweeper.probabilities)) {
        change_view(problem->design, &state.design, classes, w);
        SF_TRY(start(&state, solution));
    }
    if (problem->penalty.free_intercept) {
        state.intercepts = w + sf_problem_penalised(problem);
        state.sweeper.intercept_square = INTERCEPT_SHARE * sf_typical_square(problem, square);
        place_anchors(&state);
    }
    SF_TRY(iterate(&state, stopping, solution));
    change_view(&state.design, problem->design, classes, w);
    sf_remove_common_shift(problem, w);
    return STEADFIT_OK;
}

/* Rows hinder each other by their stiffness, unless there are coefficients enough to fit them all.
 * Newton's methods slow with it too, which their costs leave out. */
double sf_class_ascent_cost(const sf_problem *problem) {
    const double stiffness =
        mean_square(problem) / (problem->penalty.lambda * problem->total_weight);
    const double crowding =
        sf_min(1, (double)sf_problem_global_rows(problem) / (double)sf_problem_size(problem));
    const double sweeps = FEWEST_SWEEPS + sqrt(stiffness) + stiffness * crowding * crowding;
    return sweeps * sf_class_sweep_cost(problem) / sf_max(1, pow(stiffness / 10, 0.3));
}

/* That cost is a hope, so it goes first or not at all, and a surer method can take over. */
bool sf_class_ascent_suits(const sf_problem *problem) {
    const double rival = sf_min(sf_newton.cost(problem), sf_newton_cg.cost(problem));
    return FEWEST_SWEEPS * sf_class_sweep_cost(problem) < 2 * rival &&
           sf_class_ascent_cost(problem) < rival;
}
