#include "audit/sweep.h"

#include <math.h>

#include "audit/budget.h"
#include "audit/coefficients.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/report.h"
#include "base/scalar.h"
#include "base/tree.h"
#include "fit/l1_path.h"
#include "fit/tuning.h"
#include "fit/validation.h"
#include "linalg/statistics.h"
#include "solvers/proximal/path.h"

enum { MOST_TRACED = 60, FITS_PER_PATH = 100, FRUGAL_POINTS = 12, FRUGAL_FOLDS = 3 };

/* A training that can be solved again without touching the original. It points into itself. */
typedef struct rehearsal {
    steadfit_options options;
    sf_training training;
} rehearsal;

static steadfit_status rehearse(const sf_training *original, sf_arena *memory, rehearsal *copy) {
    const sf_problem *problem = &original->problem;
    sf_training *training = &copy->training;
    copy->options = *original->options;
    *training = *original;
    training->options = &copy->options;
    training->run.stages = NULL;
    training->design.run = &training->run;
    training->problem.design = &training->design;
    training->memory = memory;
    training->unreported = true;
    training->history = (sf_history){0};
    training->solution = (sf_solution){
        .coefficients = SF_NEW(memory, double, sf_problem_size(problem)),
        .scores = SF_NEW(memory, double, (sf_problem_rows(problem) * problem->loss.outputs))};
    return memory->failed ? SF_OUT_OF_MEMORY(original->run.error) : STEADFIT_OK;
}

static steadfit_status skip_fit(sf_training *training) {
    (void)training;
    return STEADFIT_OK;
}

/* Surveyed like the others, since the audit's own figures may come from other folds. */
static steadfit_status survey_given(sf_training *training, double lambda, json_t **point) {
    training->problem.penalty.lambda = lambda;
    training->searching = true;
    const sf_held_out_request request = sf_training_request(training);
    sf_validator *validator = NULL;
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    double train_loss = NAN;
    sf_estimate loss;
    steadfit_status status = sf_validator_survey(validator, lambda, &train_loss);
    if (status == STEADFIT_OK) {
        status = sf_held_out_loss(training, sf_validator_result(validator), &loss);
    }
    sf_validator_free(validator);
    SF_TRY(status);
    *point = sf_curve_point_json(lambda, train_loss, loss.value, sf_standard_error(loss));
    return *point != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(training->run.error);
}

/* The search that `auto` would make, and the given lambda in its place among those points. */
static steadfit_status sweep_lambda(const sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    const double given = audit->training->problem.penalty.lambda;
    rehearsal copy;
    SF_TRY(rehearse(audit->share, &memory, &copy));
    SF_TRY(sf_tune(&copy.training, skip_fit));
    json_auto_t *tuning = sf_tuning_json(copy.training.tuning);
    json_t *points = json_object_get(tuning, "curve");
    size_t place = 0;
    while (number_at(json_array_get(points, place), "lambda") > given) {
        place++;
    }
    if (given > 0 && number_at(json_array_get(points, place), "lambda") != given) {
        json_t *point = NULL;
        SF_TRY(survey_given(&copy.training, given, &point));
        points = json_array_insert_new(points, place, point) == 0 ? points : NULL;
    }
    sf_json_set(&audit->findings->sections, "sweep",
                json_pack("{ss sO}", "penalty", "lambda", "points", points));
    return STEADFIT_OK;
}

static double effect_of(const sf_audit *audit, const double *raw, int64_t position) {
    return raw[position] * audit->column_sds[position / audit->training->problem.loss.outputs];
}

static void expand_raw(const sf_training *training, const sf_l1_point *point, double *raw) {
    sf_l1_point_expand(point, sf_problem_size(&training->problem), raw);
    sf_design_to_raw(&training->design, training->problem.loss.outputs, raw);
}

