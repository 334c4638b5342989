/* From options to a specification. Only here and in rules.c does a fit ask what was given. */
#include "fit/spec.h"

#include <string.h>

#include "base/error.h"
#include "dataset/schema.h"
#include "fit/forward.h"
#include "fit/references.h"
#include "fit/terms/terms.h"
#include "linalg/rows.h"
#include "model/model.h"
#include "validate/held_out.h"

enum { POINTS_TO_SHOW = 100, POINTS_TO_CHOOSE = 40 };

static const double TALL_RATIO = 1e-4;
static const double WIDE_RATIO = 1e-2;

static double given_or(double value, double otherwise) {
    return isnan(value) ? otherwise : value;
}

static steadfit_status resolve_task(const steadfit_options *options, const steadfit_data *data,
                                    sf_arena *memory, sf_task *task, steadfit_error *error) {
    const sf_objective_options *objective = &options->objective;
    if (options->gradient.start != NULL) {
        *task = options->gradient.start->task; /* new rows may lack a class */
        return STEADFIT_OK;
    }
    if (options->risk.classes == NULL) {
        return sf_task_choose(data, objective->loss, objective->positive, memory, task, error);
    }
    /* Names that a caller gave are text, whatever they spell. */
    const bool are_text =
        data->class_names != NULL && (data->schema == NULL || data->schema->target == NULL);
    return sf_task_declare(options->risk.classes, are_text, objective->loss, objective->positive,
                           memory, task, error);
}

static sf_penalty_spec resolve_penalty(const steadfit_options *options, sf_command command) {
    const sf_objective_options *objective = &options->objective;
    const char *factors = options->lasso.factors;
    const bool lasso_alone = (sf_options_given(options, "l1") || command == SF_COMMAND_PATH) &&
                             !sf_options_given(options, "lambda");
    sf_lambda_source source = SF_LAMBDA_GIVEN;
    if (!isnan(objective->c)) {
        source = SF_LAMBDA_FROM_C;
    } else if (isnan(objective->lambda) && !lasso_alone) {
        source = SF_LAMBDA_TUNED;
    }
    return (sf_penalty_spec){.lambda_source = source,
                             .lambda = given_or(objective->lambda, 0),
                             .c = given_or(objective->c, 0),
                             .l1 = given_or(objective->l1, 0),
                             .factors_are_named = factors != NULL && strchr(factors, '=') != NULL};
}

static sf_tunes resolve_tunes(const steadfit_options *options, sf_command command,
                              const sf_spec *spec) {
    const bool tunes_lambda = spec->penalty.lambda_source == SF_LAMBDA_TUNED;
    if (command != SF_COMMAND_PATH &&
        (options->objective.curves != NULL || options->objective.pairs != NULL)) {
        return SF_TUNE_TERMS;
    }
    if (command == SF_COMMAND_PATH ||
        (sf_options_given(options, "l1") && isnan(options->objective.l1))) {
        return SF_TUNE_L1;
    }
    if (spec->bounds.certifies && (tunes_lambda || spec->bounds.stops_by_bound)) {
        return SF_TUNE_BY_BOUND;
    }
    return tunes_lambda ? SF_TUNE_LAMBDA : SF_TUNE_NOTHING;
}

bool sf_holds_rows_out(const steadfit_options *options, sf_command command) {
    const sf_spec spec = {.penalty = resolve_penalty(options, command),
                          .bounds.certifies = sf_certifies(options)};
    const sf_tunes tunes = resolve_tunes(options, command, &spec);
    const bool only_traces = command == SF_COMMAND_PATH && options->lasso.check == SF_CHECK_NONE;
    return command == SF_COMMAND_AUDIT || tunes == SF_TUNE_LAMBDA ||
           (tunes == SF_TUNE_L1 && !only_traces) || tunes == SF_TUNE_TERMS ||
           options->solving.time != NULL || options->risk.hold_back > 0;
}

static sf_path_spec resolve_path(const steadfit_options *options, const sf_matrix *x,
                                 sf_command command) {
    const sf_lasso_options *given = &options->lasso;
    const int64_t usual = command == SF_COMMAND_PATH ? POINTS_TO_SHOW : POINTS_TO_CHOOSE;
    const bool asks_for_folds =
        given->check == SF_CHECK_BY_SHAPE && sf_options_given(options, "path-folds");
    return (sf_path_spec){
        .points = given->points > 0 ? given->points : usual,
        .is_shown = command == SF_COMMAND_PATH,
        .ratio = given_or(given->ratio, sf_global_rows(x) > x->columns ? TALL_RATIO : WIDE_RATIO),
        .check = asks_for_folds ? SF_CHECK_BY_FOLDS : given->check,
        .folds = (int32_t)given->folds};
}

static sf_gradient_spec resolve_gradient(const steadfit_options *options, sf_solver solver) {
    const sf_gradient_options *given = &options->gradient;
    const int64_t patience = given->validation != NULL ? given->patience : 0;
    /* The last iterate is good only once the steps have run down; an average is good any time. */
    const bool averages =
        patience > 0 && solver != SF_SOLVER_GD && !sf_options_given(options, "average");
    const sf_step_source source = isnan(given->step) ? SF_STEP_FROM_ROWS : SF_STEP_GIVEN;
    return (sf_gradient_spec){.epochs = given->epochs,
                              .batch = given->batch,
                              .rule = given->rule,
                              .step_source =
                                  given->rule >= SF_RULE_STRONG ? SF_STEP_FROM_THEORY : source,
                              .step = given_or(given->step, 0),
                              .average = averages ? SF_AVERAGE_BY_TIME : given->average,
                              .has_order = sf_options_given(options, "order"),
                              .order = given->order,
                              .preconditioning = given->preconditioning,
                              .proximal = given->proximal,
                              .radius = given_or(given->radius, INFINITY),
                              .clip = given_or(given->clip, INFINITY),
                              .clipping = given->clipping,
                              .dropout = given->dropout,
                              .gradient_dropout = given->gradient_dropout,
                              .trace = given->trace,
                              .validation = given->validation,
                              .patience = patience};
}

