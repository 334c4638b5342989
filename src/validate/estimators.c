/* The table of held-out estimators, and the calls that run them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "objective/categories.h"
#include "validate/validator.h"

/* From the most accurate. The first that is chosen, and gets done, gives the result. */
static const sf_estimator *const ESTIMATORS[] = {
    &sf_exact_refits, &sf_refined_alo,    &sf_sampled_alo, &sf_plain_alo,
    &sf_support_alo,  &sf_hutchinson_alo, &sf_k_fold,      &sf_forward};

enum { ESTIMATOR_COUNT = sizeof ESTIMATORS / sizeof ESTIMATORS[0] };

typedef struct name_list {
    char text[256];
} name_list;

static void add_name(name_list *list, const sf_estimator *estimator) {
    const size_t used = strlen(list->text);
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used > 0 ? ", " : "",
                   estimator->name);
}

steadfit_status sf_estimator_find(const char *name, const sf_estimator **estimator,
                                  steadfit_error *error) {
    name_list known = {""};
    for (int k = 0; k < ESTIMATOR_COUNT; k++) {
        if (strcmp(ESTIMATORS[k]->name, name) == 0) {
            *estimator = ESTIMATORS[k];
            return STEADFIT_OK;
        }
        add_name(&known, ESTIMATORS[k]);
    }
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--loo-estimator takes one of %s; not '%s'",
                   known.text, name);
}

const char *sf_needs_scalar_units(const sf_validator *validator) {
    return sf_has_scalar_units(validator)
               ? NULL
               : "single rows and a loss of one score, so neither groups nor softmax";
}

static const char *refusal(const sf_estimator *estimator, const sf_validator *validator,
                           const char *unfactorable) {
    if (validator->request.learner != NULL && !estimator->takes_learner) {
        return "the exact solver";
    }
    if (estimator->factor == SF_NEEDS_FACTOR && unfactorable != NULL) {
        return unfactorable;
    }
    return estimator->refusal != NULL ? estimator->refusal(validator) : NULL;
}

steadfit_status sf_check_forced_estimator(const sf_validator *validator, const char *unfactorable) {
    const sf_estimator *forced = validator->request.estimator;
    const char *needed = forced != NULL ? refusal(forced, validator, unfactorable) : NULL;
    if (needed == NULL) {
        return STEADFIT_OK;
    }
    name_list working = {""};
    for (int k = 0; k < ESTIMATOR_COUNT; k++) {
        if (refusal(ESTIMATORS[k], validator, unfactorable) == NULL) {
            add_name(&working, ESTIMATORS[k]);
        }
    }
    return SF_FAIL(validator->problem.design->run->error, STEADFIT_BAD_ARGUMENT,
                   "the estimator %s needs %s; what works here: %s", forced->name, needed,
                   working.text);
}

typedef struct clearing {
    sf_validator *validator;
    bool scored;
} clearing;

static sf_totals clear_rows(const void *context, sf_range rows) {
    const clearing *work = context;
    const sf_held_out *result = &work->validator->result;
    const sf_problem *problem = &work->validator->problem;
    const int32_t outputs = problem->loss.outputs;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const bool unused = work->scored && sf_problem_weight(problem, i) == 0;
        result->leverages[i] = result->influences[i] = unused ? 0 : NAN;
        for (int64_t at = i * outputs; at < (i + 1) * outputs; at++) {
            result->scores[at] = unused ? work->validator->point.scores[at] : NAN;
        }
    }
    return (sf_totals){{0}};
}

void sf_start_result(sf_validator *validator, sf_held_out_method method, const char *how,
                     bool scored) {
    sf_held_out *result = &validator->result;
    const sf_problem *problem = &validator->problem;
    sf_map_rows(problem->design->run, sf_problem_rows(problem), clear_rows,
                &(clearing){validator, scored});
    result->method = method;
    result->how = how;
    result->loss_low = result->loss_high = NAN;
    result->refitted = result->checked = result->folds = result->folds_fitted = 0;
}

