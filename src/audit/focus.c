/* One coefficient, and the fewest units whose removal overturns it.
 *
 * Newton steps only say which units to drop next. Every state that is judged is a refit. */
#include <math.h>
#include <string.h>

#include "audit/experiments.h"
#include "audit/sensitivity.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "objective/categories.h"

/* Processor cycles: a search drops several units at a time if single ones would take more than the
 * first, and all subsets are tried while they take no more than the second. */
static const double FOR_SINGLE_STEPS = 1e9;
static const double FOR_ALL_SUBSETS = 3e8;
static const double REFIT_OVERHEAD = 1e4;
static const double FEWEST_STEPS = 4;

/* Such a unit all but settles the coefficient alone, and only a refit can tell its move. */
static const double LARGEST_GROWTH = 1e6;

typedef enum goal { SIGN, SIGNIFICANCE } goal;

/* What a search brings down fastest. The coefficient is a ratio, whose denominator is the spread
 * that the other columns leave its own. Rows that mask one another hardly move the ratio, but each
 * has its full part in the numerator. */
typedef enum guide { COEFFICIENT, NUMERATOR, T_STATISTIC } guide;

typedef struct drop {
    int64_t unit;
    double times;
} drop;

typedef struct removal {
    int64_t count;
    drop *drops;
    double size; /* infinite for no removal */
} removal;

typedef struct study {
    sf_sensitivity fit;
    double *contrast; /* the coefficient is its product with the view's */
    double *whitened;
    double *responses; /* for each row, z' H^-1 contrast */
    double *first_weights;
    double *first_coefficients;
    double first_objective;
    int64_t *cluster_of; /* each row */
    const sf_focus *found;
    double sign;      /* of the interval that is to reach 0, or to leave it */
    bool is_in_doubt; /* whether some refit since this was cleared was blurred */

    /* Of the last refit. */
    double value;
    double error;
    sf_jackknife jackknife;
    double *moves; /* of the value, without each unit */
    double *growths;
    double *cluster_moves;
    double *gains;

    removal trial;
} study;

/* ---- One refit --------------------------------------------------------------------------- */

/* Also how many times larger contrast' H^-1 contrast grows. */
static steadfit_status measure_moves(study *work, const sf_units *units, double *moves) {
    sf_sensitivity *fit = &work->fit;
    const sf_kernels *kernels = fit->run.kernels;
    const size_t bytes = (size_t)fit->size * sizeof(double);
    sf_whiten(fit, 1, memcpy(work->whitened, work->contrast, bytes));
    const double form = kernels->dot(fit->size, work->whitened, work->whitened);
    double *solved = memcpy(fit->scratch[2], work->whitened, bytes);
    if (sf_are_scalar(fit, units)) {
        sf_unwhiten(fit, solved);
        sf_passes_run(&fit->passes, (sf_pass){.coefficients = solved, .scores = work->responses});
        SF_TRY(sf_find_leverages(fit, units));
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        double growth = 1;
        bool is_sure = false;
        if (sf_are_scalar(fit, units)) {
            const int64_t row = units->rows[unit];
            const double step = sf_leaving(fit, units, row) * work->responses[row] /
                                (1 - sf_min(fit->leverages[row], SF_FULL_LEVERAGE));
            moves[unit] = step * fit->slopes[row];
            growth += step * work->responses[row] * fit->point.curvatures[row] / form;
            is_sure = fit->leverages[row] < SF_FULL_LEVERAGE;
        } else {
            SF_TRY(sf_take_unit(fit, units, unit));
            sf_solve_without_unit(fit, memcpy(solved, work->whitened, bytes));
            moves[unit] = kernels->dot(fit->size, solved, fit->pull);
            growth = kernels->dot(fit->size, solved, work->whitened) / form;
        }
        moves[unit] = is_sure || growth < LARGEST_GROWTH ? moves[unit] : NAN;
        work->growths[unit] = growth;
    }
    return STEADFIT_OK;
}

