#include "fit/l1_path.h"

#include <string.h>

#include "base/error.h"
#include "fit/fit.h"
#include "fit/validation.h"
#include "solvers/proximal/path.h"

/* Covers the error in the empty model's gradient, so that the first point is truly empty. */
static const double TOP_MARGIN = 1e-6;

static sf_path_check choose_check(const sf_fit *fit, sf_path_check asked) {
    const sf_problem *problem = &fit->problem;
    const bool can_step = problem->loss.outputs == 1 && fit->data->groups == NULL;
    const bool tall = sf_policy_takes_support((double)sf_problem_global_rows(problem),
                                              (double)sf_design_width(problem->design));
    if (asked != SF_CHECK_BY_SHAPE) {
        return asked;
    }
    return can_step && tall ? SF_CHECK_ON_SUPPORT : SF_CHECK_BY_FOLDS;
}

/* One setting of the loss serves the whole path, or its losses could not be compared. It is learned
 * half way down a path that has the setting of the empty model. */
static steadfit_status learn_setting(sf_fit *fit) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_PATH(walk);
    sf_problem *problem = &fit->problem;
    sf_unpenalised part;
    SF_TRY(sf_unpenalised_find(&part, problem, &memory));
    if (sf_problem_size(&part.problem) == 0) {
        part.design.intercept = part.problem.penalty.free_intercept = true;
    }
    SF_TRY(sf_learn_loss_parameter(&part.problem, &fit->solution));
    problem->loss = part.problem.loss;
    SF_TRY(sf_path_start(&walk, problem, &fit->stopping, NULL, 1));
    problem->penalty.l1 = walk.top * sqrt(fit->spec->path.ratio);
    memset(fit->solution.coefficients, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    return sf_learn_loss_parameter(problem, &fit->solution);
}

/* Among the listed coefficients, which are in order, or without a list among the first so many. */
static int64_t support_among(const sf_fit *fit, const double *coefficients, int64_t count,
                             const int64_t *listed) {
    const int32_t outputs = fit->problem.loss.outputs;
    int64_t support = 0;
    for (int64_t k = 0, end = 0; k < count; k++) {
        const int64_t j = listed != NULL ? listed[k] : k;
        if (coefficients[j] != 0 && j >= end && j < fit->data->x.columns * outputs) {
            support++;
            end = (j / outputs + 1) * outputs;
        }
    }
    return support;
}

int64_t sf_support_of(const sf_fit *fit, const double *coefficients) {
    return support_among(fit, coefficients, fit->data->x.columns * fit->problem.loss.outputs, NULL);
}

static steadfit_status record(const sf_fit *fit, const sf_path *walk, sf_l1_point *point) {
    const sf_solution *solution = &walk->solution;
    const int32_t outputs = fit->problem.loss.outputs;
    const sf_lasso *lasso = &walk->lasso;
    const int64_t support =
        support_among(fit, solution->coefficients, lasso->working_count, lasso->working);
    const int64_t count = (support + 1) * outputs;
    *point = (sf_l1_point){.l1 = lasso->penalty.l1,
                           .objective = solution->objective,
                           .gap = solution->gap,
                           .converged = solution->converged,
                           .support = support,
                           .train_loss = sf_max(lasso->now.objective, 0),
                           .loss = NAN,
                           .standard_error = NAN,
                           .error = NAN,
                           .places = SF_NEW(fit->memory, int64_t, count),
                           .values = SF_NEW(fit->memory, double, count)};
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t k = 0; k < lasso->working_count; k++) {
        const int64_t j = lasso->working[k];
        if (solution->coefficients[j] != 0) {
            point->places[point->count] = j;
            point->values[point->count++] = solution->coefficients[j];
        }
    }
    return STEADFIT_OK;
}

void sf_l1_point_expand(const sf_l1_point *point, int64_t size, double *coefficients) {
    memset(coefficients, 0, (size_t)size * sizeof *coefficients);
    for (int64_t k = 0; k < point->count; k++) {
        coefficients[point->places[k]] = point->values[k];
    }
}

/* What leaves together, and room for each row's held-out result. */
typedef struct holding {
    sf_held_out_request request;
    sf_units units;
    sf_held_out rows;
} holding;

