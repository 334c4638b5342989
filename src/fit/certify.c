#include "fit/certify.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "dataset/shrink.h"
#include "fit/guarantees.h"
#include "fit/recipe_options.h"

/* ---- Refusals -------------------------------------------------------------------------- */

steadfit_status sf_check_declarations(const sf_loss_kind *loss, const steadfit_options *options,
                                      steadfit_error *error) {
    const char *missing = NULL;
    if (loss->task != SF_REGRESSION && !isnan(options->risk.target_bound)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--target-bound is for a regression, but the loss is %s", loss->name);
    }
    if (loss->task == SF_REGRESSION && isnan(options->risk.target_bound)) {
        missing = "target-bound Y, the largest size of a target";
    } else if (loss->task == SF_MANY_CLASSES && options->risk.classes == NULL) {
        missing = "classes A,B,C, with every class that can occur";
    } else if (isnan(sf_loss_parameter(options, loss))) {
        missing = loss->setting->option;
    }
    if (missing == NULL) {
        return STEADFIT_OK;
    }
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                   "a certified %s loss needs --%s: the theorems do not let the data decide that",
                   loss->name, missing);
}

static bool has_free_column(const sf_problem *problem) {
    for (int64_t j = 0; problem->penalty.factors != NULL && j < problem->design->x->columns; j++) {
        if (problem->penalty.factors[j] == 0) {
            return true;
        }
    }
    return false;
}

static const char *uncertifiable(const sf_training *training) {
    const steadfit_options *options = training->options;
    if (training->problem.weights != NULL ||
        options->objective.class_weight != SF_CLASS_WEIGHT_NONE) {
        return "weights or counts: the theorems are about rows that count equally";
    }
    if (training->data->groups != NULL) {
        return "--group: the theorems are about independent rows";
    }
    if (options->objective.scale == SF_SCALE_STANDARD) {
        return "--scale standard, which learns from the data; scale the columns by constants "
               "known beforehand";
    }
    if (options->solving.solver == SF_SOLVER_EXACT && training->problem.penalty.lambda == 0 &&
        !sf_lambda_is_open(options)) {
        return "lambda = 0: without the L2 penalty, the minimiser is not stable";
    }
    if (has_free_column(&training->problem)) {
        return "a penalty factor of 0: an unpenalised weight is not stable";
    }
    if (options->objective.one_se) {
        return "--one-se: it chooses lambda by the bound, not by held-out loss";
    }
    if (options->gradient.start != NULL) {
        return "--resume: the start must not depend on the data";
    }
    if (options->gradient.validation != NULL) {
        return "--validation; --stop-by-bound chooses the epochs within the theorems";
    }
    return options->gradient.preconditioning == SF_PRECONDITION_ON
               ? "--precondition on: no theorem covers a step for each column"
               : NULL;
}

static steadfit_status check_recipe(const sf_training *training) {
    const steadfit_options *options = training->options;
    const sf_problem *problem = &training->problem;
    sf_sgd_config recipe = sf_recipe_from_options(options, sf_problem_rows(problem),
                                                  problem->penalty.lambda, problem->penalty.l1);
    recipe.step = isnan(options->gradient.step) ? 0 : options->gradient.step;
    sf_premises premises;
    SF_TRY(sf_training_premises(training, &premises));
    const char *reason = sf_recurrence_obstacle(&premises, &recipe);
    return reason == NULL ? STEADFIT_OK
                          : SF_FAIL(training->run.error, STEADFIT_BAD_ARGUMENT,
                                    "--certify cannot cover these steps: %s", reason);
}

steadfit_status sf_check_certify_options(const sf_training *training) {
    static const char *const DEPENDENT[] = {"target-bound", "stop-by-bound", NULL};
    steadfit_error *error = training->run.error;
    if (!sf_certifies(training->options)) {
        for (const char *const *name = DEPENDENT; *name != NULL; name++) {
            if (sf_options_given(training->options, *name)) {
                return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s needs --certify", *name);
            }
        }
        return STEADFIT_OK;
    }
    const char *reason = uncertifiable(training);
    if (reason != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--certify cannot cover %s", reason);
    }
    SF_TRY(sf_check_declarations(training->task.loss, training->options, error));
    if (!sf_training_is_exact(training)) {
        return check_recipe(training);
    }
    return training->options->risk.stop_by_bound
               ? SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--stop-by-bound needs --solver sgd or gd")
               : STEADFIT_OK;
}

/* ---- The rows -------------------------------------------------------------------------- */

steadfit_status sf_certify_rows(sf_training *training, sf_arena *memory) {
    const sf_risk_options *risk = &training->options->risk;
    sf_problem *problem = &training->problem;
    if (training->task.loss->task == SF_REGRESSION) {
        const int64_t rows = sf_problem_rows(problem);
        double *clipped = SF_NEW(memory, double, rows);
        if (clipped == NULL) {
            return SF_OUT_OF_MEMORY(training->run.error);
        }
        for (int64_t i = 0; i < rows; i++) {
            clipped[i] = sf_clamp(problem->targets[i], -risk->target_bound, risk->target_bound);
            training->clipped_targets += clipped[i] != problem->targets[i];
        }
        problem->targets = clipped;
    }
    problem->penalty.free_intercept = false;
    training->standardised = false;
    return sf_design_shrink(&training->design, risk->row_norm, memory);
}
