#include "solvers/proximal/proximal_newton.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "linalg/cholesky.h"
#include "solvers/line_search.h"
#include "solvers/solver.h"

enum { MOST_IDLE_STEPS = 8 };

/* The share of the allowed gap that the KKT residual is aimed at, so that a proof seldom fails. */
static const double MARGIN = 0.6;

/* The same for a slope that must vanish. Balancing the duals adds to it. */
static const double SLACK_SHARE = 0.25;

/* Of the mean slope, as a share of the loss's root, which is about the slopes' size. */
static const double SLOPE_ROUNDING = 1e-14;

/* A step reads its columns twice, so beyond this share one pass over all the rows is cheaper. */
static const double CROWDED = 0.5;

static void choose_method(sf_lasso *lasso, const sf_method *named) {
    const sf_gram_use use = sf_lasso_use_of_gram(&lasso->smooth, lasso->solves);
    const bool by_gram = named != NULL ? named == &sf_proximal_gram : use == SF_GRAM_AT_ONCE;
    lasso->method = by_gram ? &sf_lasso_by_gram : &sf_lasso_by_columns;
    lasso->may_hand_over = named == NULL && use == SF_GRAM_WHEN_CROWDED;
}

/* Without weights the scores need no pass. A regression starts at the mean target, since a loss
 * far above its minimum would swamp the digits of sums that are updated from it. */
static void score_start(sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t penalised = sf_problem_penalised(problem);
    double *intercepts = lasso->now.coefficients + penalised;
    if (problem->penalty.free_intercept && problem->loss.kind->task == SF_REGRESSION &&
        *intercepts == 0) {
        *intercepts = sf_problem_typical_score(problem);
    }
    if (!sf_all_zero(penalised, lasso->now.coefficients)) {
        const sf_pass pass = {.coefficients = lasso->now.coefficients, .scores = lasso->now.scores};
        sf_passes_run(&lasso->passes, pass);
        lasso->solution->passes++;
        return;
    }
    for (int32_t k = 0; k < outputs; k++) {
        for (int64_t i = 0; i < rows; i++) {
            lasso->now.scores[i * outputs + k] =
                problem->penalty.free_intercept ? intercepts[k] : 0;
        }
    }
}

static steadfit_status start_method(sf_lasso *lasso) {
    lasso->solution->method = lasso->method->entry->name;
    lasso->working_count = lasso->penalty.count;
    lasso->steepest_other = 0;
    for (int64_t j = 0; j < lasso->working_count; j++) {
        lasso->working[j] = j;
    }
    return lasso->method->start(lasso);
}

static steadfit_status hand_over(sf_lasso *lasso) {
    lasso->method->release(lasso);
    lasso->workspace = NULL;
    lasso->method = &sf_lasso_by_gram;
    lasso->may_hand_over = false;
    return start_method(lasso);
}

steadfit_status sf_lasso_start(sf_lasso *lasso, const sf_problem *problem,
                               const sf_stopping *stopping, const sf_method *method, int64_t solves,
                               sf_solution *solution) {
    *lasso = (sf_lasso){.smooth = sf_problem_unpenalised(problem),
                        .stopping = stopping,
                        .solution = solution,
                        .solves = solves};

    lasso->damping = SF_LEAST_DAMPING;
    choose_method(lasso, method);

    sf_arena *memory = &lasso->memory;
    const int64_t size = sf_problem_size(problem);
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    lasso->penalty = sf_elastic_net_of(problem, memory);
    lasso->passes = sf_passes_create(problem->design, problem->loss.outputs, memory);
    lasso->now = (sf_point){.coefficients = solution->coefficients,
                            .scores = solution->scores,
                            .curvatures = SF_NEW(memory, double, scores)};
    lasso->before = (sf_point){.coefficients = SF_NEW(memory, double, size),
                               .scores = SF_NEW(memory, double, scores)};
    lasso->slopes = SF_NEW(memory, double, scores);
    lasso->duals = SF_NEW(memory, double, scores);
    lasso->dual_gradient = SF_NEW(memory, double, size);
    lasso->working = SF_NEW(memory, int64_t, size);
    SF_TRY(sf_unpenalised_find(&lasso->free, problem, memory));
    SF_TRY(sf_lasso_size_unpenalised(lasso));
    for (int64_t j = 0; j < size; j++) {
        solution->coefficients[j] =
            sf_elastic_net_confine(&lasso->penalty, j, solution->coefficients[j]);
    }
    score_start(lasso);
    return start_method(lasso);
}

