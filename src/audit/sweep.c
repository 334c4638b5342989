/* The same fit under other penalties than its own. */
#include <math.h>

#include "audit/experiments.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "linalg/statistics.h"
#include "solvers/proximal/path.h"

enum { FITS_PER_PATH = 100, FRUGAL_POINTS = 12, FRUGAL_FOLDS = 3 };

/* A fit that can be solved again without touching the original, or its checkpoint. */
static steadfit_status rehearse(const sf_fit *original, sf_arena *memory, sf_fit *fit) {
    sf_run *run = SF_NEW(memory, sf_run, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(original));
    }
    *run = *sf_fit_run(original);
    run->stages = NULL;
    return sf_fit_pose_like(run, original, original->draw, memory, fit);
}

/* The search that `auto` would make, and the given lambda among its points. That is surveyed like
 * the others, since the audit's own figures may come from other folds. */
static steadfit_status sweep_lambda(const sf_fit *fit, sf_sweep *sweep) {
    sf_fit copy;
    SF_TRY(rehearse(fit, fit->memory, &copy));
    SF_TRY(sf_trace_lambda(&copy, fit->problem.penalty.lambda));
    sweep->lambdas = copy.tuning;
    return STEADFIT_OK;
}

static double effect_of(const sf_audit *audit, const double *raw, int64_t position) {
    return raw[position] *
           audit->coefficients.column_sds[position / audit->fit->problem.loss.outputs];
}

static void expand_raw(const sf_fit *fit, const sf_l1_point *point, double *raw) {
    sf_l1_point_expand(point, sf_problem_size(&fit->problem), raw);
    sf_penalty_to_raw(&fit->problem, raw);
}

/* The model's own weights come first, from the largest down; then those that enter later. */
static int choose_traced(const sf_audit *audit, const sf_l1_path *path, double *raw,
                         sf_ranked *traced) {
    const sf_fit *fit = audit->fit;
    const int64_t weights = fit->data->x.columns * fit->problem.loss.outputs;
    const int own =
        sf_largest(weights, audit->coefficients.sizes, 0, SF_TRACED_COEFFICIENTS, traced);
    if (own == SF_TRACED_COEFFICIENTS) {
        return own;
    }
    expand_raw(fit, &path->points[path->curve->count - 1], raw);
    for (int64_t at = 0; at < weights; at++) {
        raw[at] = audit->coefficients.sizes[at] > 0 ? 0 : fabs(effect_of(audit, raw, at));
    }
    return own + sf_largest(weights, raw, 0, SF_TRACED_COEFFICIENTS - own, traced + own);
}

static steadfit_status trace_coefficients(const sf_audit *audit, const sf_l1_path *path,
                                          sf_sweep *sweep) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    double *raw = SF_NEW(&memory, double, sf_problem_size(&fit->problem));
    sweep->effects = SF_NEW(fit->memory, double, SF_TRACED_COEFFICIENTS * path->curve->count);
    if (raw == NULL || sweep->effects == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_ranked traced[SF_TRACED_COEFFICIENTS];
    sweep->traced_count = choose_traced(audit, path, raw, traced);
    for (int64_t k = 0; k < path->curve->count; k++) {
        expand_raw(fit, &path->points[k], raw);
        for (int line = 0; line < sweep->traced_count; line++) {
            sweep->traced[line] = traced[line].position;
            sweep->effects[line * path->curve->count + k] =
                effect_of(audit, raw, traced[line].position);
        }
    }
    return STEADFIT_OK;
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

static steadfit_status sweep_l1(const sf_audit *audit, sf_sweep *sweep) {
    const sf_fit *fit = audit->fit;
    sweep->lasso = fit;
    if (fit->l1_path == NULL) {
        sf_fit *copy = SF_NEW(fit->memory, sf_fit, 1);
        sf_path_spec plan;
        SF_TRY(rehearse(fit, fit->memory, copy));
        SF_TRY(plan_path(fit, &plan));
        SF_TRY(sf_trace_l1_path(copy, &plan));
        sweep->lasso = copy;
    }
    return trace_coefficients(audit, sweep->lasso->l1_path, sweep);
}

steadfit_status sf_sweep_penalty(sf_audit *audit) {
    const sf_fit *fit = audit->fit;
    const bool has_path = fit->problem.penalty.l1 > 0 && sf_fit_is_exact(fit);
    if (fit->basis != NULL || (!has_path && fit->tuning != NULL)) {
        return STEADFIT_OK;
    }
    sf_sweep *sweep = SF_NEW(fit->memory, sf_sweep, 1);
    if (sweep == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    const steadfit_status status = has_path ? sweep_l1(audit, sweep) : sweep_lambda(fit, sweep);
    audit->sweep = status == STEADFIT_OK ? sweep : NULL;
    /* The model itself is sound, whatever another penalty would do. */
    return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
}