static sf_repeats resolve_repeats(const steadfit_options *options, const char *name,
                                  int64_t count) {
    return (sf_repeats){options->audit.full && !sf_options_given(options, name), count};
}

/* All that does not depend on the data. */
static sf_spec resolve_options(const steadfit_options *options, sf_command command,
                               sf_solver solver) {
    const sf_objective_options *objective = &options->objective;
    const sf_solving_options *solving = &options->solving;
    const sf_risk_options *risk = &options->risk;
    return (sf_spec){
        .threshold = objective->threshold.probability,
        .threshold_rule = objective->threshold.rule,
        .intercept = !objective->no_intercept,
        .balances_classes = objective->class_weight == SF_CLASS_WEIGHT_BALANCED,
        .min_level_rows = objective->min_level_rows,
        .penalty = resolve_penalty(options, command),
        .one_se = objective->one_se,
        .solver = solver,
        .method = solving->method,
        .has_tolerance = !isnan(solving->tolerance),
        .tolerance = given_or(solving->tolerance, 0),
        .max_passes = solving->max_passes,
        .seed = solving->seed,
        .resumed = options->gradient.start,
        .gradient = resolve_gradient(options, solver),
        .bounds = {.reported = !risk->no_guarantees,
                   .delta = risk->delta,
                   .declares_classes = risk->classes != NULL,
                   .certifies = sf_certifies(options),
                   .row_norm = risk->row_norm,
                   .target_bound = risk->target_bound,
                   .stops_by_bound = risk->stop_by_bound},
        .audit = {.focus = -1,
                  .cluster_by = command == SF_COMMAND_AUDIT ? options->audit.cluster_by : NULL,
                  .full = options->audit.full,
                  .resamples = resolve_repeats(options, "bootstrap", options->audit.bootstrap),
                  .pairs = resolve_repeats(options, "replace", options->audit.replace)}};
}

/* A start of another shape is passed over, and a certified fit may not depend on one. */
static const steadfit_model *usable_start(const steadfit_model *start, const steadfit_data *data,
                                          const sf_spec *spec) {
    const bool usable = start != NULL && start->target_count == 0 &&
                        spec->solver == SF_SOLVER_EXACT && !spec->bounds.certifies &&
                        spec->tunes != SF_TUNE_TERMS && start->columns == data->x.columns &&
                        sf_task_outputs(&start->task) == sf_task_outputs(&spec->task);
    return usable ? start : NULL;
}

steadfit_status sf_spec_resolve(const steadfit_options *options, const steadfit_data *data,
                                sf_command command, sf_arena *memory, sf_spec *spec,
                                steadfit_error *error) {
    const sf_scale scale = options->objective.scale;
    *spec = resolve_options(options, command, options->solving.solver);
    SF_TRY(resolve_task(options, data, memory, &spec->task, error));
    const double parameter = sf_loss_parameter(options, spec->task.loss);
    spec->learns_loss_parameter = isnan(parameter);
    spec->loss_parameter = given_or(parameter, 0);
    spec->standardises =
        !spec->bounds.certifies &&
        (scale == SF_SCALE_BY_ORIGIN ? data->origin == SF_FROM_TABLE : scale == SF_SCALE_STANDARD);
    spec->tunes = resolve_tunes(options, command, spec);
    if (spec->tunes == SF_TUNE_TERMS) {
        spec->standardises = true;
        SF_TRY(sf_read_terms(options->objective.curves, options->objective.pairs, data, memory,
                             &spec->terms, error));
    }
    spec->path = resolve_path(options, &data->x, command);
    spec->warm_start = usable_start(options->solving.guess, data, spec);
    if (options->solving.loo_estimator != NULL) {
        SF_TRY(sf_estimator_find(options->solving.loo_estimator, &spec->estimator, error));
    }
    if (options->solving.time != NULL) {
        SF_TRY(sf_read_times(options->solving.time, data, memory, &spec->time, error));
    }
    if (options->lasso.factors != NULL) {
        SF_TRY(
            sf_read_factors(options->lasso.factors, data, memory, &spec->penalty.factors, error));
    }
    SF_TRY(sf_read_bounds(options->lasso.bounds, options->lasso.non_negative, data, memory,
                          &spec->penalty.bounds, error));
    SF_TRY(sf_choose_references(options, data, spec, memory, &spec->penalty.categories, error));
    if (options->audit.focus != NULL && command == SF_COMMAND_AUDIT) {
        SF_TRY(sf_read_focus(options->audit.focus, data, spec, &spec->audit.focus, error));
    }
    return sf_check_rules(options, data, command, spec, error);
}

steadfit_status sf_spec_resolve_for_objective(const steadfit_options *options, sf_spec *spec,
                                              steadfit_error *error) {
    *spec = resolve_options(options, SF_COMMAND_FIT,
                            sf_options_given(options, "solver") ? options->solving.solver
                                                                : SF_SOLVER_SGD);
    return sf_check_rules(options, NULL, SF_COMMAND_FIT, spec, error);
}