static steadfit_status start_holding(const sf_fit *fit, sf_arena *memory, holding *held) {
    const int64_t rows = sf_problem_rows(&fit->problem);
    held->request = sf_fit_request(fit, SF_FOR_REFIT);
    held->units = sf_units_create(&fit->problem, &held->request.sampling, memory);
    held->rows = (sf_held_out){.scores = SF_NEW(memory, double, (rows * fit->problem.loss.outputs)),
                               .losses = SF_NEW(memory, double, rows),
                               .alone = held->units.alone};
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

static steadfit_status hold_out_on_support(holding *held, const sf_solution *solution) {
    sf_validator *validator = NULL;
    held->request.estimator = &sf_support_alo;
    SF_TRY(sf_validator_create(&held->request, SF_SURVEY, &validator));
    const steadfit_status status = sf_validator_survey_at(validator, solution);
    const sf_held_out *found = sf_validator_result(validator);
    const size_t bytes = (size_t)sf_problem_rows(held->request.problem) * sizeof(double);
    held->rows = (sf_held_out){.method = found->method,
                               .estimator = found->estimator,
                               .how = found->how,
                               .scores = memcpy(held->rows.scores, found->scores, bytes),
                               .losses = memcpy(held->rows.losses, found->losses, bytes),
                               .alone = held->units.alone,
                               .refitted = found->refitted};
    sf_validator_free(validator);
    return status;
}

static steadfit_status step_on_support(sf_fit *fit, sf_path *walk, holding *held,
                                       sf_l1_point *point) {
    fit->problem.penalty.l1 = point->l1;
    sf_lasso_catch_up(&walk->lasso);
    SF_TRY(hold_out_on_support(held, &walk->solution));
    sf_estimate loss;
    SF_TRY(sf_held_out_loss(fit, &held->rows, &loss));
    point->loss = loss.value;
    point->standard_error = sf_standard_error(loss);
    point->error = sf_l1_error_rate(fit, fit->problem.weights, held->rows.scores);
    return STEADFIT_OK;
}

/* NaN never wins, and a tie goes to the stronger penalty. */
static void rank_points(sf_l1_path *path) {
    const sf_l1_point *points = path->points;
    double least = INFINITY;
    path->best = -1;
    for (int64_t k = 0; k < path->count; k++) {
        path->best = points[k].loss < least ? k : path->best;
        least = sf_min(least, points[k].loss);
    }
    path->within_one_se = path->best;
    for (int64_t k = path->best - 1; k >= 0; k--) {
        if (points[k].loss <= least + points[path->best].standard_error) {
            path->within_one_se = k;
        }
    }
}

static void keep_point(sf_state *state, const sf_fit *fit, sf_l1_point *point) {
    const int64_t size = sf_problem_size(&fit->problem);
    double *const figures[] = {&point->l1,         &point->objective, &point->gap,
                               &point->train_loss, &point->loss,      &point->standard_error,
                               &point->error};
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++) {
        SF_KEEP(state, *figures[k]);
    }
    point->converged = sf_keep_flag(state, point->converged);
    point->support = sf_keep_count(state, point->support, size);
    point->count = sf_keep_count(state, point->count, size);
    if (sf_is_restoring(state)) {
        point->places = SF_NEW(fit->memory, int64_t, point->count);
        point->values = SF_NEW(fit->memory, double, point->count);
        sf_state_check_memory(state, fit->memory);
    }
    sf_keep_positions(state, point->places, point->count, size);
    SF_KEEP_ARRAY(state, point->values, point->count);
}

typedef struct walking {
    const sf_fit *fit;
    sf_path *walk;
    sf_l1_path *path;
    int64_t points;
} walking;

static void keep_walking(sf_state *state, void *context) {
    const walking *work = context;
    sf_l1_path *path = work->path;
    path->count = sf_keep_count(state, path->count, work->points);
    path->check =
        sf_keep_flag(state, path->check == SF_CHECK_BY_FOLDS) ? SF_CHECK_BY_FOLDS : path->check;
    for (int64_t k = 0; k < path->count; k++) {
        keep_point(state, work->fit, &path->points[k]);
    }
    sf_path_keep(state, work->walk);
}

