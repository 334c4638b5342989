#include "fit/stricter.h"

#include <math.h>

#include "base/error.h"
#include "dataset/patterns.h"
#include "dataset/subset.h"
#include "solvers/subsample.h"

steadfit_status sf_fit_aside(const sf_fit *fit, sf_fit *aside) {
    sf_run *run = SF_NEW(fit->memory, sf_run, 1);
    if (run == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *run = *sf_fit_run(fit);
    run->stages = NULL;
    *aside = *fit;
    aside->problem = sf_problem_bind(&fit->problem, run, fit->memory);
    return fit->memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}

/* From nothing, since a start that has seen a subject would keep some of its level's weight. */
static steadfit_status survey_by(const sf_fit *fit, const sf_estimator *estimator,
                                 sf_held_out_figures *figures) {
    SF_SCOPED_VALIDATOR(validator);
    sf_held_out_request request = sf_fit_request(fit, SF_FOR_SEARCH);
    request.estimator = estimator;
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    double train_loss = 0;
    SF_TRY(sf_validator_survey(validator, fit->problem.penalty.lambda, &train_loss));
    return sf_held_out_sum_up(fit, sf_validator_result(validator), figures);
}

steadfit_status sf_survey_units(const sf_fit *fit, sf_held_out_figures *figures) {
    steadfit_status status = survey_by(fit, NULL, figures);
    if (status == STEADFIT_OK && isnan(figures->loss.value)) {
        const sf_estimator *folds = NULL;
        SF_TRY(sf_estimator_find("k-fold", &folds, sf_fit_error(fit)));
        status = survey_by(fit, folds, figures);
    }
    if (status == STEADFIT_FIT_FAILED) {
        *figures = (sf_held_out_figures){.loss.value = NAN};
        return STEADFIT_OK;
    }
    return status;
}

steadfit_status sf_headline_figures(const sf_fit *fit, sf_held_out_figures *figures) {
    if (fit->held_out == NULL) {
        return sf_survey_units(fit, figures);
    }
    *figures = *fit->held_out;
    return STEADFIT_OK;
}

/* The standard error that a sample may give a mean loss, as a share of it. */
static const double SAMPLE_NOISE = 0.0125;

/* A rare class and a heavy tail both show in the headline's own standard error. Weights, many
 * classes and a gradient method's steps do not carry over to a sample. */
static double rows_needed(const sf_fit *fit) {
    enum { FEWEST_ROWS = 10000 };
    const sf_held_out_figures *known = fit->held_out;
    if (known == NULL || !(known->loss.high < INFINITY) || !sf_fit_is_exact(fit) ||
        fit->spec->bounds.certifies || fit->problem.weights != NULL ||
        fit->problem.loss.outputs > 1) {
        return INFINITY;
    }
    const double share = pow(known->standard_error / known->loss.value / SAMPLE_NOISE, 2);
    return fmax(FEWEST_ROWS, share * (double)sf_problem_global_rows(&fit->problem));
}

steadfit_status sf_thin_fit(sf_fit *fit, double fewest, sf_arena *memory) {
    const double size = fmax(fewest, rows_needed(fit));
    if (2 * size > (double)sf_problem_global_rows(&fit->problem)) {
        return STEADFIT_OK;
    }
    int64_t count = 0;
    const int64_t *rows = sf_sample_rows(fit->data, size, memory, &count);
    steadfit_data *data = SF_NEW(memory, steadfit_data, 1);
    sf_row_subset *subset = SF_NEW(memory, sf_row_subset, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *data = sf_data_of_rows(fit->data, count, rows, memory);
    data->shared_ridge = NULL;
    sf_row_subset_copy(&fit->problem, count, rows, memory, subset);
    fit->data = data;
    fit->problem = subset->problem;
    fit->problem.total_weight = (double)sf_global_rows(&data->x);
    fit->solution.scores = sf_pick(fit->solution.scores, count, rows, memory);
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
