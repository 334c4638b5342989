/* Near a minimum, Newton's steps vanish quickly. Under separation each moves the decided rows'
 * scores by about 1, and always their own way. Such a step is itself the direction sought. */
#include "fit/separation.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "objective/categories.h"
#include "solvers/smooth/hessian.h"
#include "solvers/unpenalised.h"

enum { STEPS = 4, MOST_COEFFICIENTS = 4096 };

/* Any tighter, and the decided rows' curvature could be lost in the Hessian's rounding. */
static const double TOLERANCE = 1e-7;

/* With one Hessian for all of them, step k under separation still moves a score by about 1 / k. */
static const double LEAST_MOVE = 0.1;

/* The share of the largest move, or of the largest effect, that counts as none. */
static const double NEGLIGIBLE = 0.01;

typedef struct stepping {
    const sf_problem *problem;
    sf_passes passes;
    sf_point point;
    sf_hessian hessian;
    double *moves; /* of the scores, by the last step; that is left in the point's gradient */
} stepping;

static void release(stepping *work) {
    sf_arena_release(&work->hessian.memory);
}

/* How far the step moves the row towards a loss that it never reaches, at the least and most. */
static sf_limits progress_of(const stepping *work, int64_t row) {
    const sf_loss *loss = &work->problem->loss;
    const double target = work->problem->targets[row];
    const double *moves = work->moves + row * loss->outputs;
    if (sf_has_log_link(loss->kind)) {
        const double progress = target == 0 ? -moves[0] : -fabs(moves[0]);
        return (sf_limits){progress, progress};
    }
    if (!sf_loss_is_simplex(loss)) {
        return (sf_limits){target * moves[0], target * moves[0]};
    }
    sf_limits progress = {0, 0};
    for (int32_t k = 0; k < loss->outputs; k++) {
        progress.low = sf_min(progress.low, moves[(int32_t)target] - moves[k]);
        progress.high = sf_max(progress.high, moves[(int32_t)target] - moves[k]);
    }
    return progress;
}

static sf_limits take_step(stepping *work) {
    const sf_problem *problem = work->problem;
    double *step = work->point.gradient;
    sf_hessian_solve(&work->hessian, step);
    for (int64_t j = 0; j < sf_problem_size(problem); j++) {
        step[j] = -step[j];
        work->point.coefficients[j] += step[j];
    }
    sf_passes_run(&work->passes, (sf_pass){.coefficients = step, .scores = work->moves});
    double worst_and_best[2] = {0, 0};
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        if (sf_problem_weight(problem, i) > 0) {
            const sf_limits progress = progress_of(work, i);
            worst_and_best[0] = sf_max(worst_and_best[0], -progress.low);
            worst_and_best[1] = sf_max(worst_and_best[1], progress.high);
        }
    }
    sf_rows_max_array(problem->design->x, 2, worst_and_best);
    return (sf_limits){-worst_and_best[0], worst_and_best[1]};
}

/* Leaves `rows` at 0 unless the steps show a separation. */
static steadfit_status step_on(stepping *work, int64_t *rows) {
    const sf_problem *problem = work->problem;
    sf_limits progress = {0, INFINITY};
    for (int k = 0; k < STEPS && progress.high >= LEAST_MOVE; k++) {
        sf_problem_evaluate(problem, &work->passes, &work->point);
        if (k == 0) {
            SF_TRY(sf_hessian_update(&work->hessian, (sf_hessian_plan){.sample = INFINITY},
                                     work->point.curvatures));
        }
        progress = take_step(work);
    }
    if (!(progress.high >= LEAST_MOVE && -progress.low <= NEGLIGIBLE * LEAST_MOVE)) {
        return STEADFIT_OK;
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        *rows += sf_problem_weight(problem, i) > 0 &&
                 progress_of(work, i).high > NEGLIGIBLE * LEAST_MOVE;
    }
    *rows = sf_rows_count(problem->design->x, *rows);
    return STEADFIT_OK;
}

/* Names the features whose weights, as the model shows them, move along the direction. */
static steadfit_status name_features(const sf_fit *fit, double *direction,
                                     sf_separation *separation) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t columns = problem->design->x->columns;
    const double *fixed = problem->design->fixed_spreads;
    double *effects = NULL;
    SF_TRY(sf_level_shares(problem, &memory, &effects));
    const double *variances = effects + columns;
    sf_design_to_raw(problem->design, outputs, direction);
    sf_measure_from_references(problem, direction);
    double largest = LEAST_MOVE * NEGLIGIBLE;
    for (int64_t j = 0; j < columns; j++) {
        const double spread = fixed != NULL && fixed[j] > 0 ? fixed[j] : sqrt(variances[j]);
        const double weight = problem->loss.kernels->largest_size(outputs, direction + j * outputs);
        effects[j] = variances[j] > 0 ? weight * spread : 0;
        largest = sf_max(largest, effects[j]);
    }
    for (int64_t j = 0; j < columns; j++) {
        if (effects[j] > NEGLIGIBLE * largest && separation->count++ < SF_MOST_SEPARATING) {
            separation->features[separation->count - 1] = j;
        }
    }
    return STEADFIT_OK;
}

