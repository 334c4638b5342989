#include "fit/tuning.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "fit/fit.h"
#include "fit/validation.h"

/* Surveys of more processor cycles than this are rationed. */
static const double CHEAP_SURVEY = 4e6;

typedef struct tuner {
    sf_fit *fit;
    sf_tuning *tuning;
    sf_validator *validator;
    sf_held_out kept; /* the best survey so far, with arrays of its own */
    double kept_loss;
    int kept_place;
    sf_stage stage;
    int64_t surveyed;
    sf_search_point surveys[SF_SEARCH_POINTS]; /* in the order that they were made */
} tuner;

static void keep_tuner(sf_state *state, void *context) {
    tuner *work = context;
    work->surveyed = sf_keep_count(state, work->surveyed, SF_SEARCH_POINTS);
    SF_KEEP_ARRAY(state, work->surveys, work->surveyed);
    sf_held_out_serialise(state, &work->fit->problem, &work->kept);
    work->kept.alone = sf_validator_result(work->validator)->alone;
    SF_KEEP(state, work->kept_loss);
    SF_KEEP(state, work->kept_place);
    sf_validator_serialise(state, work->validator, &work->fit->solution);
}

static steadfit_status keep(tuner *work, int place, double loss) {
    const sf_held_out *result = sf_validator_result(work->validator);
    const size_t bytes = (size_t)work->fit->data->x.rows * sizeof(double);
    double *scores =
        memcpy(work->kept.scores, result->scores, bytes * work->fit->problem.loss.outputs);
    double *losses = memcpy(work->kept.losses, result->losses, bytes);
    work->kept = *result;
    work->kept.scores = scores;
    work->kept.losses = losses;
    work->kept_loss = loss;
    work->kept_place = place;
    return sf_validator_warm_start(work->validator, &work->fit->solution);
}

static steadfit_status survey(tuner *work, sf_search_point *point) {
    point->loss = point->train_loss = point->standard_error = NAN;
    const steadfit_status status =
        sf_validator_survey(work->validator, sf_lambda_at(point->place), &point->train_loss);
    if (status !=
        STEADFIT_OK) { /* a gradient method may diverge at one lambda and not at another */
        return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
    }
    sf_estimate loss;
    SF_TRY(sf_held_out_loss(work->fit, sf_validator_result(work->validator), &loss));
    point->loss = loss.value;
    point->standard_error = sf_standard_error(loss);
    if (loss.value < work->kept_loss) {
        SF_TRY(keep(work, point->place, loss.value));
    }
    return sf_run_poll(sf_fit_run(work->fit), "choosing lambda", NAN);
}

/* A resumed search asks for the same points again, and is told what was found before. */
static steadfit_status measure(void *context, sf_search_point *point) {
    tuner *work = context;
    const int asked = work->tuning->search.count;
    if (asked < work->surveyed) {
        const int place = point->place;
        *point = work->surveys[asked];
        point->place = place;
        return STEADFIT_OK;
    }
    SF_TRY(survey(work, point));
    work->surveys[work->surveyed++] = *point;
    return sf_stage_mark(&work->stage);
}

/* Leaves the held-out result at the chosen lambda in `kept`, and a start in the solution. */
static steadfit_status settle_on(tuner *work, int place) {
    sf_fit *fit = work->fit;
    fit->problem.penalty.lambda = sf_lambda_at(place);
    if (!work->stage.finished &&
        (sf_validator_is_precise(work->validator) || work->kept_place != place)) {
        SF_TRY(sf_validator_measure(work->validator, &fit->solution));
        SF_TRY(keep(work, place, NAN));
    }
    return sf_stage_finish(&work->stage);
}