/* The KKT residual at which the gap should meet the stopping rule. Shrinking the duals by a share r
 * costs about r penalty + r^2 loss. With L2, each KKT residual v costs v^2 / (2 l2) instead. */
static double kkt_residual_to_prove(const sf_lasso *lasso, double objective) {
    const sf_elastic_net *penalty = &lasso->penalty;
    const double gap = MARGIN * sf_allowed_gap(lasso->stopping, objective);
    const double loss = lasso->now.objective;
    const double share = sf_min(sf_min(1, sqrt(gap / loss)), gap / fabs(objective - loss));
    double support = 1;
    for (int64_t k = 0; k < lasso->working_count && penalty->l2 > 0; k++) {
        support += lasso->now.coefficients[lasso->working[k]] != 0;
    }
    if (penalty->l1 > 0 || penalty->l2 > 0) {
        return sf_max(share * penalty->l1, sqrt(2 * penalty->l2 * gap / support));
    }
    double least = INFINITY;
    for (int64_t j = 0; j < penalty->count; j++) {
        const double slack = sf_elastic_net_relative(penalty, j, sf_lasso_slack(lasso, j));
        least = slack > 0 ? sf_min(least, slack) : least;
    }
    return isfinite(least) ? SLACK_SHARE * least : 0;
}

/* The intercept's slope is not in the columns' units, so its rounding alone can dwarf a tiny l1. */
static bool is_intercept_at_rounding(const sf_lasso *lasso, int64_t j) {
    return j >= sf_problem_penalised(&lasso->smooth) &&
           fabs(lasso->now.gradient[j]) <= SLOPE_ROUNDING * sqrt(lasso->now.objective);
}

static double kkt_residual_of(const sf_lasso *lasso) {
    const sf_point *now = &lasso->now;
    double worst = sf_max(lasso->steepest_other - lasso->penalty.l1, 0);
    for (int64_t k = 0; k < lasso->working_count; k++) {
        const int64_t j = lasso->working[k];
        if (!is_intercept_at_rounding(lasso, j) &&
            fabs(now->gradient[j]) >= SLACK_SHARE * sf_lasso_slack(lasso, j)) {
            worst = sf_max(
                worst, sf_kkt_residual(&lasso->penalty, j, now->coefficients[j], now->gradient[j]));
        }
    }
    return worst;
}

/* Counts the steps in a row that have gained nothing beyond rounding. */
typedef struct progress {
    double least_objective;
    double least_kkt_residual;
    int idle_steps;
} progress;

static bool is_stuck(progress *made, double objective, double kkt_residual) {
    const bool gained = objective < made->least_objective * (1 - 1e-13) ||
                        kkt_residual < 0.9 * made->least_kkt_residual;
    made->idle_steps = gained ? 0 : made->idle_steps + 1;
    made->least_objective = sf_min(made->least_objective, objective);
    made->least_kkt_residual = sf_min(made->least_kkt_residual, kkt_residual);
    return made->idle_steps >= MOST_IDLE_STEPS;
}

/* Softmax ignores a shift of all the intercepts, or of all the weights of a column without a
 * penalty; as elsewhere, they are made to sum to 0. */