/* The model's own weights come first, from the largest down; then those that enter later. */
static int choose_traced(const sf_audit *audit, const sf_l1_path *path, double *raw,
                         sf_ranked *traced) {
    const sf_training *training = audit->training;
    const int64_t weights = training->data->x.columns * training->problem.loss.outputs;
    const int own = sf_largest(weights, audit->effects, 0, MOST_TRACED, traced);
    if (own == MOST_TRACED) {
        return own;
    }
    expand_raw(training, &path->points[path->count - 1], raw);
    for (int64_t at = 0; at < weights; at++) {
        raw[at] = audit->effects[at] > 0 ? 0 : fabs(effect_of(audit, raw, at));
    }
    return own + sf_largest(weights, raw, 0, MOST_TRACED - own, traced + own);
}

static json_t *describe_coefficient_path(const sf_audit *audit, const sf_l1_path *path) {
    SF_SCOPED_ARENA(memory);
    double *raw = SF_NEW(&memory, double, sf_problem_size(&audit->training->problem));
    double *effects = SF_NEW(&memory, double, MOST_TRACED * path->count);
    if (memory.failed) {
        return NULL;
    }
    sf_ranked traced[MOST_TRACED];
    const int count = choose_traced(audit, path, raw, traced);
    json_t *penalties = json_array();
    for (int64_t k = 0; k < path->count; k++) {
        sf_json_append(&penalties, sf_json_number(path->points[k].l1));
        expand_raw(audit->training, &path->points[k], raw);
        for (int line = 0; line < count; line++) {
            effects[line * path->count + k] = effect_of(audit, raw, traced[line].position);
        }
    }
    json_t *lines = json_array();
    for (int line = 0; line < count; line++) {
        json_t *entry = sf_name_coefficient(audit, traced[line].position);
        sf_json_set(&entry, "effects", sf_json_numbers(effects + line * path->count, path->count));
        sf_json_append(&lines, entry);
    }
    return json_pack("{so so}", "l1", penalties, "coefficients", lines);
}

/* The path ends a decade below the l1 that was given, or below its top if that comes first. */
static steadfit_status plan_path(rehearsal *copy) {
    SF_SCOPED_PATH(walk);
    const sf_training *training = &copy->training;
    sf_lasso_options *lasso = &copy->options.lasso;
    SF_TRY(sf_path_start(&walk, &training->problem, &training->goal, NULL, 1));
    lasso->ratio = sf_clamp(training->problem.penalty.l1 / walk.top, 1e-6, 1) / 10;
    if (!sf_can_afford(training, FITS_PER_PATH)) {
        lasso->points = FRUGAL_POINTS;
        lasso->folds = FRUGAL_FOLDS;
    }
    return STEADFIT_OK;
}

static steadfit_status sweep_l1(const sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    json_t **sections = &audit->findings->sections;
    const sf_l1_path *path = audit->training->l1_path;
    if (path == NULL) {
        rehearsal copy;
        SF_TRY(rehearse(audit->share, &memory, &copy));
        SF_TRY(plan_path(&copy));
        SF_TRY(sf_trace_l1_path(&copy.training, true));
        path = copy.training.l1_path;
        json_auto_t *traced = sf_l1_path_json(&copy.training, false);
        sf_json_set(
            sections, "sweep",
            json_pack("{ss sO}", "penalty", "l1", "points", json_object_get(traced, "points")));
    }
    sf_json_set(sections, "coefficient_path", describe_coefficient_path(audit, path));
    return STEADFIT_OK;
}

steadfit_status sf_sweep_penalty(const sf_audit *audit) {
    const sf_training *training = audit->training;
    const bool has_path = training->problem.penalty.l1 > 0 && sf_training_is_exact(training);
    if (!has_path && training->tuning != NULL) {
        return STEADFIT_OK;
    }
    const steadfit_status status = has_path ? sweep_l1(audit) : sweep_lambda(audit);
    /* The model itself is sound, whatever another penalty would do. */
    return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
}