static bool has_own_clusters(const study *work) {
    return work->fit.clusters.rows != work->fit.units.rows;
}

/* A coefficient that runs off as the classes separate still has a sign, if any loss is left. */
static steadfit_status refit(study *work, goal aim) {
    sf_sensitivity *fit = &work->fit;
    SF_TRY(sf_run_poll(&fit->run, "dropping rows", NAN));
    SF_TRY(sf_sensitivity_refit(fit, NULL));
    work->is_in_doubt |= fit->is_blurred;
    const bool settled = fit->unsettled[work->found->feature] == 0;
    const bool runs_off =
        !fit->problem.loss.kind->quadratic && fit->point.objective > 1e-6 * work->first_objective;
    work->value = settled || runs_off
                      ? fit->run.kernels->dot(fit->size, work->contrast, fit->point.coefficients)
                      : NAN;
    work->error = NAN;
    if (aim == SIGNIFICANCE && settled) {
        SF_TRY(measure_moves(work, &fit->clusters, work->cluster_moves));
        double squares = 0;
        for (int64_t unit = 0; unit < fit->clusters.count; unit++) {
            squares +=
                sf_times_present(fit, &fit->clusters, unit) * pow(work->cluster_moves[unit], 2);
        }
        work->jackknife = sf_jackknife_of(fit);
        work->error = sqrt(work->jackknife.scale * squares);
    }
    return STEADFIT_OK;
}

static double half_width(const study *work) {
    return sf_student_quantile(work->jackknife.freedom + 1) * work->error;
}

static bool flips(const study *work, double value) {
    return value / work->found->coefficient.value < -1e-9;
}

static bool is_overturned(const study *work, goal aim) {
    return aim == SIGN                   ? flips(work, work->value)
           : work->found->is_significant ? work->sign * work->value < half_width(work)
                                         : fabs(work->value) > half_width(work);
}

/* ---- Removals ---------------------------------------------------------------------------- */

static void take_out(study *work, drop next) {
    sf_sensitivity *fit = &work->fit;
    const double present = sf_times_present(fit, &fit->units, next.unit);
    for (int64_t k = fit->units.starts[next.unit]; k < fit->units.starts[next.unit + 1]; k++) {
        fit->weights[fit->units.rows[k]] *= (present - next.times) / present;
    }
}

/* Goes back to all rows, and then takes out the first `size` units of a removal. */
static void apply(study *work, const removal *chosen, double size) {
    sf_sensitivity *fit = &work->fit;
    memcpy(fit->weights, work->first_weights,
           (size_t)sf_problem_rows(&fit->problem) * sizeof(double));
    memcpy(fit->point.coefficients, work->first_coefficients, (size_t)fit->size * sizeof(double));
    for (const drop *at = chosen->drops; size > 0; at++) {
        take_out(work, (drop){at->unit, sf_min(at->times, size)});
        size -= at->times;
    }
}

/* A counted row is listed once, however often it comes. */
static void extend_trial(study *work, drop next) {
    removal *trial = &work->trial;
    int64_t at = work->fit.units.kind == SF_COPY_UNITS ? 0 : trial->count;
    while (at < trial->count && trial->drops[at].unit != next.unit) {
        at++;
    }
    trial->drops[at] =
        (drop){next.unit, next.times + (at < trial->count ? trial->drops[at].times : 0)};
    trial->count += at == trial->count;
    trial->size += next.times;
    take_out(work, next);
}

static void keep_if_smaller(const removal *found, removal *best) {
    if (found->size < best->size) {
        memcpy(best->drops, found->drops, (size_t)found->count * sizeof *found->drops);
        *best = (removal){found->count, best->drops, found->size};
    }
}

/* Then the moves say exactly which last unit would do. */
static bool foresees(const study *work, goal aim) {
    return aim == SIGN && work->fit.problem.loss.kind->quadratic;
}