static void center_unpenalised(sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    const int32_t outputs = problem->loss.outputs;
    if (!sf_loss_is_simplex(&problem->loss)) {
        return;
    }
    double intercept_shift = 0;
    bool has_moved_weights = false;
    for (int64_t first = 0; first < sf_problem_size(problem); first += outputs) {
        if (lasso->penalty.factors[first] != 0) {
            continue;
        }
        double *own = lasso->now.coefficients + first;
        double mean = 0;
        for (int32_t k = 0; k < outputs; k++) {
            mean += own[k] / outputs;
        }
        for (int32_t k = 0; k < outputs; k++) {
            own[k] -= mean;
        }
        const bool is_intercept = first >= sf_problem_penalised(problem);
        intercept_shift = is_intercept ? mean : 0;
        has_moved_weights |= !is_intercept;
    }
    if (has_moved_weights) {
        score_start(lasso);
        return;
    }
    for (int64_t i = 0; i < sf_problem_rows(problem) * outputs; i++) {
        lasso->now.scores[i] -= intercept_shift;
    }
}

steadfit_status sf_lasso_solve(sf_lasso *lasso) {
    sf_solution *solution = lasso->solution;
    const double last_pass = solution->passes + lasso->stopping->max_passes;
    progress made = {INFINITY, INFINITY, 0};
    double caution = 1;
    if (lasso->may_hand_over && lasso->crowding > CROWDED) {
        SF_TRY(hand_over(lasso));
    }
    for (;;) {
        sf_lasso_measure_rounding(lasso);
        const double objective = sf_lasso_objective(lasso);
        const double kkt_residual = kkt_residual_of(lasso);
        const double target = kkt_residual_to_prove(lasso, objective);
        const bool over = is_stuck(&made, objective, kkt_residual) || solution->passes >= last_pass;
        /* With the duals at hand, trying a proof takes no pass. */
        const double enough = lasso->dual_state == SF_DUALS_FEASIBLE ? target : 0;
        /* No loss is negative, so one that vanishes is proven whatever its slopes. */
        const bool vanished = objective <= lasso->stopping->floor;
        if (kkt_residual <= sf_max(caution * target, enough) || over || vanished) {
            SF_TRY(sf_lasso_gap(lasso, &solution->gap));
            solution->objective = sf_lasso_objective(lasso);
            const double wanted = sf_allowed_gap(lasso->stopping, solution->objective);
            solution->gap_proven = true;
            solution->converged = solution->gap <= wanted;
            if (solution->converged || over) {
                center_unpenalised(lasso);
                return STEADFIT_OK;
            }
            const double needed = MARGIN * kkt_residual * wanted / solution->gap;
            caution = sf_min(caution, sf_max(needed / target, caution / 100));
        }
        SF_TRY(sf_run_poll(lasso->smooth.design->run, "fitting", NAN));
        SF_TRY(lasso->method->advance(lasso, kkt_residual, caution * target));
        SF_TRY(sf_offer_iterate(lasso->stopping, solution->coefficients, NULL, 0));
    }
}

void sf_lasso_serialise(sf_state *state, sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    if (sf_serialise_flag(state, lasso->method == &sf_lasso_by_gram) && lasso->may_hand_over &&
        !sf_state_check(state, hand_over(lasso))) {
        return;
    }
    SF_SERIALISE(state, lasso->crowding);
    sf_solution_serialise(state, problem, lasso->solution);
    SF_SERIALISE(state, lasso->penalty.l1);
    SF_SERIALISE(state, lasso->now.objective);
    SF_SERIALISE_ARRAY(state, lasso->now.gradient, lasso->penalty.count);
    SF_SERIALISE_ARRAY(state, lasso->now.curvatures, scores);
    SF_SERIALISE_ARRAY(state, lasso->slopes, scores);
    SF_SERIALISE(state, lasso->damping);
    lasso->rows_stale = sf_serialise_flag(state, lasso->rows_stale);
    SF_SERIALISE_ARRAY(state, lasso->duals, scores);
    SF_SERIALISE_ARRAY(state, lasso->dual_gradient, lasso->penalty.count);
    SF_SERIALISE(state, lasso->dual_state);
    SF_SERIALISE(state, lasso->steepest_other);
    if (lasso->unpenalised_sizes != NULL) {
        SF_SERIALISE(state, lasso->rounding);
    }
    lasso->method->serialise(state, lasso);
}

void sf_lasso_release(sf_lasso *lasso) {
    if (lasso->workspace != NULL) {
        lasso->method->release(lasso);
    }
    sf_arena_release(&lasso->memory);
}