/* To the end: useless columns in large units can have decades of l1 before useful ones enter. */
static steadfit_status walk_path(sf_fit *fit, const sf_path_spec *plan, holding *held,
                                 sf_l1_path *path) {
    SF_SCOPED_PATH(walk);
    const int64_t points = plan->points;
    SF_TRY(sf_path_start(&walk, &fit->problem, &fit->stopping, fit->spec->method, points));
    if (!(walk.top > 0)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                       "%s: no penalised column is correlated with the target, so every l1 gives "
                       "the empty model",
                       fit->data->name);
    }
    walking work = {fit, &walk, path, points};
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, sf_fit_run(fit)->stages, "path", keep_walking, &work));
    while (path->count < points) {
        const double done = (double)path->count / (double)(points - 1);
        sf_l1_point *point = &path->points[path->count++];
        SF_TRY(sf_run_poll(sf_fit_run(fit), "tracing the path", done));
        const double share = done > 0 ? pow(plan->ratio, done) : 1 + TOP_MARGIN;
        SF_TRY(sf_path_solve(&walk, walk.top * share));
        SF_TRY(record(fit, &walk, point));
        if (path->check == SF_CHECK_ON_SUPPORT) {
            SF_TRY(step_on_support(fit, &walk, held, point));
            if (isnan(point->loss) && plan->check == SF_CHECK_BY_SHAPE) {
                path->check = SF_CHECK_BY_FOLDS;
            }
        }
        SF_TRY(sf_stage_mark(&stage));
    }
    fit->solution.method = walk.solution.method;
    fit->solution.iterations += walk.solution.iterations;
    fit->solution.passes += walk.solution.passes;
    return STEADFIT_OK;
}

steadfit_status sf_trace_l1_path(sf_fit *fit, const sf_path_spec *plan) {
    SF_SCOPED_ARENA(memory);

    sf_l1_path *path = SF_NEW(fit->memory, sf_l1_path, 1);
    sf_l1_point *listed = SF_NEW(fit->memory, sf_l1_point, plan->points);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *path = (sf_l1_path){
        .points = listed, .check = choose_check(fit, plan->check), .folds = plan->folds};
    fit->l1_path = path;

    if (fit->learns_loss_parameter) {
        SF_TRY(learn_setting(fit));
    }
    fit->stopping = sf_fit_stopping(fit);
    holding held = {0};
    if (path->check != SF_CHECK_NONE) {
        SF_TRY(start_holding(fit, &memory, &held));
    }
    SF_TRY(walk_path(fit, plan, &held, path));
    if (path->check == SF_CHECK_BY_FOLDS) {
        SF_TRY(sf_fold_l1_path(fit, &held.units, path, NULL));
    }
    rank_points(path);
    return STEADFIT_OK;
}

/* The path keeps no rows, so the chosen point's are held out once more. */
static steadfit_status sum_up_choice(sf_fit *fit, sf_l1_point chosen) {
    const sf_l1_path *path = fit->l1_path;
    sf_held_out_figures *figures = SF_NEW(fit->memory, sf_held_out_figures, 1);
    holding held;
    SF_TRY(start_holding(fit, fit->memory, &held));
    sf_l1_path single = {.count = 1, .points = &chosen, .folds = path->folds};
    SF_TRY(path->check == SF_CHECK_BY_FOLDS ? sf_fold_l1_path(fit, &held.units, &single, &held.rows)
                                            : hold_out_on_support(&held, &fit->solution));
    fit->held_out = figures;
    return sf_held_out_sum_up(fit, &held.rows, figures);
}

steadfit_status sf_choose_l1(sf_fit *fit, sf_purpose purpose) {

    SF_TRY(sf_trace_l1_path(fit, &fit->spec->path));
    const sf_l1_path *path = fit->l1_path;
    if (path->best < 0) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                       "%s has too few rows to hold any out; give --l1 a number", fit->data->name);
    }
    const sf_l1_point *chosen = &path->points[fit->spec->one_se ? path->within_one_se : path->best];
    fit->problem.penalty.l1 = chosen->l1;

    sf_l1_point_expand(chosen, sf_problem_size(&fit->problem), fit->solution.coefficients);
    SF_TRY(sf_fit_train(fit, purpose));
    return purpose != SF_FOR_REPORT ? STEADFIT_OK : sum_up_choice(fit, *chosen);
}