/* Refits the trial with each further unit that would flip the sign, or whose move is unknown. */
static steadfit_status try_last_units(study *work, removal *best) {
    const removal *trial = &work->trial;
    const removal longer = {trial->count + 1, trial->drops, trial->size + 1};
    const double value = work->value;
    for (int64_t unit = 0; unit < work->fit.units.count && longer.size < best->size; unit++) {
        const double move = work->moves[unit];
        if ((isnan(move) || (foresees(work, SIGN) && flips(work, value + move))) && !isnan(value) &&
            sf_times_present(&work->fit, &work->fit.units, unit) > 0) {
            longer.drops[trial->count] = (drop){unit, 1};
            take_out(work, longer.drops[trial->count]);
            SF_TRY(refit(work, SIGN));
            if (is_overturned(work, SIGN)) {
                keep_if_smaller(&longer, best);
            }
            apply(work, trial, trial->size);
        }
    }
    return STEADFIT_OK;
}

/* ---- The greedy search ------------------------------------------------------------------- */

/* The share of the way to the goal that dropping a unit would go. */
static double gain_of(const study *work, goal aim, guide by, int64_t unit) {
    const sf_units *units = &work->fit.units;
    const double move = work->moves[unit];
    double shrinking = by == COEFFICIENT ? 1 : work->growths[unit];
    if (by == T_STATISTIC) {
        const double own = work->cluster_moves[work->cluster_of[units->rows[units->starts[unit]]]];
        const double change = work->jackknife.scale * move * (move - 2 * own);
        shrinking *= sqrt(sf_max(1 + change / pow(work->error, 2), 0.01));
    }
    const double way = work->value - (aim == SIGN ? 0 : work->sign * half_width(work));
    const double gain = (work->value - (work->value + move) / shrinking) / way;
    return gain > 0 && sf_times_present(&work->fit, units, unit) > 0 ? gain : 0;
}

/* Drops one `steps`-th of the units that seem to be needed, within the limits. */
static steadfit_status drop_best(study *work, double steps, double least, double most) {
    SF_SCOPED_ARENA(memory);
    const sf_units *units = &work->fit.units;
    const sf_ranked *order = sf_rank(units->count, work->gains, &memory);
    if (order == NULL) {
        return SF_OUT_OF_MEMORY(work->fit.run.error);
    }
    double needed = 0;
    double way = 1;
    for (int64_t k = units->count - 1; k >= 0 && order[k].value > 0 && way > 0; k--) {
        const double times = sf_min(sf_times_present(&work->fit, units, order[k].position),
                                    ceil(way / order[k].value));
        needed += times;
        way -= times * order[k].value;
    }
    double batch = sf_min(sf_max(floor(needed / steps), least), most);
    for (int64_t k = units->count - 1; k >= 0 && order[k].value > 0 && batch > 0; k--) {
        const double times = sf_min(sf_times_present(&work->fit, units, order[k].position), batch);
        extend_trial(work, (drop){order[k].position, times});
        batch -= times;
    }
    return STEADFIT_OK;
}

static double refit_cost(const study *work, goal aim) {
    const sf_sensitivity *fit = &work->fit;
    const bool twice = aim == SIGNIFICANCE && has_own_clusters(work);
    return (fit->problem.loss.kind->quadratic ? 1 : 3) *
               (REFIT_OVERHEAD + sf_sensitivity_cost(fit, &fit->units)) +
           (twice ? sf_sensitivity_cost(fit, &fit->clusters) : 0);
}