static steadfit_status solve_by(const sf_method *method, const sf_problem *problem,
                                const sf_stopping *stopping, sf_solution *solution) {
    sf_lasso lasso __attribute__((cleanup(sf_lasso_release))) = {0};
    SF_TRY(sf_lasso_start(&lasso, problem, stopping, method, 1, solution));
    SF_TRY(sf_lasso_solve(&lasso));
    sf_lasso_catch_up(&lasso);
    return STEADFIT_OK;
}

static steadfit_status solve_by_gram(const sf_problem *problem, const sf_stopping *stopping,
                                     sf_solution *solution) {
    return solve_by(&sf_proximal_gram, problem, stopping, solution);
}

static steadfit_status solve_by_columns(const sf_problem *problem, const sf_stopping *stopping,
                                        sf_solution *solution) {
    return solve_by(&sf_proximal_columns, problem, stopping, solution);
}

static const char *gram_refusal(const sf_problem *problem) {
    return sf_problem_size(problem) > SF_LARGEST_FACTOR ? "its matrix is too large" : NULL;
}

static bool gram_suits(const sf_problem *problem) {
    return !sf_penalty_is_smooth(problem) && sf_lasso_use_of_gram(problem, 1) == SF_GRAM_AT_ONCE;
}

/* It also follows where the Gram matrix fails: its centred copies keep digits that a pass loses on
 * a column that lies far from 0. */
static bool columns_suit(const sf_problem *problem) {
    return !sf_penalty_is_smooth(problem);
}

const sf_method sf_proximal_gram = {
    .name = "gram",
    .needs = SF_NEEDS_SMOOTH_LOSS | SF_NEEDS_SEPARABLE_PENALTY | SF_NEEDS_SOME_PENALTY,
    .refusal = gram_refusal,
    .suits = gram_suits,
    .solve = solve_by_gram,
};

const sf_method sf_proximal_columns = {
    .name = "columns",
    .needs = SF_NEEDS_SMOOTH_LOSS | SF_NEEDS_SEPARABLE_PENALTY | SF_NEEDS_SOME_PENALTY,
    .suits = columns_suit,
    .solve = solve_by_columns,
};

/* ---- Evaluating a point, and shortening a step ---- */

static const double LINE_RESOLUTION = 0.25;
static const double FAR_TOO_LONG = 0.25;

/* The last steps before a proof change F by less than the rounding of its sum. */
static const double OBJECTIVE_ROUNDING = 1e-13;

static sf_totals evaluate_block(const void *context, const sf_block *block) {
    const sf_lasso *lasso = context;
    const sf_problem *problem = &lasso->smooth;
    const sf_loss *loss = &problem->loss;
    const sf_range rows = block->rows;
    const int64_t first = rows.first * loss->outputs;
    double *values = block->scratch[0];
    sf_problem_losses(problem, rows, block->scores, values, lasso->slopes + first,
                      lasso->now.curvatures + first);
    memcpy(block->multipliers, lasso->slopes + first,
           (size_t)(rows.count * loss->outputs) * sizeof(double));
    sf_problem_weigh(problem, rows, loss->outputs, block->multipliers);
    return (sf_totals){{sf_problem_mean(problem, rows, values)}};
}

void sf_lasso_evaluate(sf_lasso *lasso, unsigned flags) {
    const sf_pass pass = {.coefficients = flags & SF_LASSO_RESCORE ? lasso->now.coefficients : NULL,
                          .scores = lasso->now.scores,
                          .map = evaluate_block,
                          .context = lasso,
                          .sum = flags & SF_LASSO_GRADIENT ? lasso->now.gradient : NULL};
    lasso->now.objective = sf_passes_run(&lasso->passes, pass).of[0];
    lasso->solution->passes += flags != 0;
    lasso->rows_stale = false;
    lasso->dual_state = SF_DUALS_STALE;
}

void sf_lasso_catch_up(sf_lasso *lasso) {
    if (lasso->rows_stale) {
        sf_lasso_evaluate(lasso, SF_LASSO_RESCORE | SF_LASSO_GRADIENT);
    }
}

