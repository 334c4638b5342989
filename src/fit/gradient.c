/* A fit by SGD or gradient descent: its plan, its start, the watch on its epochs, and its gap. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "bounds/sgd.h"
#include "dataset/schema.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/resume.h"
#include "platform/parallel.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"

/* A run that multiplies the objective by this has diverged, though its numbers are finite. */
static const double RUNAWAY = 1e4;

/* On unscaled rows a usual penalty is next to none, and a loss that never reaches 0 draws the
 * weights far out. Such a run may spend this many multiply-adds on its scores. */
static const double PATIENT_WORK = 4e9;

/* A better gap may take one pass for every few epochs, if that comes to enough to get anywhere. */
enum { EPOCHS_PER_GAP_PASS = 3, FEWEST_GAP_PASSES = 6 };

/* ---- The plan -------------------------------------------------------------------------- */

/* A step that the user or a theorem chose is meant for the problem's own coordinates. */
static bool is_free_to_adapt(const sf_spec *spec) {
    return spec->gradient.step_source == SF_STEP_FROM_ROWS && isinf(spec->gradient.radius) &&
           !spec->bounds.certifies;
}

static bool preconditions(const sf_spec *spec, const sf_design *design) {
    if (spec->gradient.preconditioning != SF_PRECONDITION_AUTO) {
        return spec->gradient.preconditioning == SF_PRECONDITION_ON;
    }
    return is_free_to_adapt(spec) && isinf(spec->gradient.clip) && sf_needs_preconditioning(design);
}

/* A single index 0 in a LIBSVM file moves every column by one place. Its masks must move along. */
static int32_t mask_shift(const steadfit_data *data) {
    return data->origin == SF_FROM_LIBSVM ? data->schema->first_index - 1 : 0;
}

static steadfit_status plan_run(const sf_fit *fit, const sf_problem *problem, sf_purpose purpose,
                                sf_arena *memory, sf_sgd_config *config, sf_step_view *view) {
    const sf_spec *spec = fit->spec;
    *config = sf_sgd_config_of(spec, fit->draw.seed, sf_problem_global_rows(problem), fit->epochs,
                               problem->penalty.lambda, problem->penalty.l1);
    if (spec->resumed != NULL) {
        config->earlier_epochs = spec->resumed->trained.epochs;
        config->earlier_steps = spec->resumed->trained.steps;
    }
    config->mask_shift = mask_shift(fit->data);
    config->preconditioned = preconditions(spec, problem->design);
    if (fit->epochs == 0 && config->preconditioned && problem->loss.kind->never_zero &&
        purpose != SF_FOR_SEARCH) {
        const double pass = sf_global_product_work(problem->design->x) * problem->loss.outputs;
        config->epochs = config->planned_epochs =
            sf_epochs_for_steps(spec, config->rows, PATIENT_WORK / pass * (double)config->rows);
    }
    SF_TRY(sf_step_view_create(problem, config, memory, view));
    config->dependent.centers = view->design.centers != NULL;
    config->dependent.step = sf_step_needs_sizes(spec) && !spec->bounds.certifies;
    sf_sizes sizes =
        sf_sizes_of_bound(&problem->loss, config, spec->bounds.row_norm, spec->bounds.target_bound);
    if (config->dependent.step) {
        SF_TRY(sf_sizes_of_rows(view, config, &sizes));
    }
    return sf_choose_steps(spec, &sizes, config, problem->design->run->error);
}

/* The logarithms of the classes' shares, less their mean; for two classes, the log odds. */
static void start_at_class_shares(const sf_problem *problem, double *intercepts) {
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    const bool simplex = sf_loss_is_simplex(&problem->loss);
    const double least = 0.5 / (double)sf_problem_global_rows(problem);
    for (int64_t i = 0; i < rows; i++) {
        const double target = problem->targets[i];
        intercepts[simplex ? (int32_t)target : 0] +=
            simplex || target > 0 ? sf_problem_share(problem, i) : 0;
    }
    sf_rows_sum_array(problem->design->x, outputs, intercepts);
    double level = simplex ? 0 : log(sf_max(1 - intercepts[0], least));
    for (int32_t k = 0; k < outputs; k++) {
        intercepts[k] = log(sf_max(intercepts[k], least));
        level += simplex ? intercepts[k] / outputs : 0;
    }
    for (int32_t k = 0; k < outputs; k++) {
        intercepts[k] -= level;
    }
}

