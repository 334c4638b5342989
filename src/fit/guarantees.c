#include "fit/guarantees.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "bounds/margin.h"
#include "bounds/recurrence.h"
#include "bounds/rlm.h"
#include "bounds/sgd.h"
#include "dataset/schema.h"
#include "dataset/shrink.h"
#include "fit/cosines.h"
#include "linalg/design.h"
#include "model/model.h"
#include "solvers/solver.h"

/* What the solver's slack may add to a certified gamma, if double precision allows. */
static const double SLACK_SHARE = 0.005;
static const double TIGHTEST_TOLERANCE = 1e-13;

/* ---- Premises -------------------------------------------------------------------------- */

static double largest_size(const sf_problem *problem, const double *values) {
    return sf_most(sf_problem_cluster(problem),
                   problem->loss.kernels->largest_size(sf_problem_rows(problem), values));
}

static sf_peeks peeks_of(const sf_training *training) {
    const sf_loss_kind *loss = training->task.loss;
    const bool certified = sf_certifies(training->options);
    const steadfit_model *start = training->options->gradient.start;
    sf_peeks peeks = training->peeks;
    peeks.row_norm = !certified;
    peeks.target_bound = !certified && loss->task == SF_REGRESSION;
    peeks.classes = loss->task == SF_MANY_CLASSES && training->options->risk.classes == NULL;
    peeks.scaling = training->standardised;
    peeks.encoding = sf_schema_is_learned(start != NULL ? start->schema : training->data->schema);
    peeks.loss_parameter = isnan(sf_loss_parameter(training->options, loss));
    peeks.groups = training->data->groups != NULL;
    peeks.selection = training->selection != NULL;
    peeks.step |= training->recipe.peeks.step;
    peeks.centers |= training->recipe.peeks.centers;
    peeks.start |= training->recipe.peeks.start;
    peeks.stop |= training->recipe.peeks.stop;
    return peeks;
}

/* Without --certify, R and Y are still NaN. */
static sf_premises stated_premises(const sf_training *training) {
    const sf_problem *problem = &training->problem;
    const sf_risk_options *risk = &training->options->risk;
    /* A LIBSVM file is as wide as its highest index. */
    const bool open_width =
        sf_certifies(training->options) && training->data->origin == SF_FROM_LIBSVM;
    return (sf_premises){.loss = &problem->loss,
                         .convex = true,
                         .rows = (double)sf_problem_global_rows(problem),
                         .size = open_width ? INFINITY : (double)sf_problem_size(problem),
                         .row_norm = risk->row_norm,
                         .target_bound = risk->target_bound,
                         .weighted = problem->weights != NULL || training->class_weights != NULL,
                         .free_intercept = problem->penalty.free_intercept,
                         .from_table = training->data->origin == SF_FROM_TABLE,
                         .delta = risk->delta,
                         .choices = training->selection != NULL ? training->selection->count : 1,
                         .peeks = peeks_of(training)};
}

static steadfit_status read_extents(const sf_training *training, sf_premises *premises) {
    const sf_problem *problem = &training->problem;
    SF_TRY(sf_design_longest_row(problem->design, &premises->row_norm));
    premises->target_bound = largest_size(problem, problem->targets);
    return STEADFIT_OK;
}

steadfit_status sf_training_premises(const sf_training *training, sf_premises *premises) {
    *premises = stated_premises(training);
    return sf_certifies(training->options) ? STEADFIT_OK : read_extents(training, premises);
}

/* ---- The exact solver ------------------------------------------------------------------ */

static double least_factor(const sf_training *training) {
    const sf_problem *problem = &training->problem;
    if (problem->penalty.factors == NULL) {
        return 1;
    }
    /* Another row of a LIBSVM file may bring a feature that no name covers. */
    const bool may_be_unnamed = training->data->origin == SF_FROM_LIBSVM &&
                                strchr(training->options->lasso.factors, '=') != NULL;
    double least = may_be_unnamed ? 1 : INFINITY;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        least = sf_min(least, problem->penalty.factors[j]);
    }
    return least;
}