double sf_lasso_objective(const sf_lasso *lasso) {
    return lasso->now.objective + sf_elastic_net_value(&lasso->penalty, lasso->working_count,
                                                       lasso->working, lasso->now.coefficients);
}

void sf_lasso_damp(const sf_lasso *lasso, sf_range rows) {
    const int64_t end = sf_loss_is_simplex(&lasso->smooth.loss) ? 0 : rows.first + rows.count;
    const double least = lasso->damping;
    for (int64_t i = rows.first; i < end; i++) {
        lasso->now.curvatures[i] = sf_max(lasso->now.curvatures[i], least);
    }
}

static int64_t score_count(const sf_lasso *lasso) {
    return sf_problem_rows(&lasso->smooth) * lasso->smooth.loss.outputs;
}

void sf_lasso_mark(sf_lasso *lasso) {
    for (int64_t k = 0; k < lasso->working_count; k++) {
        lasso->before.coefficients[lasso->working[k]] = lasso->now.coefficients[lasso->working[k]];
    }
    memcpy(lasso->before.scores, lasso->now.scores, (size_t)score_count(lasso) * sizeof(double));
    lasso->before.objective = sf_lasso_objective(lasso);
}

static sf_line_derivatives penalty_along(const void *context, double step) {
    const sf_lasso *lasso = context;
    sf_line_derivatives sum = {0, 0};
    for (int64_t k = 0; k < lasso->working_count; k++) {
        const int64_t j = lasso->working[k];
        const double change = lasso->now.coefficients[j] - lasso->before.coefficients[j];
        const double value = lasso->before.coefficients[j] + step * change;
        /* At 0 it is the slope on arriving. */
        sum.slope += change * sf_elastic_net_slope(&lasso->penalty, j,
                                                   value != 0 ? value : copysign(0, -change));
        sum.curvature += change * change * lasso->penalty.factors[j] * lasso->penalty.l2;
    }
    return sum;
}

/* A step of 0 also undoes a change that overflowed. */
static double moved(double start, double step, double change) {
    return step > 0 ? start + step * change : start;
}

static double shorten(sf_lasso *lasso, double model_change) {
    const sf_point *before = &lasso->before;
    const sf_point *now = &lasso->now;
    lasso->smooth.loss.kernels->add(score_count(lasso), -1, before->scores, now->scores);
    const sf_line line = {.scores = before->scores,
                          .score_direction = now->scores,
                          .slope = model_change,
                          .longest = 1,
                          .resolution = LINE_RESOLUTION,
                          .penalty = penalty_along,
                          .context = lasso};
    const double step = sf_line_minimum(&lasso->smooth, &lasso->passes, &line);
    for (int64_t k = 0; k < lasso->working_count; k++) {
        const int64_t j = lasso->working[k];
        const double change = now->coefficients[j] - before->coefficients[j];
        now->coefficients[j] = sf_elastic_net_confine(&lasso->penalty, j,
                                                      moved(before->coefficients[j], step, change));
    }
    for (int64_t i = 0; i < score_count(lasso); i++) {
        now->scores[i] = moved(before->scores[i], step, now->scores[i]);
    }
    sf_lasso_evaluate(lasso, 0);
    return step;
}

double sf_lasso_line_search(sf_lasso *lasso, double model_change) {
    const double level =
        lasso->before.objective * (1 + OBJECTIVE_ROUNDING) + lasso->stopping->floor;
    const double foreseen = sf_min(0, model_change);
    const double step =
        sf_meets_armijo(sf_lasso_objective(lasso) - level, foreseen) ? 1 : shorten(lasso, foreseen);
    /* A step that was far too long leant on rows where the loss is straight. */
    if (step < FAR_TOO_LONG && foreseen < 0) {
        lasso->damping = sf_min(lasso->damping / sf_max(step, 1e-9), 1);
    } else if (step == 1) {
        lasso->damping = sf_max(lasso->damping / 4, SF_LEAST_DAMPING);
    }
    return step;
}