/* `start` is NULL, or a solution of the problem. The direction is valid if any rows are decided. */
static steadfit_status find_direction(const sf_problem *problem, const double *start,
                                      sf_arena *memory, double **direction, int64_t *rows) {
    const int64_t size = sf_problem_size(problem);
    const int64_t scores = sf_problem_rows(problem) * problem->loss.outputs;
    stepping work __attribute__((cleanup(release))) = {
        .problem = problem,
        .passes = sf_passes_create(problem->design, problem->loss.outputs, memory),
        .point = {.coefficients = SF_NEW(memory, double, size),
                  .scores = SF_NEW(memory, double, scores),
                  .gradient = SF_NEW(memory, double, size),
                  .curvatures = SF_NEW(memory, double, scores)},
        .hessian.problem = problem,
        .moves = SF_NEW(memory, double, scores)};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    *direction = work.point.gradient;
    if (start != NULL) {
        memcpy(work.point.coefficients, start, (size_t)size * sizeof *start);
    } else {
        const sf_stopping stopping = sf_stopping_for(problem, TOLERANCE);
        SF_TRY(sf_solve(
            problem, &stopping, NULL,
            &(sf_solution){.coefficients = work.point.coefficients, .scores = work.point.scores}));
    }
    return step_on(&work, rows);
}

static bool can_factor(const sf_problem *problem) {
    return sf_problem_size(problem) <= MOST_COEFFICIENTS &&
           isfinite(sf_hessian_cost(problem, (sf_hessian_plan){.sample = INFINITY}));
}

/* A bound that the solution does not reach is not what stopped it. Check `memory`. */
static const sf_limits *active_bounds(const sf_fit *fit, sf_arena *memory) {
    const sf_problem *problem = &fit->problem;
    sf_limits *active = SF_NEW(memory, sf_limits, problem->design->x->columns);
    for (int64_t j = 0; j < problem->design->x->columns && active != NULL; j++) {
        active[j] = sf_penalty_binds(problem, j, fit->solution.coefficients[j])
                        ? problem->penalty.bounds[j]
                        : (sf_limits){-INFINITY, INFINITY};
    }
    return active;
}

/* Beside a penalty or bounds. Whether columns separate does not depend on the others. */
static steadfit_status search_part(const sf_fit *fit, bool has_penalty, sf_arena *memory,
                                   double **direction, int64_t *rows) {
    sf_problem whole = fit->problem;
    const int32_t outputs = whole.loss.outputs;
    if (!has_penalty) {
        whole.penalty.factors = SF_NEW(memory, double, sf_design_width(whole.design));
    }
    if (whole.penalty.bounds != NULL) {
        whole.penalty.bounds = active_bounds(fit, memory);
    }
    *direction = SF_NEW(memory, double, sf_problem_size(&whole));
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_unpenalised part;
    SF_TRY(sf_unpenalised_find(&part, &whole, memory));
    if (part.count == 0 || !can_factor(&part.problem)) {
        return STEADFIT_OK;
    }
    double *own = NULL;
    SF_TRY(find_direction(&part.problem, NULL, memory, &own, rows));
    for (int64_t j = 0; j < part.count; j++) {
        memcpy(*direction + part.columns[j] * outputs, own + j * outputs,
               (size_t)outputs * sizeof *own);
    }
    return STEADFIT_OK;
}

steadfit_status sf_find_separation(const sf_fit *fit, sf_separation *separation) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const sf_loss_kind *loss = problem->loss.kind;
    const bool has_penalty = problem->penalty.lambda > 0 || problem->penalty.l1 > 0;
    const bool may_run_off =
        loss->never_zero || (sf_has_log_link(loss) && !loss->needs_positive_targets);
    *separation = (sf_separation){0};
    if (!may_run_off || !sf_fit_is_exact(fit) ||
        (has_penalty && problem->penalty.factors == NULL)) {
        return STEADFIT_OK;
    }
    double *direction = NULL;
    if (has_penalty || problem->penalty.bounds != NULL) {
        SF_TRY(search_part(fit, has_penalty, &memory, &direction, &separation->rows));
    } else if (can_factor(problem)) {
        const double tolerance = fit->stopping.tolerance;
        const bool is_near = fit->solution.converged && fit->spec->warm_start == NULL &&
                             tolerance >= TOLERANCE && tolerance <= 100 * TOLERANCE;
        SF_TRY(find_direction(problem, is_near ? fit->solution.coefficients : NULL, &memory,
                              &direction, &separation->rows));
    }
    return separation->rows > 0 ? name_features(fit, direction, separation) : STEADFIT_OK;
}