/* The fit has not seen an absorbed unit, so its own scores are held out already. */
static steadfit_status score_absorbed(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const int32_t outputs = problem->loss.outputs;
    if (units->sampling.absorbed == NULL || validator->result.method == SF_HELD_OUT_K_FOLD) {
        return STEADFIT_OK;
    }
    double *coefficients = SF_NEW(&memory, double, sf_problem_size(problem));
    double *scores = SF_NEW(&memory, double, (sf_problem_rows(problem) * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    memcpy(coefficients, validator->point.coefficients,
           (size_t)sf_problem_size(problem) * sizeof(double));
    SF_TRY(sf_average_absent_levels(problem, coefficients, scores));
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int64_t end = sf_unit_is_absorbed(units, unit) ? units->starts[unit + 1] : 0;
        for (int64_t k = units->starts[unit]; k < end; k++) {
            const int64_t at = units->rows[k] * outputs;
            memcpy(validator->result.scores + at, scores + at, (size_t)outputs * sizeof(double));
        }
    }
    return STEADFIT_OK;
}

static steadfit_status find_losses(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    sf_held_out *result = &validator->result;
    double *slopes = SF_NEW(&memory, double, (rows * problem->loss.outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem_all_losses(problem, result->scores, result->losses, slopes, NULL);
    for (int64_t i = 0; i < rows; i++) {
        result->losses[i] =
            isnan(result->scores[i * problem->loss.outputs]) ? NAN : result->losses[i];
    }
    return STEADFIT_OK;
}

bool sf_lacks_scores(const sf_validator *validator) {
    const sf_units *units = &validator->units;
    bool lacking = false;
    for (int64_t k = 0; k < units->starts[units->count]; k++) {
        lacking |=
            isnan(validator->result.scores[units->rows[k] * validator->problem.loss.outputs]);
    }
    return sf_rows_any(validator->problem.design->x, lacking);
}

static bool is_tried(const sf_estimator *estimator, const sf_validator *validator) {
    if (sf_is_forced(validator)) {
        return estimator == validator->request.estimator;
    }
    return estimator->is_chosen != NULL && estimator->is_chosen(validator) &&
           refusal(estimator, validator, validator->factored ? NULL : "a factor") == NULL;
}

/* A survey may leave units without scores, and the search then passes over its penalty. */
static steadfit_status estimate(sf_validator *validator, bool surveying) {
    validator->surveying = surveying;
    if (validator->shares_ridge) {
        SF_TRY(sf_shared_ridge_hold_out(validator));
        return find_losses(validator);
    }
    for (int k = 0; k < ESTIMATOR_COUNT; k++) {
        bool done = is_tried(ESTIMATORS[k], validator);
        if (done) {
            validator->result.estimator = ESTIMATORS[k]->name;
            SF_TRY(ESTIMATORS[k]->estimate(validator, &done));
        }
        if (done) {
            SF_TRY(score_absorbed(validator));
        }
        if (done && (surveying || ESTIMATORS[k]->skips_rows || !sf_lacks_scores(validator))) {
            SF_TRY(validator->request.shifts != NULL ? sf_allow_for_flattery(validator)
                                                     : STEADFIT_OK);
            return find_losses(validator);
        }
    }
    return SF_FAIL(validator->problem.design->run->error, STEADFIT_FIT_FAILED,
                   "the estimator %s leaves some rows without a held-out score; try %s",
                   validator->result.estimator,
                   sf_is_forced(validator) ? "k-fold" : "a larger lambda");
}

steadfit_status sf_validator_survey(sf_validator *validator, double lambda, double *train_loss) {
    SF_TRY(sf_optimum_repenalise(validator, lambda));
    SF_TRY(estimate(validator, true));
    *train_loss = validator->train_loss;
    return STEADFIT_OK;
}

static steadfit_status start_at(sf_validator *validator, const sf_solution *solution) {
    const sf_problem *problem = &validator->problem;
    SF_TRY(sf_optimum_repenalise(validator, validator->request.problem->penalty.lambda));
    if (!validator->kernel_form) {
        memcpy(validator->point.coefficients, solution->coefficients,
               (size_t)sf_problem_size(problem) * sizeof(double));
    }
    memcpy(validator->point.scores, solution->scores,
           (size_t)(sf_problem_rows(problem) * problem->loss.outputs) * sizeof(double));
    validator->point.objective = solution->objective;
    return STEADFIT_OK;
}

steadfit_status sf_validator_survey_at(sf_validator *validator, const sf_solution *solution) {
    SF_TRY(start_at(validator, solution));
    if (!validator->factored && !validator->kernel_form) {
        SF_TRY(sf_optimum_accept(validator, true));
    } else if (validator->hessian.factor != NULL) { /* whose steps start from the gradient */
        sf_problem_evaluate(&validator->problem, &validator->passes, &validator->point);
    }
    return estimate(validator, true);
}

steadfit_status sf_validator_measure(sf_validator *validator, const sf_solution *solution) {
    const sf_problem *problem = &validator->problem;
    if (validator->effort == SF_SURVEY && !(validator->factored && problem->loss.kind->quadratic)) {
        double train_loss = 0;
        return sf_validator_survey(validator, validator->request.problem->penalty.lambda,
                                   &train_loss);
    }
    SF_TRY(start_at(validator, solution));
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, problem->design->run->stages, "held-out rows",
                          sf_serialise_measured, validator));
    if (!stage.finished) {
        SF_TRY(estimate(validator, false));
    }
    return sf_stage_finish(&stage);
}
