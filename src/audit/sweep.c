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

/* A fit that can be solved again without touching the original, or its checkpoint. */
static steadfit_status rehearse(const sf_fit *original, sf_arena *memory, sf_fit *fit) {
    sf_run *run = SF_NEW(memory, sf_run, 1);
    if (run == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(original));
    }
    *run = *sf_fit_run(original);
    run->stages = NULL;
    return sf_fit_pose_like(run, original, original->draw, memory, fit);
}

/* Surveyed like the others, since the audit's own figures may come from other folds. */
static steadfit_status survey_given(sf_fit *fit, double lambda, json_t **point) {
    fit->problem.penalty.lambda = lambda;

    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_SEARCH);
    sf_validator *validator = NULL;
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    double train_loss = NAN;
    sf_estimate loss;
    steadfit_status status = sf_validator_survey(validator, lambda, &train_loss);
    if (status == STEADFIT_OK) {
        status = sf_held_out_loss(fit, sf_validator_result(validator), &loss);
    }
    sf_validator_free(validator);
    SF_TRY(status);
    *point = sf_curve_point_json(lambda, train_loss, loss.value, sf_standard_error(loss));
    return *point != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

/* The search that `auto` would make, and the given lambda in its place among those points. */
static steadfit_status sweep_lambda(const sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    const double given = audit->fit->problem.penalty.lambda;
    sf_fit copy;
    SF_TRY(rehearse(audit->share, &memory, &copy));
    SF_TRY(sf_tune(&copy, SF_FOR_SEARCH));
    json_auto_t *tuning = sf_tuning_json(copy.tuning);
    json_t *points = json_object_get(tuning, "curve");
    size_t place = 0;
    while (number_at(json_array_get(points, place), "lambda") > given) {
        place++;
    }
    if (given > 0 && number_at(json_array_get(points, place), "lambda") != given) {
        json_t *point = NULL;
        SF_TRY(survey_given(&copy, given, &point));
        points = json_array_insert_new(points, place, point) == 0 ? points : NULL;
    }
    sf_json_set(&audit->findings->sections, "sweep",
                json_pack("{ss sO}", "penalty", "lambda", "points", points));
    return STEADFIT_OK;
}

static double effect_of(const sf_audit *audit, const double *raw, int64_t position) {
    return raw[position] * audit->column_sds[position / audit->fit->problem.loss.outputs];
}

static void expand_raw(const sf_fit *fit, const sf_l1_point *point, double *raw) {
    sf_l1_point_expand(point, sf_problem_size(&fit->problem), raw);
    sf_design_to_raw(fit->problem.design, fit->problem.loss.outputs, raw);
}

/* The model's own weights come first, from the largest down; then those that enter later. */
static int choose_traced(const sf_audit *audit, const sf_l1_path *path, double *raw,
                         sf_ranked *traced) {
    const sf_fit *fit = audit->fit;
    const int64_t weights = fit->data->x.columns * fit->problem.loss.outputs;
    const int own = sf_largest(weights, audit->effects, 0, MOST_TRACED, traced);
    if (own == MOST_TRACED) {
        return own;
    }
    expand_raw(fit, &path->points[path->count - 1], raw);
    for (int64_t at = 0; at < weights; at++) {
        raw[at] = audit->effects[at] > 0 ? 0 : fabs(effect_of(audit, raw, at));
    }
    return own + sf_largest(weights, raw, 0, MOST_TRACED - own, traced + own);
}

static json_t *describe_coefficient_path(const sf_audit *audit, const sf_l1_path *path) {
    SF_SCOPED_ARENA(memory);
    double *raw = SF_NEW(&memory, double, sf_problem_size(&audit->fit->problem));
    double *effects = SF_NEW(&memory, double, MOST_TRACED * path->count);
    if (memory.failed) {
        return NULL;
    }
    sf_ranked traced[MOST_TRACED];
    const int count = choose_traced(audit, path, raw, traced);
    json_t *penalties = json_array();
    for (int64_t k = 0; k < path->count; k++) {
        sf_json_append(&penalties, sf_json_number(path->points[k].l1));
        expand_raw(audit->fit, &path->points[k], raw);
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
static steadfit_status plan_path(const sf_fit *fit, sf_path_spec *plan) {
    SF_SCOPED_PATH(walk);
    *plan = fit->spec->path;
    SF_TRY(sf_path_start(&walk, &fit->problem, &fit->stopping, NULL, 1));
    plan->ratio = sf_clamp(fit->problem.penalty.l1 / walk.top, 1e-6, 1) / 10;
    if (!sf_can_afford(fit, FITS_PER_PATH)) {
        plan->points = FRUGAL_POINTS;
        plan->folds = FRUGAL_FOLDS;
    }
    return STEADFIT_OK;
}

static steadfit_status sweep_l1(const sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    json_t **sections = &audit->findings->sections;
    const sf_l1_path *path = audit->fit->l1_path;
    if (path == NULL) {
        sf_fit copy;
        SF_TRY(rehearse(audit->share, &memory, &copy));
        sf_path_spec plan;
        SF_TRY(plan_path(audit->share, &plan));
        SF_TRY(sf_trace_l1_path(&copy, &plan));
        path = copy.l1_path;
        json_auto_t *traced = sf_l1_path_json(&copy, false);
        sf_json_set(
            sections, "sweep",
            json_pack("{ss sO}", "penalty", "l1", "points", json_object_get(traced, "points")));
    }
    sf_json_set(sections, "coefficient_path", describe_coefficient_path(audit, path));
    return STEADFIT_OK;
}

steadfit_status sf_sweep_penalty(const sf_audit *audit) {
    const sf_fit *fit = audit->fit;
    const bool has_path = fit->problem.penalty.l1 > 0 && sf_fit_is_exact(fit);
    if (!has_path && fit->tuning != NULL) {
        return STEADFIT_OK;
    }
    const steadfit_status status = has_path ? sweep_l1(audit) : sweep_lambda(audit);
    /* The model itself is sound, whatever another penalty would do. */
    return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
}
