/* Which options go together, and with which data. A new rule is one line in one of these lists,
 * of which the first broken one is reported. */
#include <string.h>

#include "base/error.h"
#include "fit/spec.h"
#include "model/predict.h"
#include "options/options.h"
#include "options/table.h"

typedef struct request {
    const steadfit_options *options;
    const steadfit_data *data;
    sf_command command;
    const sf_spec *spec;
    steadfit_error *error;
} request;

typedef struct rule {
    bool broken;
    const char *message;
} rule;

static steadfit_status enforce(const request *asked, const char *before, const char *after,
                               size_t count, const rule *rules) {
    for (size_t k = 0; k < count; k++) {
        if (rules[k].broken) {
            return SF_FAIL(asked->error, STEADFIT_BAD_ARGUMENT, "%s%s%s", before, rules[k].message,
                           after);
        }
    }
    return STEADFIT_OK;
}

#define ENFORCE(asked, before, rules, after)                                                       \
    enforce(asked, before, after, sizeof(rules) / sizeof *(rules), rules)

static bool given(const request *asked, const char *name) {
    return sf_options_given(asked->options, name);
}

/* ---- The model ------------------------------------------------------------------------- */

static steadfit_status check_resumed(const request *asked) {
    const steadfit_model *start = asked->spec->resumed;
    const sf_objective_options *objective = &asked->options->objective;
    const sf_classes *classes = &start->task.classes;
    if (objective->loss != NULL &&
        sf_loss_for_classes(objective->loss, classes->count) != start->task.loss) {
        return SF_FAIL(asked->error, STEADFIT_BAD_ARGUMENT,
                       "the model to resume has %s loss, which --loss cannot change",
                       start->task.loss->name);
    }
    if (start->terms.count > 0) {
        return SF_FAIL(asked->error, STEADFIT_BAD_ARGUMENT,
                       "a model with curves or pairs cannot be resumed");
    }
    const rule rules[] = {
        {objective->min_level_rows > sf_model_min_level_rows(start),
         "--min-level-rows cannot change the levels"},
        {objective->positive != NULL &&
             (classes->count != 2 ||
              strcmp(objective->positive, classes->names[classes->positive]) != 0),
         "--positive cannot change the classes"}};
    SF_TRY(ENFORCE(asked, "", rules, " of the model to resume"));
    if (asked->data->x.columns != start->columns) {
        return SF_FAIL(asked->error, STEADFIT_BAD_DATA,
                       "%s has %lld columns, but the model to resume has %lld", asked->data->name,
                       (long long)asked->data->x.columns, (long long)start->columns);
    }
    return sf_model_check_offsets(start, asked->data, asked->error);
}

static steadfit_status check_model(const request *asked) {
    const sf_spec *spec = asked->spec;
    const sf_task *task = &spec->task;
    const rule rules[] = {
        {given(asked, "threshold") && asked->command != SF_COMMAND_PATH &&
             (task->classes.count != 2 || task->loss->link->probabilities == NULL),
         "--threshold needs a model that gives probabilities for two classes, as --loss logistic "
         "does"},
        {spec->threshold_rule.kind != SF_THRESHOLD_GIVEN && asked->command == SF_COMMAND_PATH,
         "a path has no one model to choose a threshold for; give --threshold a number"},
        {spec->one_se && spec->penalty.lambda_source != SF_LAMBDA_TUNED &&
             spec->tunes != SF_TUNE_L1,
         "--one-se needs a penalty that is `auto`"},
        {spec->balances_classes && task->classes.count == 0,
         "--class-weight needs classes, and this is a regression"},
        {spec->audit.cluster_by != NULL && asked->data->clusters == NULL,
         "--cluster names a column as a table is read; for a cache, a LIBSVM file or an array, "
         "groups serve as the clusters"},
        {asked->data->cluster != asked->options->cluster,
         "in a cluster, the data must be read from a file with the fit's own cluster"}};
    SF_TRY(ENFORCE(asked, "", rules, ""));
    SF_TRY(sf_task_check_offsets(task, asked->data, asked->error));
    return sf_check_loss_settings(asked->options, task->loss, asked->error);
}

