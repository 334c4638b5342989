#include "solvers/smooth/descent.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "objective/duality.h"
#include "solvers/line_search.h"

enum { MOST_IDLE_STEPS = 4 };

static const double OBJECTIVE_NOISE = 1024 * DBL_EPSILON;

/* A decrement is an estimate, so it must beat the stopping rule by this factor. */
static const double DECREMENT_MARGIN = 1e-2;

/* Where an estimate suffices, the duality gap may still be only this many times the stopping rule.
 */
static const double CASUAL_SLACK = 300;

static double dot(const sf_descent *descent, const double *a, const double *b) {
    return descent->problem->loss.kernels->dot(sf_problem_size(descent->problem), a, b);
}

/* Under a log link, a score of 0 may be any number of Newton steps from the targets' size. */
static void start_from_constant(const sf_problem *problem, sf_solution *solution) {
    double score = 0;
    if (sf_has_log_link(problem->loss.kind) && problem->penalty.free_intercept) {
        score = solution->coefficients[sf_problem_penalised(problem)] =
            sf_problem_typical_score(problem);
    }
    for (int64_t i = 0; i < sf_problem_rows(problem) * problem->loss.outputs; i++) {
        solution->scores[i] = score;
    }
}

steadfit_status sf_descent_start(sf_descent *descent, const sf_problem *problem,
                                 const sf_stopping *stopping, sf_solution *solution,
                                 sf_arena *memory) {
    const int64_t size = sf_problem_size(problem);
    const int64_t score_count = sf_problem_rows(problem) * problem->loss.outputs;
    double *curvatures = problem->loss.kind->quadratic ? NULL : SF_NEW(memory, double, score_count);
    *descent =
        (sf_descent){.problem = problem,
                     .stopping = stopping,
                     .solution = solution,
                     .passes = sf_passes_create(problem->design, problem->loss.outputs, memory),
                     .now = {solution->coefficients, solution->scores, SF_NEW(memory, double, size),
                             curvatures, 0},
                     .before = {SF_NEW(memory, double, size), SF_NEW(memory, double, score_count),
                                SF_NEW(memory, double, size), curvatures, 0},
                     .direction = SF_NEW(memory, double, size),
                     .has_gap = problem->penalty.lambda > 0 && (sf_penalty_is_separable(problem) ||
                                                                sf_penalty_convexity(problem) > 0),
                     .decrement = INFINITY,
                     .next_proof = INFINITY,
                     .least_squares = INFINITY,
                     .least_objective = INFINITY};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (descent->has_gap && sf_penalty_convexity(problem) == 0) {
        SF_TRY(sf_unpenalised_find(&descent->unpenalised, problem, memory));
    }
    solution->converged = false;
    if (sf_all_zero(size, solution->coefficients)) {
        start_from_constant(problem, solution);
        sf_problem_evaluate_scored(problem, &descent->passes, &descent->now);
    } else {
        sf_problem_evaluate(problem, &descent->passes, &descent->now);
    }
    return STEADFIT_OK;
}

/* However strong the penalty, a free intercept has only the loss's curvature. */
static double intercept_shortfall(const sf_descent *descent, const double *gradient) {
    const sf_problem *problem = descent->problem;
    const double curvature = sf_problem_curvature(problem);
    if (!problem->penalty.free_intercept || !(problem->penalty.lambda > curvature)) {
        return 0;
    }
    const double *slopes = gradient + sf_problem_penalised(problem);
    const double squares = problem->loss.kernels->dot(problem->loss.outputs, slopes, slopes);
    return squares * (1 / curvature - 1 / problem->penalty.lambda) / 2;
}

/* With every coefficient penalised this is the duality gap at a = -slope. */
double sf_descent_gap_at(const sf_descent *descent, const double *gradient) {
    if (descent->has_gap) {
        return sf_penalty_conjugate(descent->problem, gradient, 1) +
               intercept_shortfall(descent, gradient);
    }
    return dot(descent, gradient, gradient) == 0 ? 0 : INFINITY;
}

static double gradient_gap(const sf_descent *descent) {
    return sf_descent_gap_at(descent, descent->now.gradient);
}

/* Where coefficients have no penalty, the duals must first be moved to suit them, which takes a
 * pass. A rounded loss is spared that: its caller proves the gap of the loss itself. */
