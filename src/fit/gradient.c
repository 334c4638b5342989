#include "fit/gradient.h"

#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/bounding.h"
#include "fit/loss_setting.h"
#include "fit/notes.h"
#include "fit/recipe_options.h"
#include "fit/resume.h"
#include "fit/watch.h"
#include "solvers/solver.h"
#include "solvers/stochastic/gap.h"
#include "solvers/stochastic/linear.h"

/* The gap below which a run is called converged. */
static const double DEFAULT_TOLERANCE = 1e-2;

/* A run that multiplies the objective by this has diverged, though its numbers are finite. */
static const double RUNAWAY = 1e4;

/* On unscaled rows a usual penalty is next to none, and a loss that never reaches 0 draws the
 * weights far out. Such a run may spend this many multiply-adds on its scores. */
static const double PATIENT_WORK = 4e9;

/* A better gap may take one pass for every few epochs, if that comes to enough to get anywhere. */
enum { EPOCHS_PER_GAP_PASS = 3, FEWEST_GAP_PASSES = 6 };

/* A step that the user or a theorem chose is meant for the problem's own coordinates. */
static bool is_free_to_adapt(const sf_training *training) {
    const sf_gradient_options *given = &training->options->gradient;
    return isnan(given->step) && given->rule < SF_RULE_STRONG && isnan(given->radius) &&
           !sf_certifies(training->options);
}

static bool preconditions(const sf_training *training) {
    const sf_gradient_options *given = &training->options->gradient;
    if (given->preconditioning != SF_PRECONDITION_AUTO) {
        return given->preconditioning == SF_PRECONDITION_ON;
    }
    return is_free_to_adapt(training) && isnan(given->clip) &&
           sf_needs_preconditioning(&training->design);
}

/* A single index 0 in a LIBSVM file moves every column by one place. Its masks must move along. */
static int32_t mask_shift(const steadfit_data *data) {
    return data->origin == SF_FROM_LIBSVM ? data->schema->first_index - 1 : 0;
}

static steadfit_status plan_run(sf_training *training, sf_arena *memory, sf_step_view *view) {
    const steadfit_options *options = training->options;
    const sf_problem *problem = &training->problem;
    sf_sgd_config *recipe = &training->recipe;
    *recipe = sf_recipe_from_options(options, sf_problem_global_rows(problem),
                                     problem->penalty.lambda, problem->penalty.l1);
    sf_resume_clock(options->gradient.start, recipe);
    recipe->mask_shift = mask_shift(training->data);
    recipe->preconditioned = preconditions(training);
    if (recipe->preconditioned && problem->loss.kind->never_zero && !training->searching) {
        const double pass = sf_global_product_work(problem->design->x) * problem->loss.outputs;
        recipe->epochs = recipe->planned_epochs =
            sf_epochs_for_steps(options, recipe->rows, PATIENT_WORK / pass * (double)recipe->rows);
    }
    SF_TRY(sf_step_view_create(problem, recipe, memory, view));
    recipe->peeks.centers = view->design.centers != NULL;
    recipe->peeks.step = sf_step_needs_sizes(options) && !sf_certifies(options);
    sf_sizes sizes = sf_sizes_of_bound(&problem->loss, recipe, options->risk.row_norm,
                                       options->risk.target_bound);
    if (recipe->peeks.step) {
        SF_TRY(sf_sizes_of_rows(view, recipe, &sizes));
    }
    return sf_choose_steps(options, &sizes, recipe, training->run.error);
}

/* The logarithms of the classes' shares, less their mean; for two classes, the log odds. */
static void start_at_class_shares(const sf_problem *problem, double *intercepts) {
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    const double least = 0.5 / (double)sf_problem_global_rows(problem);
    for (int64_t i = 0; i < rows; i++) {
        const double target = problem->targets[i];
        intercepts[outputs > 1 ? (int32_t)target : 0] +=
            outputs > 1 || target > 0 ? sf_problem_share(problem, i) : 0;
    }
    sf_sum_across(sf_problem_cluster(problem), outputs, intercepts);
    double level = outputs > 1 ? 0 : log(sf_max(1 - intercepts[0], least));
    for (int32_t k = 0; k < outputs; k++) {
        intercepts[k] = log(sf_max(intercepts[k], least));
        level += outputs > 1 ? intercepts[k] / outputs : 0;
    }
    for (int32_t k = 0; k < outputs; k++) {
        intercepts[k] -= level;
    }
}