static steadfit_status check_penalty(const request *asked) {
    const sf_spec *spec = asked->spec;
    const bool path = spec->tunes == SF_TUNE_L1;
    const bool factors = spec->penalty.factors != NULL;
    const bool tunes_lambda = spec->penalty.lambda_source == SF_LAMBDA_TUNED;
    const rule of_a_path[] = {{!path && given(asked, "path-points"), "--path-points"},
                              {!path && given(asked, "path-ratio"), "--path-ratio"},
                              {!path && given(asked, "path-check"), "--path-check"},
                              {!path && given(asked, "path-folds"), "--path-folds"}};
    SF_TRY(ENFORCE(asked, "", of_a_path, " needs --l1 auto, or `steadfit path`"));
    const rule rules[] = {
        {asked->command == SF_COMMAND_PATH && !isnan(asked->options->objective.l1),
         "a path sets l1 itself; --path-ratio says where it ends"},
        {(path || factors) && spec->solver != SF_SOLVER_EXACT,
         "--penalty-factors, and a path over l1, need the exact solver"},
        {path && spec->bounds.certifies,
         "--certify cannot cover a path over l1, which depends on the data; give a number"},
        {asked->command == SF_COMMAND_PATH && tunes_lambda,
         "a path keeps lambda fixed; give --lambda a number"},
        {spec->estimator != NULL && spec->tunes != SF_TUNE_LAMBDA && spec->tunes != SF_TUNE_TERMS &&
             asked->command != SF_COMMAND_AUDIT,
         "--loo-estimator needs --lambda auto, or `steadfit audit`; a path over l1 has "
         "--path-check"},
        {given(asked, "path-folds") && spec->path.check != SF_CHECK_BY_FOLDS,
         "--path-folds needs --path-check folds"},
        {spec->path.check == SF_CHECK_NONE && asked->command != SF_COMMAND_PATH,
         "--l1 auto needs held-out losses, which --path-check none leaves out"},
        {spec->path.check == SF_CHECK_ON_SUPPORT &&
             (sf_task_outputs(&spec->task) > 1 || asked->data->groups != NULL),
         "--path-check leave-one-out takes neither softmax nor groups; folds do"}};
    return ENFORCE(asked, "", rules, "");
}

static steadfit_status check_bounds(const request *asked) {
    const sf_spec *spec = asked->spec;
    const bool bounded = spec->penalty.bounds != NULL;
    const rule rules[] = {
        {bounded && spec->solver != SF_SOLVER_EXACT, "the exact solver"},
        {bounded && spec->task.loss->task == SF_MANY_CLASSES,
         "a loss of one score, so neither softmax nor more than two classes"},
        {bounded && spec->task.loss->kinked,
         "a loss without a kink, such as squared-hinge for hinge, or huber for quantile"}};
    return ENFORCE(asked, "--bounds and --non-negative need ", rules, "");
}

static steadfit_status check_terms(const request *asked) {
    const sf_spec *spec = asked->spec;
    const sf_objective_options *objective = &asked->options->objective;
    const rule rules[] = {
        {spec->task.loss->kinked, "a loss with a kink; squared-hinge and huber have none"},
        {spec->penalty.lambda_source != SF_LAMBDA_TUNED || given(asked, "l1") || spec->one_se ||
             spec->penalty.factors != NULL,
         "--lambda, --C, --l1, --one-se or --penalty-factors: each term gets a penalty of its own"},
        {spec->penalty.bounds != NULL, "--bounds or --non-negative"},
        {spec->solver != SF_SOLVER_EXACT, "--solver sgd or gd"},
        {spec->bounds.certifies, "--certify; --hold-back proves a bound on any model"},
        {!spec->intercept, "--no-intercept: their terms are centred"},
        {objective->scale == SF_SCALE_NONE, "--scale none"},
        {objective->reference != NULL, "--reference"},
        {spec->audit.focus >= 0, "--focus"},
        {sf_must_stream(&asked->data->x), "data larger than memory"},
        {given(asked, "checkpoint"), "--checkpoint"}};
    return spec->tunes != SF_TUNE_TERMS
               ? STEADFIT_OK
               : ENFORCE(asked, "--curves and --pairs do not go with ", rules, "");
}