static steadfit_status duality_gap(sf_descent *descent, double *gap) {
    const sf_problem *problem = descent->problem;
    const bool all_penalised = !problem->penalty.free_intercept && descent->unpenalised.count == 0;
    *gap = gradient_gap(descent);
    if (all_penalised || *gap == 0 || problem->loss.rounding > 0) {
        return STEADFIT_OK;
    }
    double *duals = descent->before.scores; /* which the next step overwrites anyway */
    bool feasible = true;
    double bound = 0;
    sf_duals_at(problem, descent->now.scores, duals);
    if (descent->unpenalised.count > 0) {
        SF_TRY(sf_unpenalised_balance(&descent->unpenalised, descent->now.curvatures, duals,
                                      &feasible));
    }
    if (feasible) {
        SF_TRY(sf_dual_bound(problem, &descent->passes, duals, &bound));
    }
    *gap = sf_max(descent->now.objective - bound, 0);
    return STEADFIT_OK;
}

steadfit_status sf_descent_check(sf_descent *descent, bool *over) {
    sf_solution *solution = descent->solution;
    const sf_run *run = descent->problem->design->run;
    if (!isfinite(descent->now.objective)) {
        return SF_FAIL(run->error, STEADFIT_FIT_FAILED,
                       "the values are so large that the objective overflows; rescale the data");
    }
    const double wanted = sf_allowed_gap(descent->stopping, descent->now.objective);
    const double estimate = gradient_gap(descent);
    if (descent->stopping->estimate_suffices && descent->unpenalised.count == 0) {
        solution->gap = estimate;
        solution->gap_proven = false;
        solution->converged = solution->gap <= wanted;
    } else if (estimate <= sf_min(wanted, descent->next_proof)) {
        SF_TRY(duality_gap(descent, &solution->gap));
        solution->gap_proven = true;
        solution->converged = solution->gap <= wanted;
        descent->next_proof = estimate * sf_clamp(wanted / solution->gap, 0.01, 0.5);
    }
    *over = solution->converged || (double)descent->passes.count >= descent->stopping->max_passes;
    if (descent->step != 0 && !*over) {
        SF_TRY(sf_offer_iterate(descent->stopping, descent->now.coefficients, NULL,
                                (double)descent->passes.count));
    }
    return sf_run_poll(run, "fitting", NAN);
}

bool sf_descent_is_stuck(const sf_descent *descent) {
    return descent->idle_steps >= MOST_IDLE_STEPS;
}

bool sf_descent_meets_decrement(sf_descent *descent) {
    descent->decrement = fabs(dot(descent, descent->now.gradient, descent->direction)) / 2;
    /* With a tiny lambda, rounding in the gradient can keep the duality gap out of reach. */
    const bool no_proof = !descent->has_gap || sf_descent_is_stuck(descent);

    const double wanted = sf_allowed_gap(descent->stopping, descent->now.objective);
    /* A borrowed Hessian can have curvature that this problem lacks, and hide a slope. */
    const bool casual =
        descent->stopping->estimate_suffices && gradient_gap(descent) <= CASUAL_SLACK * wanted;
    if (!(casual || no_proof) ||
        !(descent->decrement <= (casual ? 1 : DECREMENT_MARGIN) * wanted)) {
        return false;
    }
    descent->solution->gap = descent->decrement;
    descent->solution->gap_proven = false;
    descent->solution->converged = true;
    return true;
}

static void move_to(sf_descent *descent, double step, sf_point *point) {
    for (int64_t j = 0; j < sf_problem_size(descent->problem); j++) {
        point->coefficients[j] = descent->now.coefficients[j] + step * descent->direction[j];
    }
    descent->step = step;
    sf_problem_evaluate(descent->problem, &descent->passes, point);
}

/* Near the optimum the objective is all rounding, and only the slope can judge a step. */
static bool is_good_step(const sf_descent *descent, const sf_point *trial, double slope) {
    const double change = trial->objective - descent->now.objective;
    if (fabs(change) <= OBJECTIVE_NOISE * descent->now.objective) {
        return dot(descent, trial->gradient, descent->direction) <= -slope;
    }
    return sf_meets_armijo(change, slope);
}

static bool is_clear_slope(const sf_descent *descent, double slope) {
    return -slope > 1e3 * OBJECTIVE_NOISE * descent->now.objective;
}

static void blend(int64_t count, double share, const double *from, double *to) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i] + share * (to[i] - from[i]);
    }
}

