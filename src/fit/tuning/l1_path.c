/* The path over l1, from the empty model down, and the choice on it of l1 and perhaps lambda. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/tuning/lambda_search.h"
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
    return can_step && tall && fit->spec->time.values == NULL ? SF_CHECK_ON_SUPPORT
                                                              : SF_CHECK_BY_FOLDS;
}

/* One parameter of the loss serves the whole path, or its losses could not be compared. It is
 * learned half way down a path that has the parameter of the empty model. */
static steadfit_status learn_loss_parameter(sf_fit *fit) {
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
    const sf_stopping stopping = sf_fit_stopping(fit);
    SF_TRY(sf_path_start(&walk, problem, &stopping, NULL, 1));
    problem->penalty.l1 = walk.top * sqrt(fit->spec->path.ratio);
    memset(fit->solution.coefficients, 0, (size_t)sf_problem_size(problem) * sizeof(double));
    return sf_learn_loss_parameter(problem, &fit->solution);
}

/* ---- Points ----------------------------------------------------------------------------- */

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

static steadfit_status record(const sf_fit *fit, const sf_path *walk, sf_arena *memory,
                              sf_l1_point *point) {
    const sf_solution *solution = &walk->solution;
    const sf_lasso *lasso = &walk->lasso;
    const int64_t support =
        support_among(fit, solution->coefficients, lasso->working_count, lasso->working);
    const int64_t count = (support + 1) * fit->problem.loss.outputs;
    *point = (sf_l1_point){.objective = solution->objective,
                           .gap = solution->gap,
                           .converged = solution->converged,
                           .support = support,
                           .error = NAN,
                           .places = SF_NEW(memory, int64_t, count),
                           .values = SF_NEW(memory, double, count)};
    if (memory->failed) {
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

static void serialise_point(sf_state *state, int64_t size, sf_arena *memory, sf_l1_point *point) {
    SF_SERIALISE(state, point->objective);
    SF_SERIALISE(state, point->gap);
    SF_SERIALISE(state, point->error);
    point->converged = sf_serialise_flag(state, point->converged);
    point->support = sf_serialise_count(state, point->support, size);
    point->count = sf_serialise_count(state, point->count, size);
    if (sf_is_restoring(state)) {
        point->places = SF_NEW(memory, int64_t, point->count);
        point->values = SF_NEW(memory, double, point->count);
        sf_state_check_memory(state, memory);
    }
    sf_serialise_positions(state, point->places, point->count, size);
    SF_SERIALISE_ARRAY(state, point->values, point->count);
}

/* ---- Tracing ---------------------------------------------------------------------------- */

static steadfit_status start_support_alo(const sf_fit *fit, sf_validator **validator) {
    sf_held_out_request request = sf_fit_request(fit, SF_FOR_REFIT);
    request.estimator = &sf_support_alo;
    return sf_validator_create(&request, SF_SURVEY, validator);
}

typedef struct tracing {
    sf_fit *fit;
    const sf_path_spec *plan;
    sf_arena *memory; /* the path's */
    sf_l1_path *path;
    int solved;
    sf_path *walk;
    sf_validator *validator;
} tracing;

static steadfit_status solve_point(void *context, sf_candidate *candidate) {
    tracing *work = context;
    sf_fit *fit = work->fit;
    sf_l1_point *point = &work->path->points[work->solved++];
    SF_TRY(sf_path_solve(work->walk, candidate->l1));
    SF_TRY(record(fit, work->walk, work->memory, point));
    candidate->train_loss = sf_max(work->walk->lasso.now.objective, 0);
    if (work->path->check != SF_CHECK_ON_SUPPORT) {
        return STEADFIT_OK;
    }
    fit->problem.penalty.l1 = candidate->l1;
    sf_lasso_catch_up(&work->walk->lasso);
    SF_TRY(sf_validator_survey_at(work->validator, &work->walk->solution));
    const sf_held_out *rows = sf_validator_result(work->validator);
    SF_TRY(sf_score_candidate(fit, rows, candidate));
    point->error = sf_error_rate(fit, fit->problem.weights, rows->scores);
    if (isnan(candidate->risk) && work->plan->check == SF_CHECK_BY_SHAPE) {
        work->path->check = SF_CHECK_BY_FOLDS;
    }
    return STEADFIT_OK;
}

static void serialise(sf_state *state, void *context) {
    tracing *work = context;
    sf_l1_path *path = work->path;
    work->solved = (int)sf_serialise_count(state, work->solved, work->plan->points);
    path->check = sf_serialise_flag(state, path->check == SF_CHECK_BY_FOLDS) ? SF_CHECK_BY_FOLDS
                                                                             : path->check;
    for (int k = 0; k < work->solved; k++) {
        serialise_point(state, sf_problem_size(&work->fit->problem), work->memory,
                        &path->points[k]);
    }
    sf_path_serialise(state, work->walk);
}

static const sf_criterion ALONG_PATH = {.activity = "tracing the path",
                                        .stage = "path",
                                        .measure = solve_point,
                                        .serialise = serialise};

/* To the end: useless columns in large units can have decades of l1 before useful ones enter. */
static steadfit_status walk_path(tracing work) {
    SF_SCOPED_PATH(walk);
    SF_SCOPED_VALIDATOR(validator);
    sf_fit *fit = work.fit;
    const int points = (int)work.plan->points;
    SF_TRY(sf_path_start(&walk, &fit->problem, &fit->stopping, fit->spec->method, points));
    if (!(walk.top > 0) && !work.plan->is_shown) {
        walk.top = 1; /* every l1 gives the same empty model, which is then the answer */
    } else if (!(walk.top > 0)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                       "%s: no penalised column is correlated with the target%s, so every l1 gives "
                       "the empty model",
                       fit->data->name,
                       fit->problem.penalty.bounds != NULL ? " in a direction that its bounds allow"
                                                           : "");
    }
    if (work.path->check == SF_CHECK_ON_SUPPORT) {
        SF_TRY(start_support_alo(fit, &validator));
    }
    work.walk = &walk;
    work.validator = validator;
    sf_tuner tuner = {.run = sf_fit_run(fit),
                      .criterion = &ALONG_PATH,
                      .context = &work,
                      .one_se = fit->spec->one_se,
                      .capacity = points,
                      .fills = true};
    SF_TRY(sf_tuner_start(&tuner, work.memory));
    work.path->curve = tuner.curve;
    for (int k = 0; k < points; k++) {
        const double share =
            k > 0 ? pow(work.plan->ratio, (double)k / (points - 1)) : 1 + TOP_MARGIN;
        SF_TRY(sf_tuner_try(&tuner, (sf_candidate){.l1 = walk.top * share}));
    }
    fit->solution.method = walk.solution.method;
    fit->solution.iterations += walk.solution.iterations;
    fit->solution.passes += walk.solution.passes;
    return STEADFIT_OK;
}

static steadfit_status trace(sf_fit *fit, const sf_path_spec *plan, sf_arena *memory,
                             sf_l1_path *path) {
    *path = (sf_l1_path){.points = SF_NEW(memory, sf_l1_point, plan->points),
                         .check = choose_check(fit, plan->check),
                         .folds = plan->folds};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    fit->stopping = sf_fit_stopping(fit);
    SF_TRY(walk_path((tracing){.fit = fit, .plan = plan, .memory = memory, .path = path}));
    return path->check == SF_CHECK_BY_FOLDS ? sf_fold_l1_path(fit, path) : STEADFIT_OK;
}

static steadfit_status trace_for_fit(sf_fit *fit, const sf_path_spec *plan) {
    sf_l1_path *path = SF_NEW(fit->memory, sf_l1_path, 1);
    fit->l1_path = path;
    return path != NULL ? trace(fit, plan, fit->memory, path) : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

steadfit_status sf_trace_l1_path(sf_fit *fit, const sf_path_spec *plan) {
    if (fit->learns_loss_parameter) {
        SF_TRY(learn_loss_parameter(fit));
    }
    return trace_for_fit(fit, plan);
}

/* ---- Choosing --------------------------------------------------------------------------- */

static steadfit_status best_of_path(void *context, sf_candidate *candidate) {
    SF_SCOPED_ARENA(memory);
    sf_fit *fit = context;
    sf_l1_path path;
    fit->problem.penalty.lambda = candidate->lambda;
    SF_TRY(trace(fit, &fit->spec->path, &memory, &path));
    const int best = sf_curve_best(path.curve);
    if (best >= 0) {
        const sf_candidate *point = &path.curve->points[best];
        candidate->train_loss = point->train_loss;
        candidate->risk = point->risk;
        candidate->standard_error = point->standard_error;
    }
    return STEADFIT_OK;
}

static void serialise_effort(sf_state *state, void *context) {
    sf_fit *fit = context;
    SF_SERIALISE_TALLY(state, fit->solution.iterations);
    SF_SERIALISE_TALLY(state, fit->solution.passes);
}

static const sf_criterion BEST_OF_PATH = {.activity = "choosing lambda",
                                          .stage = "search",
                                          .measure = best_of_path,
                                          .serialise = serialise_effort};

/* The best lambda, whatever the rule: one standard error is spent once, and on sparsity. */
static steadfit_status choose_lambda(sf_fit *fit) {
    sf_lambda_search search;
    SF_TRY(sf_lambda_search_plan(fit, &search));
    sf_tuner tuner = {.run = sf_fit_run(fit),
                      .criterion = &BEST_OF_PATH,
                      .context = fit,
                      .capacity = SF_SEARCH_POINTS};
    SF_TRY(sf_tuner_start(&tuner, fit->memory));
    fit->tuning = tuner.curve;
    SF_TRY(sf_lambda_search_run(&search, &tuner));
    const int best = sf_curve_best(tuner.curve);
    fit->problem.penalty.lambda = best >= 0 ? tuner.curve->points[best].lambda : search.fallback;
    return STEADFIT_OK;
}

/* The path keeps no rows, so the chosen point's are held out once more. */
static steadfit_status hold_out_at_choice(sf_fit *fit) {
    if (fit->l1_path->check == SF_CHECK_BY_FOLDS) {
        return sf_fold_l1_choice(fit);
    }
    SF_SCOPED_VALIDATOR(validator);
    SF_TRY(start_support_alo(fit, &validator));
    SF_TRY(sf_validator_survey_at(validator, &fit->solution));
    return sf_fit_keep_held_out(fit, sf_validator_result(validator));
}

steadfit_status sf_tune_l1(sf_fit *fit, sf_purpose purpose) {
    if (fit->learns_loss_parameter) {
        SF_TRY(learn_loss_parameter(fit));
    }
    if (fit->spec->penalty.lambda_source == SF_LAMBDA_TUNED && fit->tuning == NULL) {
        SF_TRY(choose_lambda(fit));
    }
    SF_TRY(trace_for_fit(fit, &fit->spec->path));
    const sf_l1_path *path = fit->l1_path;
    const int chosen = sf_curve_choice(path->curve);
    if (chosen < 0) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                       "%s has too few rows to hold any out; give --l1 a number", fit->data->name);
    }
    fit->problem.penalty.l1 = path->curve->points[chosen].l1;
    sf_l1_point_expand(&path->points[chosen], sf_problem_size(&fit->problem),
                       fit->solution.coefficients);
    SF_TRY(sf_fit_train(fit, purpose));
    return purpose == SF_FOR_REPORT ? hold_out_at_choice(fit) : STEADFIT_OK;
}