static steadfit_status search_greedily(study *work, goal aim, guide by, removal *best) {
    sf_sensitivity *fit = &work->fit;
    removal *trial = &work->trial;
    const double steps = sf_max(FOR_SINGLE_STEPS / refit_cost(work, aim), FEWEST_STEPS);
    *trial = (removal){.drops = trial->drops};
    apply(work, trial, 0);
    double before = -1;
    for (int step = 0; trial->size > before; step++) {
        SF_TRY(refit(work, aim));
        if (is_overturned(work, aim)) {
            keep_if_smaller(trial, best);
            break;
        }
        if (aim == SIGN || has_own_clusters(work)) {
            SF_TRY(measure_moves(work, &fit->units, work->moves));
        }
        for (int64_t unit = 0; unit < fit->units.count; unit++) {
            work->gains[unit] = gain_of(work, aim, by, unit);
        }
        before = trial->size;
        if (aim == SIGN && trial->size < work->found->most) {
            SF_TRY(try_last_units(work, best));
        }
        const double most = sf_min(best->size - 1, work->found->most);
        /* A search that keeps falling short of its own forecasts is hurried along. */
        const double least = step > 8 * steps ? ceil(trial->size / 8) : 1;
        SF_TRY(drop_best(work, steps, least, most - trial->size));
    }
    return STEADFIT_OK;
}

/* ---- Every subset ------------------------------------------------------------------------ */

/* Steps to the next subset of `units` in lexical order. False after the last. */
static bool next_subset(int64_t count, int64_t units, drop *drops) {
    int64_t at = count - 1;
    while (at >= 0 && drops[at].unit == units - count + at) {
        at--;
    }
    for (int64_t k = at; k >= 0 && k < count; k++) {
        drops[k].unit = drops[k > at ? k - 1 : k].unit + 1;
    }
    return at >= 0;
}

static steadfit_status try_subsets(study *work, goal aim, int64_t size, removal *best) {
    const sf_units *units = &work->fit.units;
    removal *trial = &work->trial;
    const int64_t listed = size - foresees(work, aim);
    *trial = (removal){listed, trial->drops, (double)listed};
    for (int64_t k = 0; k < listed; k++) {
        trial->drops[k] = (drop){k, 1};
    }
    do {
        apply(work, trial, (double)listed);
        SF_TRY(refit(work, aim));
        if (listed < size) {
            SF_TRY(measure_moves(work, units, work->moves));
            SF_TRY(try_last_units(work, best));
        } else if (is_overturned(work, aim)) {
            keep_if_smaller(trial, best);
        }
    } while (best->size > (double)size && next_subset(listed, units->count, trial->drops));
    return STEADFIT_OK;
}

/* Raises `at_least` past each size whose subsets all fail. */
static steadfit_status search_exhaustively(study *work, goal aim, double *at_least, removal *best) {
    const double units = (double)work->fit.units.count;
    while (*at_least < best->size && *at_least <= work->found->most &&
           work->fit.units.kind != SF_COPY_UNITS) {
        double cost = refit_cost(work, aim);
        for (int k = 0; k < *at_least - foresees(work, aim); k++) {
            cost *= (units - k) / (k + 1);
        }
        if (cost > FOR_ALL_SUBSETS) {
            break;
        }
        work->is_in_doubt = false;
        SF_TRY(try_subsets(work, aim, (int64_t)*at_least, best));
        if (work->is_in_doubt) {
            break;
        }
        *at_least += best->size > *at_least;
    }
    return STEADFIT_OK;
}

/* ---- The findings ------------------------------------------------------------------------ */