static sf_rlm rlm_of(const sf_training *training) {
    const sf_problem *problem = &training->problem;
    return (sf_rlm){.lambda = problem->penalty.lambda,
                    .l1 = problem->penalty.l1,
                    .least_factor = least_factor(training),
                    .has_factors = problem->penalty.factors != NULL,
                    .tolerance = training->goal.tolerance,
                    .floor = training->goal.floor,
                    .reached = training->solution.converged && training->solution.gap_proven};
}

double sf_training_tolerance(const sf_training *training) {
    const double given = training->options->solving.tolerance;
    if (!isnan(given) || !sf_certifies(training->options)) {
        return given;
    }
    const sf_premises premises = stated_premises(training);
    const double convexity = training->problem.penalty.lambda * least_factor(training);
    const double wanted = sf_rlm_tolerance(&premises, convexity, SLACK_SHARE);
    return sf_min(sf_stopping_for(&training->problem, NAN).tolerance,
                  sf_max(TIGHTEST_TOLERANCE, wanted));
}

/* ---- Any solver ------------------------------------------------------------------------ */

steadfit_status sf_training_stability(const sf_training *training, const sf_premises *premises,
                                      sf_stability *stability) {
    if (training->has_stability) {
        *stability = training->stability;
        return STEADFIT_OK;
    }
    if (!sf_training_is_exact(training)) {
        return sf_sgd_stability(premises, &training->recipe, &training->run, stability);
    }
    const sf_rlm rlm = rlm_of(training);
    *stability = sf_rlm_stability(premises, &rlm);
    return STEADFIT_OK;
}

bool sf_training_may_have_bounds(const sf_training *training) {
    const sf_premises premises = stated_premises(training);
    if (!sf_training_is_exact(training)) {
        return sf_gradient_obstacle(&premises, &training->recipe) == NULL;
    }
    const sf_rlm rlm = rlm_of(training);
    return sf_rlm_obstacle(&premises, &rlm) == NULL;
}

static steadfit_status list_stability(const sf_training *training, json_t **list) {
    sf_premises premises = stated_premises(training);
    if (sf_training_may_have_bounds(training)) {
        SF_TRY(sf_training_premises(training, &premises));
    }
    sf_stability stability;
    SF_TRY(sf_training_stability(training, &premises, &stability));
    if (sf_training_is_exact(training)) {
        const sf_rlm rlm = rlm_of(training);
        sf_rlm_guarantees(&premises, &rlm, list);
    } else {
        sf_sgd_guarantees(&premises, &training->recipe, &stability, list);
    }
    sf_gap_guarantees(&premises, &stability, sf_training_loss(training), list);
    return STEADFIT_OK;
}

static steadfit_status list_margin(const sf_training *training, double threshold, json_t **list) {
    SF_SCOPED_ARENA(memory);
    sf_margins margins = sf_margins_create(&memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    SF_TRY(sf_gather_cosines(training, threshold, &margins));
    const sf_premises premises = stated_premises(training);
    sf_json_append(list, sf_margin_guarantee(&premises, &margins));
    return STEADFIT_OK;
}

static json_t *enforcement(const sf_training *training) {
    const sf_risk_options *risk = &training->options->risk;
    const sf_row_limit limit = sf_training_row_limit(training);
    int64_t shrunk = 0;
    for (int64_t i = 0; i < training->data->x.rows; i++) {
        shrunk += sf_row_shrink(limit, training->data->row_squares[i]) < 1;
    }
    json_t *result =
        json_pack("{sf sI}", "row_norm", risk->row_norm, "shrunk_rows", (json_int_t)shrunk);
    if (training->task.loss->task == SF_REGRESSION) {
        sf_json_set(&result, "target_bound", json_real(risk->target_bound));
        sf_json_set(&result, "clipped_targets", json_integer(training->clipped_targets));
    }
    return result;
}

steadfit_status sf_describe_guarantees(const sf_training *training, double threshold,
                                       json_t **summary) {
    json_t *list = json_array();
    if (training->options->risk.no_guarantees) {
        sf_json_set(summary, "guarantees", list);
        return STEADFIT_OK;
    }
    steadfit_status status = list_stability(training, &list);
    if (status == STEADFIT_OK && training->task.classes.count == 2) {
        status = list_margin(training, threshold, &list);
    }
    sf_json_set(summary, "guarantees", list);
    if (sf_certifies(training->options)) {
        sf_json_set(summary, "certify", enforcement(training));
    }
    return status;
}
