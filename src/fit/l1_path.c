#include "fit/l1_path.h"

#include <string.h>

#include "base/error.h"
#include "fit/goal.h"
#include "fit/loss_setting.h"
#include "fit/validation.h"
#include "solvers/proximal/path.h"
#include "validate/support.h"

enum { POINTS_TO_SHOW = 100, POINTS_TO_CHOOSE = 40, ROWS_PER_COLUMN_FOR_STEPS = 5 };

static const double TALL_RATIO = 1e-4;
static const double WIDE_RATIO = 1e-2;

/* Covers the error in the empty model's gradient, so that the first point is truly empty. */
static const double TOP_MARGIN = 1e-6;

static steadfit_status choose_check(const sf_training *training, sf_path_check *check) {
    const sf_problem *problem = &training->problem;
    const bool can_step = problem->loss.outputs == 1 && training->data->groups == NULL;
    const bool tall = sf_problem_global_rows(problem) >=
                      ROWS_PER_COLUMN_FOR_STEPS * sf_design_width(problem->design);
    *check = training->options->lasso.check;
    if (*check == SF_CHECK_ON_SUPPORT && !can_step) {
        return SF_FAIL(training->run.error, STEADFIT_BAD_ARGUMENT,
                       "--path-check leave-one-out takes neither softmax nor groups; folds do");
    }
    if (*check == SF_CHECK_BY_SHAPE) {
        const bool steps = can_step && tall && !sf_options_given(training->options, "path-folds");
        *check = steps ? SF_CHECK_ON_SUPPORT : SF_CHECK_BY_FOLDS;
    }
    return STEADFIT_OK;
}

static double ratio_of(const sf_training *training) {
    const sf_matrix *x = training->design.x;
    const double given = training->options->lasso.ratio;
    if (!isnan(given)) {
        return given;
    }
    return sf_global_rows(x) > x->columns ? TALL_RATIO : WIDE_RATIO;
}

/* One setting of the loss serves the whole path, or its losses could not be compared. It is learned
 * half way down a path that has the setting of the empty model. */
static steadfit_status learn_setting(sf_training *training) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_PATH(walk);
    sf_problem *problem = &training->problem;
    sf_unpenalised part;
    SF_TRY(sf_unpenalised_find(&part, problem, &memory));
    if (sf_problem_size(&part.problem) == 0) {
        part.design.intercept = part.problem.penalty.free_intercept = true;
    }
    SF_TRY(sf_learn_setting(&part.problem, &training->solution));
    problem->loss = part.problem.loss;
    SF_TRY(sf_path_start(&walk, problem, &training->goal, NULL, 1));
    problem->penalty.l1 = walk.top * sqrt(ratio_of(training));
    memset(training->solution.coefficients, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    return sf_learn_setting(problem, &training->solution);
}

/* Among the listed coefficients, which are in order, or without a list among the first so many. */
static int64_t support_among(const sf_training *training, const double *coefficients, int64_t count,
                             const int64_t *listed) {
    const int32_t outputs = training->problem.loss.outputs;
    int64_t support = 0;
    for (int64_t k = 0, end = 0; k < count; k++) {
        const int64_t j = listed != NULL ? listed[k] : k;
        if (coefficients[j] != 0 && j >= end && j < training->data->x.columns * outputs) {
            support++;
            end = (j / outputs + 1) * outputs;
        }
    }
    return support;
}

int64_t sf_support_of(const sf_training *training, const double *coefficients) {
    return support_among(training, coefficients,
                         training->data->x.columns * training->problem.loss.outputs, NULL);
}

static steadfit_status record(const sf_training *training, const sf_path *walk,
                              sf_l1_point *point) {
    const sf_solution *solution = &walk->solution;
    const int32_t outputs = training->problem.loss.outputs;
    const sf_lasso *lasso = &walk->lasso;
    const int64_t support =
        support_among(training, solution->coefficients, lasso->working_count, lasso->working);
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
                           .places = SF_NEW(training->memory, int64_t, count),
                           .values = SF_NEW(training->memory, double, count)};
    if (training->memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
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

static steadfit_status start_holding(const sf_training *training, sf_arena *memory, holding *held) {
    const int64_t rows = sf_problem_rows(&training->problem);
    held->request = sf_training_request(training);
    held->units = sf_units_create(&training->problem, &held->request.sampling, memory);
    held->rows =
        (sf_held_out){.scores = SF_NEW(memory, double, (rows * training->problem.loss.outputs)),
                      .losses = SF_NEW(memory, double, rows),
                      .alone = held->units.alone};
    return memory->failed ? SF_OUT_OF_MEMORY(training->run.error) : STEADFIT_OK;
}

static steadfit_status step_on_support(sf_training *training, sf_path *walk, holding *held,
                                       sf_l1_point *point) {
    training->problem.penalty.l1 = point->l1;
    sf_lasso_catch_up(&walk->lasso);
    SF_TRY(sf_hold_out_on_support(&held->request, &walk->solution, &held->rows));
    sf_estimate loss;
    SF_TRY(sf_held_out_loss(training, &held->rows, &loss));
    point->loss = loss.value;
    point->standard_error = sf_standard_error(loss);
    point->error = sf_l1_error_rate(training, training->problem.weights, held->rows.scores);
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

static void keep_point(sf_state *state, const sf_training *training, sf_l1_point *point) {
    const int64_t size = sf_problem_size(&training->problem);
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
        point->places = SF_NEW(training->memory, int64_t, point->count);
        point->values = SF_NEW(training->memory, double, point->count);
        sf_state_check_memory(state, training->memory);
    }
    sf_keep_positions(state, point->places, point->count, size);
    SF_KEEP_ARRAY(state, point->values, point->count);
}

typedef struct walking {
    const sf_training *training;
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
        keep_point(state, work->training, &path->points[k]);
    }
    sf_path_keep(state, work->walk);
}

