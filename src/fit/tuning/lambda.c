/* Lambda by held-out loss. The validator surveys each value, warm from the one before. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/tuning/lambda_search.h"
#include "fit/validation.h"

typedef struct surveying {
    sf_fit *fit;
    sf_arena memory;
    sf_lambda_search search;
    sf_validator *validator;
    /* The best survey so far. Its coefficients are in the fit's solution, as a warm start. */
    sf_held_out best;
    double best_risk;
    double best_lambda;
} surveying;

static void release(surveying *work) {
    work->fit->solution.preconditioner = NULL;
    sf_validator_free(work->validator);
    sf_arena_release(&work->memory);
}

static steadfit_status remember(surveying *work, const sf_candidate *candidate) {
    const sf_problem *problem = &work->fit->problem;
    const sf_held_out *result = sf_validator_result(work->validator);
    const size_t bytes = (size_t)sf_problem_rows(problem) * sizeof(double);
    double *scores = memcpy(work->best.scores, result->scores, bytes * problem->loss.outputs);
    double *losses = memcpy(work->best.losses, result->losses, bytes);
    work->best = *result;
    work->best.scores = scores;
    work->best.losses = losses;
    work->best_risk = candidate->risk;
    work->best_lambda = candidate->lambda;
    return sf_validator_warm_start(work->validator, &work->fit->solution);
}

steadfit_status sf_score_candidate(const sf_fit *fit, const sf_held_out *rows,
                                   sf_candidate *candidate) {
    sf_moments loss;
    SF_TRY(sf_held_out_loss(fit, rows, &loss));
    candidate->risk = loss.mean;
    candidate->standard_error = sqrt(loss.variance);
    return STEADFIT_OK;
}

static steadfit_status survey(void *context, sf_candidate *candidate) {
    surveying *work = context;
    SF_TRY(sf_validator_survey(work->validator, candidate->lambda, &candidate->train_loss));
    SF_TRY(sf_score_candidate(work->fit, sf_validator_result(work->validator), candidate));
    return candidate->risk < work->best_risk ? remember(work, candidate) : STEADFIT_OK;
}

static void serialise(sf_state *state, void *context) {
    surveying *work = context;
    sf_held_out_serialise(state, &work->fit->problem, &work->best);
    work->best.alone = sf_validator_result(work->validator)->alone;
    SF_SERIALISE(state, work->best_risk);
    SF_SERIALISE(state, work->best_lambda);
    sf_lambda_lead_serialise(state, &work->search.lead);
    sf_validator_serialise(state, work->validator, &work->fit->solution);
}

static const sf_criterion HELD_OUT_LOSS = {.activity = "choosing lambda",
                                           .stage = "search",
                                           .measure = survey,
                                           .serialise = serialise,
                                           .may_diverge = true};

static steadfit_status start(surveying *work) {
    sf_fit *fit = work->fit;
    sf_problem *problem = &fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    work->best.scores = SF_NEW(&work->memory, double, (rows * problem->loss.outputs));
    work->best.losses = SF_NEW(&work->memory, double, rows);
    work->best_risk = INFINITY;
    if (work->memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_lambda_search_plan(fit, &work->search));
    problem->penalty.lambda = work->search.pilot;
    /* One parameter of the loss for every lambda, or their losses could not be compared. */
    if (fit->learns_loss_parameter) {
        SF_TRY(sf_learn_loss_parameter(problem, &fit->solution));
    }
    fit->solution.preconditioner = NULL;
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_SEARCH);
    return sf_validator_create(&request, SF_SURVEY, &work->validator);
}

static steadfit_status trace(surveying *work, double given) {
    sf_fit *fit = work->fit;
    SF_TRY(start(work));
    sf_tuner tuner = {.run = sf_fit_run(fit),
                      .criterion = &HELD_OUT_LOSS,
                      .context = work,
                      .one_se = fit->spec->one_se,
                      .capacity = SF_SEARCH_POINTS};
    SF_TRY(sf_tuner_start(&tuner, fit->memory));
    fit->tuning = tuner.curve;
    SF_TRY(sf_lambda_search_run(&work->search, &tuner));
    bool wanted = given > 0;
    for (int k = 0; k < tuner.curve->count; k++) {
        wanted &= tuner.curve->points[k].lambda != given;
    }
    return wanted ? sf_tuner_try(&tuner, (sf_candidate){.lambda = given}) : STEADFIT_OK;
}

steadfit_status sf_trace_lambda(sf_fit *fit, double given) {
    surveying work __attribute__((cleanup(release))) = {.fit = fit};
    return trace(&work, given);
}

/* A survey of squared loss may have sampled its leverages, and the closed form needs them all. */
static steadfit_status hold_out_at_choice(surveying *work) {
    sf_fit *fit = work->fit;
    const bool closed_form =
        fit->problem.loss.kind->quadratic && work->best.method != SF_HELD_OUT_K_FOLD;
    if (!closed_form && work->best_lambda == fit->problem.penalty.lambda) {
        return sf_fit_keep_held_out(fit, &work->best);
    }
    SF_TRY(sf_validator_measure(work->validator, &fit->solution));
    return sf_fit_keep_held_out(fit, sf_validator_result(work->validator));
}

steadfit_status sf_tune_lambda(sf_fit *fit, sf_purpose purpose) {
    surveying work __attribute__((cleanup(release))) = {.fit = fit};
    SF_TRY(trace(&work, 0));
    const int chosen = sf_curve_choice(fit->tuning);
    fit->problem.penalty.lambda =
        chosen >= 0 ? fit->tuning->points[chosen].lambda : work.search.fallback;
    SF_TRY(sf_fit_train(fit, purpose));
    return chosen >= 0 && purpose == SF_FOR_REPORT ? hold_out_at_choice(&work) : STEADFIT_OK;
}