static steadfit_status check_holding_out(const request *asked) {
    const sf_spec *spec = asked->spec;
    const char *estimator = asked->options->solving.loo_estimator;
    const bool timed = spec->time.values != NULL;
    const rule of_time[] = {
        {timed && asked->data->groups != NULL, "--group"},
        {timed && estimator != NULL && strcmp(estimator, "forward") != 0, "this --loo-estimator"},
        {timed && spec->path.check == SF_CHECK_ON_SUPPORT, "--path-check leave-one-out"},
        {timed && given(asked, "path-folds"), "--path-folds"}};
    SF_TRY(ENFORCE(asked, "--time holds out the later rows, so it does not go with ", of_time, ""));
    const rule rules[] = {{asked->options->risk.hold_back > 0 && !spec->bounds.reported,
                           "--hold-back is for a guarantee, which --no-guarantees leaves out"}};
    return ENFORCE(asked, "", rules, "");
}

/* ---- The solver ------------------------------------------------------------------------ */

static steadfit_status check_exact_solver(const request *asked) {
    static const char NEEDS[] = " needs --solver sgd or gd";
    for (const sf_option *option = sf_gradient_group.options; option->name != NULL; option++) {
        SF_TRY(enforce(asked, "--", NEEDS, 1, &(rule){given(asked, option->name), option->name}));
    }
    const rule rules[] = {{asked->spec->resumed != NULL, "--resume"},
                          {asked->spec->gradient.validation != NULL, "--validation"}};
    return ENFORCE(asked, "", rules, NEEDS);
}

static steadfit_status check_gradient_method(const request *asked) {
    const sf_gradient_spec *gradient = &asked->spec->gradient;
    const bool from_theory = gradient->step_source == SF_STEP_FROM_THEORY;
    const rule rules[] = {
        {given(asked, "method"), "--method is for --solver exact"},
        {given(asked, "max-passes"), "--max-passes is for --solver exact; give --epochs"},
        {given(asked, "batch") && asked->spec->solver == SF_SOLVER_GD,
         "--batch is for --solver sgd; gd takes every row"},
        {given(asked, "clipping") && !given(asked, "clip"), "--clipping needs a limit from --clip"},
        {gradient->validation != NULL && asked->data != NULL &&
             (gradient->validation->offsets != NULL) != (asked->data->offsets != NULL),
         "--validation needs offsets if the training rows have them, and otherwise none"},
        {given(asked, "patience") && gradient->validation == NULL, "--patience needs --validation"},
        {given(asked, "step") && from_theory,
         "--step does not go with a schedule that sets its own"}};
    SF_TRY(ENFORCE(asked, "", rules, ""));
    const bool on = gradient->preconditioning == SF_PRECONDITION_ON;
    const rule of_raw_steps[] = {{on && given(asked, "radius"), "--radius"},
                                 {on && given(asked, "clip"), "--clip"},
                                 {on && from_theory, "--schedule"}};
    return ENFORCE(asked, "", of_raw_steps,
                   " does not go with --precondition on, which would change its meaning");
}

/* ---- --certify ------------------------------------------------------------------------- */