static void start_at_mean_signs(const sf_problem *problem, double *intercepts) {
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        intercepts[(int32_t)problem->targets[i]] += sf_problem_share(problem, i);
    }
    sf_rows_sum_array(problem->design->x, problem->loss.outputs, intercepts);
    for (int32_t k = 0; k < problem->loss.outputs; k++) {
        intercepts[k] = 2 * intercepts[k] - 1;
    }
}

bool sf_gradient_start(const sf_spec *spec, const sf_problem *problem, double *coefficients) {
    const int64_t size = sf_problem_size(problem);
    memset(coefficients, 0, (size_t)size * sizeof *coefficients);
    if (spec->resumed != NULL) {
        sf_resume_coefficients(spec->resumed, problem->design, coefficients);
        return false;
    }
    if (!problem->penalty.free_intercept || !is_free_to_adapt(spec)) {
        return false;
    }
    /* A strong penalty allows only short steps, which would not take the intercepts far. */
    double *intercepts = coefficients + size - problem->loss.outputs;
    if (problem->loss.kind->never_zero) {
        start_at_class_shares(problem, intercepts);
        *intercepts += sf_problem_typical_score(problem); /* which makes up for offsets */
    } else if (problem->loss.kind->each_class != NULL) {
        start_at_mean_signs(problem, intercepts);
    } else {
        *intercepts = problem->loss.kind->task == SF_REGRESSION || problem->offsets != NULL
                          ? sf_problem_typical_score(problem)
                          : sf_problem_global_mean(problem, problem->targets);
    }
    return true;
}

/* ---- Watching the epochs: the trace, and early stopping -------------------------------- */

typedef struct watcher {
    const sf_spec *spec;
    const sf_problem *problem;
    sf_gradient_run *outcome;
    sf_solution seen;      /* the epoch's output */
    sf_problem validation; /* without a penalty; its design is NULL if there is no such data */
    double *validation_scores;
    double *best;
    int64_t best_epoch;
} watcher;

static void copy_coefficients(const watcher *watch, const double *from, double *to) {
    memcpy(to, from, (size_t)sf_problem_size(watch->problem) * sizeof *to);
}

static steadfit_status validate(watcher *watch, int64_t epoch, double *loss, bool *stop) {
    sf_history *history = &watch->outcome->history;
    const int64_t patience = watch->spec->gradient.patience;
    sf_solution scored = {.coefficients = watch->seen.coefficients,
                          .scores = watch->validation_scores};
    SF_TRY(sf_objective_at(&watch->validation, &scored));
    *loss = scored.objective;
    if (patience == 0 || !(*loss >= history->validation_loss)) {
        history->validation_loss = *loss;
        watch->best_epoch = epoch;
        copy_coefficients(watch, scored.coefficients, watch->best);
    }
    *stop |= patience > 0 && epoch - watch->best_epoch >= patience;
    return STEADFIT_OK;
}

static steadfit_status see(void *context, const sf_epoch *epoch, bool *stop) {
    watcher *watch = context;

    sf_trace_line line = {epoch->step, NAN, NAN, NAN};
    copy_coefficients(watch, epoch->output, watch->seen.coefficients);
    if (watch->outcome->history.lines != NULL) {
        SF_TRY(sf_measure_gap(watch->problem, &watch->seen));
        line.objective = watch->seen.objective;
        line.gap = watch->seen.gap > 0 ? watch->seen.gap / line.objective : 0;
    }

    if (watch->validation.design != NULL) {
        SF_TRY(validate(watch, epoch->number, &line.validation_loss, stop));
    }
    sf_history_note(&watch->outcome->history, epoch->number, line);
    return STEADFIT_OK;
}

static void serialise_watch(sf_state *state, void *context) {
    watcher *watch = context;

    sf_history *history = &watch->outcome->history;
    history->epochs = sf_serialise_count(state, history->epochs, watch->outcome->config.epochs);
    SF_SERIALISE_ARRAY(state, history->lines, sf_min_count(history->epochs, history->capacity));
    SF_SERIALISE(state, history->validation_loss);
    watch->best_epoch = sf_serialise_count(state, watch->best_epoch, history->epochs);
    SF_SERIALISE_ARRAY(state, watch->best, sf_problem_size(watch->problem));
}