/* A quadratic's gradient is linear along the line, so a whole step that misses the minimum gives
 * it for nothing. Short of rounding, that is; then the step is judged as any other. */
static bool slide_to_minimum(sf_descent *descent, sf_point *trial, double slope) {
    const sf_problem *problem = descent->problem;
    const double step = slope / (slope - dot(descent, trial->gradient, descent->direction));
    if (!problem->loss.kind->quadratic || !is_clear_slope(descent, slope) ||
        !(step > 1e-3 && step < 4) || fabs(step - 1) < 0.01) {
        return false;
    }
    blend(sf_problem_size(problem), step, descent->now.coefficients, trial->coefficients);
    blend(sf_problem_size(problem), step, descent->now.gradient, trial->gradient);
    blend(sf_problem_rows(problem), step, descent->now.scores, trial->scores);
    sf_point scored = {.coefficients = trial->coefficients, .scores = trial->scores};
    sf_problem_evaluate_scored(problem, &descent->passes, &scored);
    trial->objective = scored.objective;
    descent->step = step;
    return true;
}

static sf_line_derivatives penalty_along(const void *at_start, double step) {
    const sf_line_derivatives *start = at_start;
    return (sf_line_derivatives){start->slope + step * start->curvature, start->curvature};
}

static double line_minimum(sf_descent *descent, const double *score_direction, double slope) {
    const sf_problem *problem = descent->problem;
    const sf_line_derivatives penalty = {
        sf_penalty_inner(problem, descent->now.coefficients, descent->direction),
        sf_penalty_inner(problem, descent->direction, descent->direction)};
    const sf_line line = {.scores = descent->now.scores,
                          .score_direction = score_direction,
                          .slope = slope,
                          .longest = INFINITY,
                          .penalty = penalty_along,
                          .context = &penalty};
    return sf_line_minimum(problem, &descent->passes, &line);
}

static void note_progress(sf_descent *descent) {
    const double squares = dot(descent, descent->now.gradient, descent->now.gradient);
    const bool fell = descent->now.objective < descent->least_objective * (1 - OBJECTIVE_NOISE);
    descent->idle_steps =
        fell || squares < descent->least_squares / 2 ? 0 : descent->idle_steps + 1;
    descent->least_squares = fell ? squares : sf_min(descent->least_squares, squares);
    descent->least_objective = sf_min(descent->least_objective, descent->now.objective);
}

void sf_descent_step(sf_descent *descent) {
    const double slope = dot(descent, descent->now.gradient, descent->direction);
    sf_point trial = descent->before;
    bool search = descent->problem->loss.rounding > 0; /* where a whole step is seldom right */
    bool overshot = false;
    if (!search) {
        move_to(descent, 1, &trial);
        search = !slide_to_minimum(descent, &trial, slope) && !is_good_step(descent, &trial, slope);
        overshot = isfinite(trial.objective) && is_clear_slope(descent, slope);
    }
    if (search) {
        if (overshot) { /* the failed step shows how the scores move */
            const int64_t count =
                sf_problem_rows(descent->problem) * descent->problem->loss.outputs;
            descent->problem->loss.kernels->add(count, -1, descent->now.scores, trial.scores);
        } else {
            sf_passes_run(&descent->passes,
                          (sf_pass){.coefficients = descent->direction, .scores = trial.scores});
        }
        move_to(descent, line_minimum(descent, trial.scores, slope), &trial);
    }
    descent->before = descent->now;
    descent->now = trial;
    descent->decrement = INFINITY;
    descent->solution->iterations++;
    note_progress(descent);
}

steadfit_status sf_descent_finish(sf_descent *descent) {
    const sf_problem *problem = descent->problem;
    sf_solution *solution = descent->solution;
    if (!solution->converged) {
        solution->gap_proven = descent->has_gap;
        solution->gap = descent->decrement;
        if (solution->gap_proven) {
            SF_TRY(duality_gap(descent, &solution->gap));
        }
        solution->gap = sf_min(descent->now.objective, solution->gap);
    }
    if (descent->now.coefficients != solution->coefficients) {
        memcpy(solution->coefficients, descent->now.coefficients,
               (size_t)sf_problem_size(problem) * sizeof(double));
        memcpy(solution->scores, descent->now.scores,
               (size_t)(sf_problem_rows(problem) * problem->loss.outputs) * sizeof(double));
    }
    solution->objective = descent->now.objective;
    solution->passes += (double)descent->passes.count;
    return STEADFIT_OK;
}
