#include "fit/prepare.h"

#include <math.h>

#include "base/error.h"
#include "fit/balance.h"
#include "fit/certify.h"
#include "fit/factors.h"
#include "fit/recipe_options.h"
#include "fit/resume.h"
#include "linalg/one_hot.h"
#include "options/sharing.h"
#include "platform/blas.h"
#include "solvers/footprint.h"

/* Weights that are all 1 are no weights. */
static const double *weights_of(const steadfit_data *data, double *total) {
    bool all_one = true;
    *total = data->weights == NULL ? (double)data->x.rows : 0;
    for (int64_t i = 0; i < data->x.rows && data->weights != NULL; i++) {
        *total += data->weights[i];
        all_one &= data->weights[i] == 1;
    }
    *total = sf_total(data->cluster, *total);
    return sf_any(data->cluster, !all_one) ? data->weights : NULL;
}

/* Refuses options that need a path, or that a path cannot take. */
static steadfit_status check_l1_options(const steadfit_options *options, steadfit_error *error) {
    static const char *const OF_A_PATH[] = {"path-points", "path-ratio", "path-check",
                                            "path-folds"};
    const sf_lasso_options *lasso = &options->lasso;
    const bool open = sf_l1_is_open(options);
    const char *fault = NULL;
    for (size_t k = 0; k < sizeof OF_A_PATH / sizeof *OF_A_PATH && !open; k++) {
        if (sf_options_given(options, OF_A_PATH[k])) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s needs --l1 auto, or `steadfit path`",
                           OF_A_PATH[k]);
        }
    }
    if ((open || lasso->factors != NULL) && options->solving.solver != SF_SOLVER_EXACT) {
        fault = "--penalty-factors, and a path over l1, need the exact solver";
    } else if (open && sf_certifies(options)) {
        fault = "--certify cannot cover a path over l1, which depends on the data; give a number";
    } else if (open && sf_lambda_is_open(options)) {
        fault = "only one penalty can be chosen at a time; give --lambda a number";
    } else if (lasso->factors != NULL && sf_lambda_is_open(options)) {
        fault = "--penalty-factors needs --l1, or a number for --lambda";
    } else if (sf_options_given(options, "path-folds") && lasso->check != SF_CHECK_BY_SHAPE &&
               lasso->check != SF_CHECK_BY_FOLDS) {
        fault = "--path-folds needs --path-check folds";
    }
    return fault == NULL ? STEADFIT_OK : SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s", fault);
}

static steadfit_status check_options(const sf_training *training) {
    const sf_objective_options *objective = &training->options->objective;
    steadfit_error *error = training->run.error;
    if (objective->one_se && !sf_lambda_is_open(training->options) &&
        !sf_l1_is_open(training->options)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--one-se needs a penalty that is `auto`");
    }
    SF_TRY(sf_check_loss_settings(training->options, training->task.loss, error));
    if (training->data->cluster != training->run.cluster) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT,
            "in a cluster, the data must be read from a file with the fit's own cluster");
    }
    SF_TRY(sf_check_sharing(training->options, error));
    SF_TRY(check_l1_options(training->options, error));
    return sf_check_gradient_options(training->options, error);
}

/* What even the easiest fit of each kind writes. tests/test_memory.py holds these below the
 * measured peaks. */
static sf_footprint least_footprint(const sf_training *training) {
    const steadfit_options *options = training->options;
    const bool exact = sf_training_is_exact(training);
    if (sf_l1_is_open(options)) {
        return (sf_footprint){.scores = 5, .coefficients = 5};
    }
    if (sf_lambda_is_open(options) && !sf_certifies(options)) {
        return (sf_footprint){.scores = exact ? 6 : 5, .coefficients = exact ? 6 : 8};
    }
    if (!exact) {
        return (sf_footprint){.scores = 1, .coefficients = 2};
    }
    if (options->objective.l1 > 0) {
        return (sf_footprint){.scores = 4, .coefficients = 3};
    }
    return (sf_footprint){.scores = 2, .coefficients = training->design.intercept ? 3 : 1};
}