static steadfit_status pose_validation(watcher *watch, const steadfit_data *data,
                                       sf_arena *memory) {
    const sf_problem *problem = watch->problem;
    steadfit_error *error = problem->design->run->error;
    if (data->x.columns != problem->design->x->columns) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the validation data has %lld columns, but the training data has %lld",
                       (long long)data->x.columns, (long long)problem->design->x->columns);
    }
    watch->validation_scores = SF_NEW(memory, double, data->x.rows * problem->loss.outputs);
    watch->best = SF_NEW(memory, double, sf_problem_size(problem));
    sf_design *design = SF_NEW(memory, sf_design, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    *design = (sf_design){.run = problem->design->run,
                          .x = &data->x,
                          .row_squares = data->row_squares,
                          .centers = problem->design->centers,
                          .scales = problem->design->scales,
                          .intercept = problem->design->intercept,
                          .far_centers = problem->design->far_centers};
    watch->validation = (sf_problem){.design = design,
                                     .loss = problem->loss,
                                     .weights = data->weights,
                                     .offsets = data->offsets};
    for (int64_t i = 0; i < data->x.rows; i++) {
        watch->validation.total_weight += data->weights != NULL ? data->weights[i] : 1;
    }
    return sf_task_encode(&watch->spec->task, data, memory, &watch->validation.targets, error);
}

/* With early stopping, the solution and the configuration go back to the best epoch. */
static steadfit_status descend(const sf_spec *spec, const sf_problem *problem,
                               const sf_step_view *view, sf_solution *solution,
                               sf_gradient_run *outcome) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *validation = spec->gradient.validation;
    if (validation == NULL && outcome->history.lines == NULL) {
        return sf_descend(view, &outcome->config, (sf_observer){0}, solution->coefficients);
    }
    watcher watch = {.spec = spec,
                     .problem = problem,
                     .outcome = outcome,
                     .seen = {.coefficients = SF_NEW(&memory, double, sf_problem_size(problem)),
                              .scores = solution->scores}};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (validation != NULL) {
        SF_TRY(pose_validation(&watch, validation, &memory));
    }
    SF_TRY(sf_descend(view, &outcome->config, (sf_observer){see, &watch, serialise_watch},
                      solution->coefficients));
    if (watch.best_epoch > 0) {
        copy_coefficients(&watch, watch.best, solution->coefficients);
        outcome->config.epochs = watch.best_epoch;
    }
    return STEADFIT_OK;
}

/* ---- Bounding the run meanwhile -------------------------------------------------------- */

/* The bound's recurrence needs no data, and SGD takes one thread, so another can work it out. On
 * short rows that makes the fit up to 1.4 times faster. */
typedef struct bounded_run {
    const sf_fit *fit;
    const sf_step_view *view;
    sf_solution *solution;
    sf_gradient_run *outcome;
    sf_hypotheses hypotheses;
    sf_sgd_config planned;       /* the second thread reads only these two */
    steadfit_status statuses[2]; /* of the steps, and of the bound */
    atomic_bool has_failed;
} bounded_run;

/* Early stopping would leave the bound with the wrong number of epochs. */
static bool pays_to_bound_meanwhile(const sf_fit *fit, const sf_sgd_config *config) {
    enum { FEWEST_STEPS = 20000 }; /* fewer take less time than waking a thread */
    return sf_fit_run(fit)->threads > 1 && config->batch < config->rows &&
           config->epochs * config->rows >= FEWEST_STEPS && !config->dependent.stop &&
           sf_fit_may_have_bounds(fit);
}

static bool is_still_wanted(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    return !((bounded_run *)context)->has_failed;
}

static void descend_or_bound(const void *context, int64_t part) {
    bounded_run *both = *(bounded_run *const *)context;
    sf_gradient_run *outcome = both->outcome;
    if (part == 0) {
        both->statuses[0] =
            descend(both->fit->spec, &both->fit->problem, both->view, both->solution, outcome);
        both->has_failed = both->statuses[0] != STEADFIT_OK;
    } else {
        const sf_run run = {.threads = 1, .monitor = is_still_wanted, .monitor_context = both};
        both->statuses[1] =
            sf_sgd_stability(&both->hypotheses, &both->planned, &run, &outcome->stability);
    }
}