static steadfit_status search_and_fit(tuner *work, sf_purpose purpose) {
    sf_fit *fit = work->fit;
    sf_tuning *tuning = work->tuning;
    sf_search *search = &tuning->search;
    tuning->survey_cost = sf_validator_survey_cost(work->validator);
    /* A gradient method takes millions of steps however few the rows are. */
    search->frugal = !sf_fit_is_exact(fit) || tuning->survey_cost > CHEAP_SURVEY;
    search->by_one_se = fit->spec->one_se;
    search->measure = measure;
    search->context = work;
    SF_TRY(sf_stage_enter(&work->stage, sf_fit_run(fit)->stages, "search", keep_tuner, work));
    SF_TRY(sf_search_run(search));
    tuning->chosen = search->by_one_se ? sf_search_within_one_se(search) : sf_search_best(search);
    if (tuning->chosen < 0) {
        fit->problem.penalty.lambda = sf_lambda_at(search->range.start);
        return purpose == SF_FOR_SEARCH ? STEADFIT_OK : sf_fit_train(fit, purpose);
    }
    if (purpose == SF_FOR_SEARCH) {
        return STEADFIT_OK;
    }
    SF_TRY(settle_on(work, search->points[tuning->chosen].place));
    SF_TRY(sf_fit_train(fit, purpose));
    if (purpose != SF_FOR_REPORT) {
        return STEADFIT_OK;
    }
    sf_held_out_figures *figures = SF_NEW(fit->memory, sf_held_out_figures, 1);
    fit->held_out = figures;
    return figures != NULL ? sf_held_out_sum_up(fit, &work->kept, figures)
                           : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

/* Copies count as rows; other weights only share out the mean. */
static double independent_rows(const sf_fit *fit) {
    const steadfit_data *data = fit->data;
    double rows = fit->draw.weights == NULL ? (double)data->x.rows : 0;
    for (int64_t i = 0; i < data->x.rows && fit->draw.weights != NULL; i++) {
        rows += fit->draw.are_counts ? fit->draw.weights[i] : fit->draw.weights[i] > 0;
    }
    return sf_total(sf_cluster_of(&data->x), rows);
}

steadfit_status sf_tune(sf_fit *fit, sf_purpose purpose) {
    SF_SCOPED_ARENA(memory);
    sf_problem *problem = &fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    tuner work = {.fit = fit,
                  .tuning = SF_NEW(fit->memory, sf_tuning, 1),
                  .kept = {.scores = SF_NEW(&memory, double, (rows * problem->loss.outputs)),
                           .losses = SF_NEW(&memory, double, rows)},
                  .kept_loss = INFINITY};
    if (memory.failed || work.tuning == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_search_range *range = &work.tuning->search.range;
    SF_TRY(sf_search_range_of(problem, independent_rows(fit), range));
    /* One setting of the loss for every lambda, or their losses could not be compared. It is
     * learned at a penalty that keeps even wide data from being met exactly. */
    problem->penalty.lambda = sf_lambda_at(range->slack) *
                              (double)(1 + problem->design->x->columns) / independent_rows(fit);
    if (fit->learns_loss_parameter) {
        SF_TRY(sf_learn_loss_parameter(problem, &fit->solution));
    }
    fit->tuning = work.tuning;

    fit->solution.preconditioner = NULL;
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_SEARCH);
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &work.validator));
    const steadfit_status status = search_and_fit(&work, purpose);
    fit->solution.preconditioner = NULL;
    sf_validator_free(work.validator);
    return status;
}

json_t *sf_curve_point_json(double lambda, double train_loss, double loss, double standard_error) {
    return json_pack("{sf so so so}", "lambda", lambda, "train_loss", sf_json_number(train_loss),
                     "loo_loss", sf_json_number(loss), "standard_error",
                     sf_json_number(standard_error));
}

json_t *sf_tuning_json(const sf_tuning *tuning) {
    const sf_search *search = &tuning->search;
    const int best = sf_search_best(search);
    json_t *curve = json_array();
    for (int k = 0; k < search->count; k++) {
        const sf_search_point *point = &search->points[k];
        sf_json_append(&curve, sf_curve_point_json(sf_lambda_at(point->place), point->train_loss,
                                                   point->loss, point->standard_error));
    }
    if (best < 0) {
        return json_pack("{ss so}", "rule", "none", "curve", curve);
    }
    const char *weak_edge = best == search->count - 1 ? "weak" : NULL;
    return json_pack("{ss sf sf ss? so}", "rule", search->by_one_se ? "one-se" : "best", "best",
                     sf_lambda_at(search->points[best].place), "one_se",
                     sf_lambda_at(search->points[sf_search_within_one_se(search)].place), "edge",
                     best == 0 ? "strong" : weak_edge, "curve", curve);
}