static steadfit_status record(study *work, const removal *best, double at_least,
                              sf_overturning *result) {
    const sf_fit *fit = work->fit.audit->fit;
    const sf_units *units = &work->fit.units;
    const int64_t *originals = fit->spec->audit.cluster_by == NULL ? fit->data->originals : NULL;
    *result = (sf_overturning){.found = isfinite(best->size) ? best->size : NAN,
                               .at_least = fit->problem.loss.kind->quadratic ? at_least : NAN,
                               .dropped = SF_NEW(fit->memory, double, fit->data->x.rows)};
    if (result->dropped == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (const drop *at = best->drops; at < best->drops + best->count; at++) {
        for (int64_t k = units->starts[at->unit]; k < units->starts[at->unit + 1]; k++) {
            result->dropped[units->rows[k]] += at->times;
        }
        if (result->first_count < SF_SHORT_LIST) {
            result->first[result->first_count++] = units->rows[units->starts[at->unit]];
        }
    }
    for (int64_t i = 0; i < fit->data->x.rows && originals != NULL; i++) {
        result->dropped[i] = result->dropped[originals[i]];
    }
    const double points = sf_min(best->size, fit->spec->audit.full ? SF_FOCUS_POINTS - 1 : 1);
    for (int k = 0; k <= points && best->count > 0; k++) {
        const double size = round(k * best->size / points);
        apply(work, best, size);
        SF_TRY(refit(work, SIGNIFICANCE));
        result->sizes[result->point_count] = size;
        result->path[result->point_count++] = (sf_estimate){
            work->value, work->value - half_width(work), work->value + half_width(work)};
    }
    return STEADFIT_OK;
}

static steadfit_status overturn(study *work, removal *flipping, removal *other, sf_focus *found) {
    sf_sensitivity *fit = &work->fit;
    double at_least = 1;
    SF_TRY(search_greedily(work, SIGN, NUMERATOR, flipping));
    SF_TRY(search_greedily(work, SIGN, COEFFICIENT, flipping));
    if (foresees(work, SIGN) && sf_are_scalar(fit, &fit->units)) {
        apply(work, flipping, 0);
        SF_TRY(refit(work, SIGN));
        SF_TRY(measure_moves(work, &fit->units, work->moves));
        /* It may try the size that was found, so that a false proof would show. */
        const double most = fit->is_blurred ? 0 : sf_min(flipping->size, found->most);
        SF_TRY(sf_bound_removal(fit, work->responses, work->value, most, &at_least));
    }
    SF_TRY(search_exhaustively(work, SIGN, &at_least, flipping));
    SF_TRY(record(work, flipping, at_least, &found->sign));

    at_least = 1;
    if (found->standard_error > 0) {
        if (found->is_significant) {
            keep_if_smaller(flipping, other);
        }
        /* An interval that holds 0 may leave it on either side. */
        for (int side = 0; side < (found->is_significant ? 1 : 2); side++) {
            work->sign *= side == 0 ? 1 : -1;
            SF_TRY(search_greedily(work, SIGNIFICANCE, T_STATISTIC, other));
            SF_TRY(search_greedily(work, SIGNIFICANCE, COEFFICIENT, other));
        }
        SF_TRY(search_exhaustively(work, SIGNIFICANCE, &at_least, other));
    }
    return record(work, other, at_least > 1 ? at_least : NAN, &found->significance);
}

/* ---- The side fit ------------------------------------------------------------------------ */

/* Takes the penalty off the feature, and off the level that it is compared with. */
static void free_feature(study *work, int64_t feature, double *factors) {
    sf_problem *problem = &work->fit.problem;
    const sf_category *category = sf_category_of(problem->penalty.categories, feature);
    for (int64_t j = 0; j < work->fit.size; j++) {
        const int side = (j == feature) - (category != NULL && j == category->reference);
        factors[j] = side == 0 ? sf_penalty_factor(problem, j) : 0;
        work->contrast[j] = side == 0 ? 0 : side * sf_design_scale(problem->design, j);
    }
    problem->penalty.factors = problem->penalty.lambda > 0 ? factors : problem->penalty.factors;
}

static steadfit_status describe_side_fit(study *work, sf_focus *found) {
    sf_sensitivity *fit = &work->fit;
    SF_TRY(refit(work, SIGNIFICANCE));
    if (fit->unsettled[found->feature] > 0 || work->value == 0) {
        return SF_FAIL(fit->run.error, STEADFIT_BAD_DATA,
                       "--focus: the coefficient has no sign to overturn: it is 0, or its column "
                       "is constant, follows from other columns, or separates the targets");
    }
    memcpy(work->first_weights, fit->weights,
           (size_t)sf_problem_rows(&fit->problem) * sizeof(double));
    memcpy(work->first_coefficients, fit->point.coefficients, (size_t)fit->size * sizeof(double));
    work->first_objective = fit->point.objective;
    work->sign = copysign(1, work->value);
    found->coefficient =
        (sf_estimate){work->value, work->value - half_width(work), work->value + half_width(work)};
    found->standard_error = work->error;
    found->freedom = work->jackknife.freedom;
    found->clusters = fit->clusters.kind == SF_GROUP_UNITS ? (int64_t)work->jackknife.units : 0;
    found->is_significant = fabs(work->value) > half_width(work);
    SF_TRY(measure_moves(work, &fit->units, work->moves));
    for (int64_t unit = 0; unit < fit->units.count; unit++) {
        found->units += sf_times_present(fit, &fit->units, unit);
        for (int64_t k = fit->units.starts[unit]; k < fit->units.starts[unit + 1]; k++) {
            found->effects[fit->units.rows[k]] = work->moves[unit];
        }
    }
    for (int64_t unit = 0; unit < fit->clusters.count; unit++) {
        for (int64_t k = fit->clusters.starts[unit]; k < fit->clusters.starts[unit + 1]; k++) {
            work->cluster_of[fit->clusters.rows[k]] = unit;
        }
    }
    found->most = floor(found->units / 2);
    return STEADFIT_OK;
}

static steadfit_status run_study(study *work, sf_audit *audit) {
    const sf_fit *fit = audit->fit;
    const int64_t rows = sf_problem_rows(&fit->problem);
    SF_TRY(sf_sensitivity_start(audit, &work->fit));
    sf_arena *memory = &work->fit.memory;
    double *factors = SF_NEW(memory, double, work->fit.size);
    work->contrast = SF_NEW(memory, double, work->fit.size);
    work->whitened = SF_NEW(memory, double, work->fit.size);
    work->first_coefficients = SF_NEW(memory, double, work->fit.size);
    work->responses = SF_NEW(memory, double, rows);
    work->first_weights = SF_NEW(memory, double, rows);
    work->cluster_of = SF_NEW(memory, int64_t, rows);
    work->moves = SF_NEW(memory, double, rows);
    work->growths = SF_NEW(memory, double, rows);
    work->gains = SF_NEW(memory, double, rows);
    work->cluster_moves = has_own_clusters(work) ? SF_NEW(memory, double, rows) : work->moves;
    work->trial.drops = SF_NEW(memory, drop, rows + 1);
    removal flipping = {0, SF_NEW(memory, drop, rows + 1), INFINITY};
    removal other = {0, SF_NEW(memory, drop, rows + 1), INFINITY};
    sf_focus *found = SF_NEW(fit->memory, sf_focus, 1);
    double *effects = SF_NEW(fit->memory, double, rows);
    if (memory->failed || fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *found = (sf_focus){.feature = fit->spec->audit.focus,
                        .unit_name = sf_units_name(&work->fit.units),
                        .effects = effects};
    audit->focus = work->found = found;
    free_feature(work, found->feature, factors);
    SF_TRY(describe_side_fit(work, found));
    return overturn(work, &flipping, &other, found);
}

steadfit_status sf_check_focus(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    const char *obstacle = problem->loss.outputs > 1         ? "a regression, or two classes"
                           : !sf_penalty_is_smooth(problem)  ? "a fit without l1 or bounds"
                           : problem->penalty.blocks != NULL ? "a fit without curves"
                                                             : sf_sensitivity_obstacle(fit);
    return obstacle == NULL || fit->spec->audit.focus < 0
               ? STEADFIT_OK
               : SF_FAIL(sf_fit_error(fit), STEADFIT_BAD_ARGUMENT, "--focus needs %s", obstacle);
}

steadfit_status sf_study_focus(sf_audit *audit) {
    study work = {0};
    const steadfit_status status = run_study(&work, audit);
    sf_sensitivity_release(&work.fit);
    return status;
}