bool sf_gradient_start(const sf_training *training, double *coefficients) {
    const sf_problem *problem = &training->problem;
    const int64_t size = sf_problem_size(problem);
    memset(coefficients, 0, (size_t)size * sizeof *coefficients);
    if (training->options->gradient.start != NULL) {
        sf_resume_coefficients(training->options->gradient.start, problem->design, coefficients);
        return false;
    }
    if (!problem->penalty.free_intercept || !is_free_to_adapt(training)) {
        return false;
    }
    /* A strong penalty allows only short steps, which would not take the intercepts far. */
    double *intercepts = coefficients + size - problem->loss.outputs;
    if (problem->loss.kind->never_zero) {
        start_at_class_shares(problem, intercepts);
    } else {
        *intercepts = sf_problem_global_mean(problem, problem->targets);
    }
    return true;
}

static void set_start(sf_training *training) {
    const int64_t size = sf_problem_size(&training->problem);
    double *coefficients = training->solution.coefficients;
    training->recipe.peeks.start |= sf_gradient_start(training, coefficients);
    training->recipe.start_norm =
        sqrt(training->run.kernels->dot(size, coefficients, coefficients));
}

static steadfit_status grade(sf_training *training) {
    const sf_problem *problem = &training->problem;
    sf_solution *solution = &training->solution;
    sf_stopping *goal = &training->goal;
    SF_TRY(sf_measure_gap(problem, solution));
    if (!(solution->objective <= RUNAWAY * (training->history.start_objective + goal->floor))) {
        return sf_diverged(&training->recipe, training->recipe.epochs, training->run.error);
    }
    sf_stopping tighter = *goal;
    tighter.tolerance /= 100;
    tighter.max_passes = floor((double)training->recipe.epochs / EPOCHS_PER_GAP_PASS);
    if (solution->gap > sf_allowed_gap(goal, solution->objective) && !training->unreported &&
        tighter.max_passes >= FEWEST_GAP_PASSES) {
        SF_TRY(sf_tighten_gap(problem, &tighter, solution));
    }
    solution->converged = solution->gap <= sf_allowed_gap(goal, solution->objective);
    solution->method = training->options->solving.solver == SF_SOLVER_GD ? "gd" : "sgd";
    solution->iterations = sf_sgd_steps(&training->recipe);
    solution->passes = (double)training->recipe.epochs;
    return STEADFIT_OK;
}

steadfit_status sf_train_by_gradients(sf_training *training) {
    SF_SCOPED_ARENA(memory);
    if (isnan(training->problem.loss.parameter)) {
        SF_TRY(sf_learn_setting(&training->problem, &training->solution));
    }
    const double tolerance = training->options->solving.tolerance;
    training->goal =
        sf_stopping_for(&training->problem, isnan(tolerance) ? DEFAULT_TOLERANCE : tolerance);
    sf_step_view view;
    SF_TRY(plan_run(training, &memory, &view));
    set_start(training);
    SF_TRY(sf_objective_at(&training->problem, &training->solution));
    training->history.start_objective = training->solution.objective;

    sf_watch watch;
    sf_observer observer;
    SF_TRY(sf_watch_start(training, &memory, &watch, &observer));
    SF_TRY(sf_descend_and_bound(training, &view, observer));
    sf_watch_finish(&watch);
    return grade(training);
}

void sf_describe_gradient_run(const sf_training *training, json_t **summary) {
    json_t *solver = json_incref(json_object_get(*summary, "solver"));
    sf_describe_recipe(training->options, &training->recipe, &solver);
    sf_json_set(summary, "solver", solver);
    sf_describe_history(&training->history, &training->recipe, summary);
    const double start = training->history.start_objective;
    if (training->solution.objective > start + sf_allowed_gap(&training->goal, start)) {
        sf_add_note(summary, sf_json_format("the objective rose from %.6g at the start; a --step "
                                            "below %g or more --epochs may do better",
                                            start, training->recipe.step));
    }
}