/* To the end: useless columns in large units can have decades of l1 before useful ones enter. */
static steadfit_status walk_path(sf_training *training, int64_t points, holding *held,
                                 sf_l1_path *path) {
    SF_SCOPED_PATH(walk);
    const steadfit_options *options = training->options;
    SF_TRY(
        sf_path_start(&walk, &training->problem, &training->goal, options->solving.method, points));
    if (!(walk.top > 0)) {
        return SF_FAIL(training->run.error, STEADFIT_FIT_FAILED,
                       "%s: no penalised column is correlated with the target, so every l1 gives "
                       "the empty model",
                       training->data->name);
    }
    walking work = {training, &walk, path, points};
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, training->run.stages, "path", keep_walking, &work));
    while (path->count < points) {
        const double done = (double)path->count / (double)(points - 1);
        sf_l1_point *point = &path->points[path->count++];
        SF_TRY(sf_run_poll(&training->run, "tracing the path", done));
        const double share = done > 0 ? pow(ratio_of(training), done) : 1 + TOP_MARGIN;
        SF_TRY(sf_path_solve(&walk, walk.top * share));
        SF_TRY(record(training, &walk, point));
        if (path->check == SF_CHECK_ON_SUPPORT) {
            SF_TRY(step_on_support(training, &walk, held, point));
            if (isnan(point->loss) && options->lasso.check == SF_CHECK_BY_SHAPE) {
                path->check = SF_CHECK_BY_FOLDS;
            }
        }
        SF_TRY(sf_stage_mark(&stage));
    }
    training->solution.method = walk.solution.method;
    training->solution.iterations += walk.solution.iterations;
    training->solution.passes += walk.solution.passes;
    return STEADFIT_OK;
}

steadfit_status sf_trace_l1_path(sf_training *training, bool to_choose) {
    SF_SCOPED_ARENA(memory);
    const sf_lasso_options *given = &training->options->lasso;
    const int64_t usual = to_choose ? POINTS_TO_CHOOSE : POINTS_TO_SHOW;
    const int64_t points = given->points > 0 ? given->points : usual;
    sf_l1_path *path = SF_NEW(training->memory, sf_l1_path, 1);
    sf_l1_point *listed = SF_NEW(training->memory, sf_l1_point, points);
    if (training->memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    *path = (sf_l1_path){.points = listed, .folds = (int32_t)given->folds};
    training->l1_path = path;
    SF_TRY(choose_check(training, &path->check));
    if (isnan(training->problem.loss.parameter)) {
        SF_TRY(learn_setting(training));
    }
    sf_training_set_goal(training);
    holding held = {0};
    if (path->check != SF_CHECK_NONE) {
        SF_TRY(start_holding(training, &memory, &held));
    }
    SF_TRY(walk_path(training, points, &held, path));
    if (path->check == SF_CHECK_BY_FOLDS) {
        SF_TRY(sf_fold_l1_path(training, &held.units, path, NULL));
    }
    rank_points(path);
    return STEADFIT_OK;
}

/* The path keeps no rows, so the chosen point's are held out once more. */
static steadfit_status sum_up_choice(sf_training *training, sf_l1_point chosen) {
    const sf_l1_path *path = training->l1_path;
    sf_held_out_figures *figures = SF_NEW(training->memory, sf_held_out_figures, 1);
    holding held;
    SF_TRY(start_holding(training, training->memory, &held));
    sf_l1_path single = {.count = 1, .points = &chosen, .folds = path->folds};
    SF_TRY(path->check == SF_CHECK_BY_FOLDS
               ? sf_fold_l1_path(training, &held.units, &single, &held.rows)
               : sf_hold_out_on_support(&held.request, &training->solution, &held.rows));
    training->held_out = figures;
    return sf_held_out_sum_up(training, &held.rows, figures);
}

steadfit_status sf_choose_l1(sf_training *training,
                             steadfit_status (*solve)(sf_training *training)) {
    if (training->options->lasso.check == SF_CHECK_NONE) {
        return SF_FAIL(training->run.error, STEADFIT_BAD_ARGUMENT,
                       "--l1 auto needs held-out losses, which --path-check none leaves out");
    }
    SF_TRY(sf_trace_l1_path(training, true));
    const sf_l1_path *path = training->l1_path;
    if (path->best < 0) {
        return SF_FAIL(training->run.error, STEADFIT_FIT_FAILED,
                       "%s has too few rows to hold any out; give --l1 a number",
                       training->data->name);
    }
    const sf_l1_point *chosen =
        &path->points[training->options->objective.one_se ? path->within_one_se : path->best];
    training->problem.penalty.l1 = chosen->l1;
    training->peeks.lambda = true;
    sf_l1_point_expand(chosen, sf_problem_size(&training->problem),
                       training->solution.coefficients);
    SF_TRY(solve(training));
    return training->unreported ? STEADFIT_OK : sum_up_choice(training, *chosen);
}