static steadfit_status pose_problem(sf_training *training, sf_arena *memory) {
    const steadfit_data *data = training->data;
    const sf_objective_options *objective = &training->options->objective;
    const int32_t outputs = sf_task_outputs(&training->task);
    sf_problem *problem = &training->problem;
    *problem = (sf_problem){
        .design = &training->design,
        .loss = {.kind = training->task.loss,
                 .outputs = outputs,
                 .parameter = sf_loss_parameter(training->options, training->task.loss),
                 .kernels = training->run.kernels},
        .penalty.free_intercept = training->design.intercept};
    problem->weights = weights_of(data, &problem->total_weight);
    problem->penalty.lambda =
        isnan(objective->c) ? objective->lambda : 1 / (objective->c * problem->total_weight);
    problem->penalty.lambda = isnan(problem->penalty.lambda) ? 0 : problem->penalty.lambda;
    problem->penalty.l1 = isnan(objective->l1) ? 0 : objective->l1;
    training->solution =
        (sf_solution){.coefficients = SF_NEW(memory, double, sf_problem_size(problem)),
                      .scores = SF_NEW(memory, double, data->x.rows *outputs)};
    training->history = sf_history_create(
        training->options->gradient.trace,
        sf_epochs_for_steps(training->options, sf_global_rows(&data->x), INFINITY), memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    if (!isfinite(problem->penalty.lambda) || !isfinite(problem->total_weight) ||
        !isfinite(1 / problem->total_weight)) {
        return SF_FAIL(
            training->run.error, STEADFIT_BAD_ARGUMENT,
            "the weights' sum, or the lambda that --C gives, is beyond double precision");
    }
    if (training->options->lasso.factors != NULL) {
        SF_TRY(sf_read_factors(training->options->lasso.factors, data, memory,
                               &problem->penalty.factors, training->run.error));
    }
    return sf_task_encode(&training->task, data, memory, &problem->targets, training->run.error);
}

/* Centring changes where gradient steps lead, so they get it only with the scaling. */
static steadfit_status adapt_design(sf_training *training, sf_arena *memory) {
    const steadfit_model *start = training->options->gradient.start;
    const bool exact = sf_training_is_exact(training);
    const bool center =
        training->problem.penalty.free_intercept && (exact || training->standardised);
    if (training->standardised && start != NULL && start->spreads != NULL) {
        return sf_resume_scaling(start, center, memory, &training->design);
    }
    return sf_design_adapt(&training->design, training->problem.weights, center,
                           training->standardised, memory);
}

steadfit_status sf_training_prepare(sf_training *training, const steadfit_data *data,
                                    const sf_task *task, const steadfit_options *options,
                                    sf_arena *memory, steadfit_error *error) {
    const sf_objective_options *objective = &options->objective;
    *training = (sf_training){.data = data,
                              .options = options,
                              .memory = memory,
                              .task = *task,
                              .run = sf_options_run(options, error),
                              .standardised = objective->scale == SF_SCALE_BY_ORIGIN
                                                  ? data->origin == SF_FROM_TABLE
                                                  : objective->scale == SF_SCALE_STANDARD,
                              .design = {.run = &training->run,
                                         .x = &data->x,
                                         .row_squares = data->row_squares,
                                         .fixed_spreads = data->fixed_spreads,
                                         .intercept = !objective->no_intercept}};
    SF_TRY(check_options(training));
    SF_TRY(
        sf_require_footprint(&training->design, sf_task_outputs(task), least_footprint(training)));
    SF_TRY(sf_blas_prepare(error));
    SF_TRY(pose_problem(training, memory));
    SF_TRY(sf_balance_classes(training, memory));
    SF_TRY(sf_check_certify_options(training));
    SF_TRY((sf_certifies(options) ? sf_certify_rows : adapt_design)(training, memory));
    if (sf_training_is_exact(training)) {
        training->design.levels = sf_find_one_hot_block(training->design.x);
    }
    return STEADFIT_OK;
}