steadfit_status sf_check_declarations(const sf_loss_kind *loss, const steadfit_options *options,
                                      steadfit_error *error) {
    const char *missing = NULL;
    const bool bounds_targets = sf_options_given(options, "target-bound");
    if (loss->task != SF_REGRESSION && bounds_targets) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--target-bound is for a regression, but the loss is %s", loss->name);
    }
    if (loss->needs_positive_targets) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "the theorems do not cover %s loss, which has no bound as a target nears 0; "
                       "they cover --loss tweedie",
                       loss->name);
    }
    if (loss->task == SF_REGRESSION && !bounds_targets) {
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

static bool any_differs(int64_t count, const double *values, double usual) {
    bool differs = false;
    for (int64_t k = 0; k < count && values != NULL; k++) {
        differs |= values[k] != usual;
    }
    return differs;
}

static bool has_free_column(const request *asked) {
    const double *factors = asked->spec->penalty.factors;
    bool found = false;
    for (int64_t j = 0; j < asked->data->x.columns && factors != NULL; j++) {
        found |= factors[j] == 0;
    }
    return found;
}

static steadfit_status check_certified(const request *asked) {
    const sf_spec *spec = asked->spec;
    const steadfit_data *data = asked->data;
    const bool exact = spec->solver == SF_SOLVER_EXACT;
    const rule rules[] = {
        {any_differs(data->x.rows, data->weights, 1) || spec->balances_classes,
         "weights or counts: the theorems are about rows that count equally"},
        {data->groups != NULL, "--group: the theorems are about independent rows"},
        {data->offsets != NULL, "offsets: the theorems bound a score by its row and weights alone"},
        {asked->options->objective.scale == SF_SCALE_STANDARD,
         "--scale standard, which learns from the data; scale the columns by constants known "
         "beforehand"},
        {exact && spec->penalty.lambda_source == SF_LAMBDA_GIVEN && spec->penalty.lambda == 0,
         "lambda = 0: without the L2 penalty, the minimiser is not stable"},
        {has_free_column(asked), "a penalty factor of 0: an unpenalised weight is not stable"},
        {sf_bounds_exclude_zero(spec, data),
         "a bound that excludes 0: the theorems compare with the model of no weights"},
        {spec->one_se, "--one-se: it chooses lambda by the bound, not by held-out loss"},
        {spec->resumed != NULL, "--resume: the start must not depend on the data"},
        {spec->gradient.validation != NULL,
         "--validation; --stop-by-bound chooses the epochs within the theorems"},
        {spec->gradient.preconditioning == SF_PRECONDITION_ON,
         "--precondition on: no theorem covers a step for each column"}};
    SF_TRY(ENFORCE(asked, "--certify cannot cover ", rules, ""));
    SF_TRY(sf_check_declarations(spec->task.loss, asked->options, asked->error));
    const rule of_stopping[] = {{exact && spec->bounds.stops_by_bound, "--stop-by-bound"}};
    return ENFORCE(asked, "", of_stopping, " needs --solver sgd or gd");
}

static steadfit_status check_uncertified(const request *asked) {
    const bool bounds_targets = given(asked, "target-bound");
    const rule rules[] = {{bounds_targets && asked->options->risk.hold_back == 0,
                           "--target-bound needs --certify or --hold-back"},
                          {bounds_targets && asked->spec->task.classes.count > 0,
                           "--target-bound is for a regression"},
                          {given(asked, "stop-by-bound"), "--stop-by-bound needs --certify"}};
    return ENFORCE(asked, "", rules, "");
}

/* ---- The commands ---------------------------------------------------------------------- */

static steadfit_status check_own_objective(const request *asked) {
    const sf_spec *spec = asked->spec;
    const rule rules[] = {
        {spec->solver == SF_SOLVER_EXACT, "--solver exact"},
        {spec->gradient.dropout > 0, "--dropout"},
        {spec->gradient.preconditioning == SF_PRECONDITION_ON, "--precondition on"},
        {spec->resumed != NULL, "a model to resume"},
        {spec->gradient.validation != NULL, "validation data"},
        {spec->bounds.certifies, "--certify"},
        {given(asked, "bounds"), "--bounds"},
        {given(asked, "curves") || given(asked, "pairs"), "--curves or --pairs"},
        {asked->options->lasso.non_negative, "--non-negative"},
        {spec->penalty.lambda_source == SF_LAMBDA_FROM_C, "--C"}};
    SF_TRY(ENFORCE(asked, "", rules, " is for linear models, not steadfit_minimise"));
    SF_TRY(check_gradient_method(asked));
    const rule of_checkpoints[] = {
        {given(asked, "checkpoint"), "--checkpoint cannot tell one caller's loss from another"}};
    return ENFORCE(asked, "", of_checkpoints, ", so steadfit_minimise does not take it");
}

steadfit_status sf_check_rules(const steadfit_options *options, const steadfit_data *data,
                               sf_command command, const sf_spec *spec, steadfit_error *error) {
    const request asked = {options, data, command, spec, error};
    if (data == NULL) {
        return check_own_objective(&asked);
    }
    if (spec->resumed != NULL) {
        SF_TRY(check_resumed(&asked));
    }
    SF_TRY(check_model(&asked));
    SF_TRY(sf_check_cluster_options(options, error));
    SF_TRY(check_terms(&asked));
    SF_TRY(check_penalty(&asked));
    SF_TRY(check_holding_out(&asked));
    SF_TRY(check_bounds(&asked));
    SF_TRY(spec->solver == SF_SOLVER_EXACT ? check_exact_solver(&asked)
                                           : check_gradient_method(&asked));
    SF_TRY(spec->bounds.certifies ? check_certified(&asked) : check_uncertified(&asked));
    if (command == SF_COMMAND_AUDIT && data->groups != NULL && data->group_count < 2) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s: an audit holds out a group at a time, so it needs at least two groups",
                       data->name);
    }
    return STEADFIT_OK;
}