/* A bound that fails here is tried again, and reported, when the guarantees are listed. */
static steadfit_status descend_and_bound(const sf_fit *fit, const sf_step_view *view,
                                         sf_solution *solution, sf_gradient_run *outcome) {
    bounded_run *both = &(bounded_run){.fit = fit,
                                       .view = view,
                                       .solution = solution,
                                       .outcome = outcome,
                                       .planned = outcome->config};
    SF_TRY(sf_fit_hypotheses(fit, &both->hypotheses));
    sf_for_each_part(2, descend_or_bound, (const void *)&both);
    outcome->has_stability = !both->has_failed && both->statuses[1] == STEADFIT_OK;
    return both->statuses[0];
}

/* ---- The run --------------------------------------------------------------------------- */

static steadfit_status grade(const sf_fit *fit, const sf_problem *problem, sf_purpose purpose,
                             const sf_gradient_run *outcome, sf_solution *solution) {
    const sf_stopping stopping = sf_stopping_for(problem, sf_fit_stopping(fit).tolerance);
    SF_TRY(sf_measure_gap(problem, solution));
    if (!(solution->objective <= RUNAWAY * (outcome->history.start_objective + stopping.floor))) {
        return sf_diverged(&outcome->config, outcome->config.epochs, problem->design->run->error);
    }
    sf_stopping tighter = stopping;
    tighter.tolerance /= 100;
    tighter.max_passes = floor((double)outcome->config.epochs / EPOCHS_PER_GAP_PASS);
    if (solution->gap > sf_allowed_gap(&stopping, solution->objective) &&
        purpose == SF_FOR_REPORT && tighter.max_passes >= FEWEST_GAP_PASSES) {
        SF_TRY(sf_tighten_gap(problem, &tighter, solution));
    }
    solution->converged = solution->gap <= sf_allowed_gap(&stopping, solution->objective);
    solution->method = fit->spec->solver == SF_SOLVER_GD ? "gd" : "sgd";
    solution->iterations = sf_sgd_steps(&outcome->config);
    solution->passes = (double)outcome->config.epochs;
    return STEADFIT_OK;
}

static steadfit_status train(const sf_fit *fit, const sf_problem *problem, sf_purpose purpose,
                             bool needs_bound, sf_solution *solution, sf_gradient_run *outcome) {
    SF_SCOPED_ARENA(memory);
    const sf_run *run = problem->design->run;
    const bool traces = fit->spec->gradient.trace && purpose == SF_FOR_REPORT;
    sf_sgd_config *config = &outcome->config;
    double *coefficients = solution->coefficients;
    sf_step_view view;
    SF_TRY(plan_run(fit, problem, purpose, &memory, config, &view));
    outcome->has_stability = false;
    outcome->history = sf_history_create(traces, config->epochs, fit->memory);
    if (traces && fit->memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    config->dependent.start |= sf_gradient_start(fit->spec, problem, coefficients);
    config->start_norm =
        sqrt(run->kernels->dot(sf_problem_size(problem), coefficients, coefficients));
    SF_TRY(sf_objective_at(problem, solution));
    outcome->history.start_objective = solution->objective;
    SF_TRY(needs_bound && pays_to_bound_meanwhile(fit, config)
               ? descend_and_bound(fit, &view, solution, outcome)
               : descend(fit->spec, problem, &view, solution, outcome));
    return grade(fit, problem, purpose, outcome, solution);
}

steadfit_status sf_fit_by_gradients(sf_fit *fit, sf_purpose purpose) {
    const bool needs_bound =
        fit->selection != NULL || (purpose == SF_FOR_REPORT && fit->spec->bounds.reported);
    return train(fit, &fit->problem, purpose, needs_bound, &fit->solution, &fit->gradient);
}

steadfit_status sf_refit_by_gradients(const sf_fit *fit, const sf_problem *problem,
                                      sf_purpose purpose, sf_solution *solution) {
    return train(fit, problem, purpose, false, solution, &(sf_gradient_run){0});
}
