#include "fit/conformal.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/distance.h"
#include "model/predict.h"

/* With so many rows, of each class, coverage at 90% is known to half a point. */
static const double ENOUGH_ROWS = 4096;

/* The rows' worth by which a bin is pulled towards all bins, and those towards symmetry. */
static const double BIN_PRIOR = 8;
static const double SHAPE_PRIOR = 50;

/* Where more targets than this are 0, intervals start there. */
static const double MANY_ZEROS = 0.1;

/* ---- The rows ----------------------------------------------------------------------------- */

typedef struct point {
    double score; /* or the class */
    double value; /* a residual, or a class's strangeness */
    double distance;
    double weight;
    bool is_zero;
} point;

/* Those of all processes. */
typedef struct points {
    int64_t count;
    point *of;
    double *values; /* scratch */
    bool are_counted;
    double spare;  /* rows' worth, for what tuning and the knots learned from these */
    double groups; /* infinite for independent rows */
} points;

typedef struct scored_rows {
    const steadfit_data *data;
    const double *scores;
    const double *offsets;   /* that the scores lack, or NULL */
    const double *distances; /* or NULL */
    bool are_held_back;      /* then all are taken, and they may have other classes */
} scored_rows;

/* -1 for a row that does not count. */
static int32_t list_of(const sf_fit *fit, const scored_rows *rows, int64_t row) {
    const steadfit_data *data = rows->data;
    if (isnan(rows->scores[row * fit->problem.loss.outputs]) ||
        (data->weights != NULL && data->weights[row] == 0)) {
        return -1;
    }
    if (fit->spec->task.classes.count == 0) {
        return 0;
    }
    return rows->are_held_back ? sf_task_find_class(&fit->spec->task, data, row)
                               : sf_row_class(fit, row);
}

static point point_at(const sf_fit *fit, const scored_rows *rows, int64_t row, int32_t list) {
    const steadfit_data *data = rows->data;
    const sf_loss *loss = &fit->problem.loss;
    const double *scores = rows->scores + row * loss->outputs;
    const double first = scores[0] + (rows->offsets != NULL ? rows->offsets[row] : 0);
    point found = {.score = list,
                   .distance = rows->distances != NULL ? rows->distances[row] : 0,
                   .weight = data->weights != NULL ? data->weights[row] : 1};
    if (fit->spec->task.classes.count > 0) {
        found.value =
            sf_class_strangeness(&fit->spec->task, loss->outputs > 1 ? scores : &first, list);
    } else {
        found.score = sf_clamp(first, -SF_OPEN_END, SF_OPEN_END);
        found.value = sf_pearson_residual(loss, first, data->targets[row]);
        found.is_zero = sf_has_log_link(loss->kind) && data->targets[row] == 0;
    }
    found.value = sf_max(-SF_OPEN_END, sf_min(SF_OPEN_END, found.value));
    return found;
}

/* Which rows are drawn depends on their places and classes alone, so no proof is lost. Check
 * `memory`. */
static points draw_points(const sf_fit *fit, const scored_rows *rows, sf_arena *memory) {
    const steadfit_data *data = rows->data;
    const sf_matrix *x = &data->x;
    const int32_t lists = (int32_t)sf_max(1, fit->spec->task.classes.count);
    double *sizes = SF_NEW(memory, double, lists);
    int64_t *listed = SF_NEW(memory, int64_t, x->rows);
    if (memory->failed) {
        return (points){0};
    }
    for (int64_t i = 0; i < x->rows; i++) {
        const int32_t list = list_of(fit, rows, i);
        sizes[list + (list < 0)] += list >= 0;
    }
    sf_rows_sum_array(x, lists, sizes);
    const double wanted =
        rows->are_held_back ? INFINITY : ENOUGH_ROWS + (double)sf_global_rows(x) / 64;
    int64_t count = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        const int32_t list = list_of(fit, rows, i);
        listed[count] = i;
        count +=
            list >= 0 && sf_random_unit(0, (uint64_t)(sf_first_row(x) + i)) * sizes[list] < wanted;
    }
    point *local = SF_NEW(memory, point, count);
    for (int64_t k = 0; k < count && local != NULL; k++) {
        local[k] = point_at(fit, rows, listed[k], list_of(fit, rows, listed[k]));
    }
    points all = {.count = sf_rows_count(x, count),
                  .are_counted = data->weights_are_counts,
                  .groups = data->groups != NULL && !rows->are_held_back
                                ? (double)sf_rows_count(x, data->group_count)
                                : INFINITY};
    all.of = local != NULL ? sf_rows_gather(x, local, count, sizeof *local, memory, NULL) : NULL;
    all.values = SF_NEW(memory, double, all.count);
    return all.of != NULL ? all : (points){0};
}

/* ---- Quantiles ---------------------------------------------------------------------------- */

/* To four digits, which loses no coverage, and keeps no row's own number. */
static double rounded_up(double value) {
    const double scale = pow(10, 3 - floor(log10(fabs(value))));
    return isnormal(scale) && value < SF_OPEN_END ? ceil(value * scale + 1e-6) / scale
                                                  : sf_min(value, SF_OPEN_END);
}

typedef struct tally {
    double total, squares; /* of the weights */
    double passed, needed;
    int level; /* the next to be reached */
} tally;

/* The new row counts as one more. Few groups get the same allowance, within reason. */
static double weight_needed(const points *all, const tally *list) {
    if (list->level == SF_LEVELS || list->total == 0) {
        return INFINITY;
    }
    const double level = sf_level_at(list->level);
    const double one = all->are_counted ? 1 : list->squares / list->total;
    const double share = sf_min(level * (1 + (1 + all->spare) / all->groups), (1 + level) / 2);
    const double least = level * (list->total + one);
    return sf_max(least, sf_min(share * (list->total + (1 + all->spare) * one), list->total)) *
           (1 - 1e-12);
}

/* Of the points' `values`, for each class if there are several lists. Check `memory`. */
static void take_quantiles(const points *all, int32_t lists, double *quantiles, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const sf_ranked *ranked = sf_rank(all->count, all->values, &scratch);
    tally *tallies = SF_NEW(&scratch, tally, lists);
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return;
    }
    for (int64_t i = 0; i < all->count; i++) {
        tally *own = &tallies[lists > 1 ? (int32_t)all->of[i].score : 0];
        own->total += all->of[i].weight;
        own->squares += all->of[i].weight * all->of[i].weight;
    }
    for (int64_t k = 0; k < (int64_t)lists * SF_LEVELS; k++) {
        quantiles[k] = SF_OPEN_END;
    }
    for (int32_t k = 0; k < lists; k++) {
        tallies[k].needed = weight_needed(all, &tallies[k]);
    }
    for (int64_t i = 0; i < all->count; i++) {
        const point *next = &all->of[ranked[i].position];
        const int64_t list = lists > 1 ? (int64_t)next->score : 0;
        tally *own = &tallies[list];
        own->passed += next->weight;
        const double quantile = own->passed >= own->needed ? rounded_up(ranked[i].value) : 0;
        while (own->passed >= own->needed) {
            quantiles[list * SF_LEVELS + own->level++] = quantile;
            own->needed = weight_needed(all, own);
        }
    }
}

/* ---- How the noise goes with the prediction ------------------------------------------------ */

typedef struct bin {
    double edge; /* the score up to which it goes */
    double rows, weight, zeros, passed;
    sf_knot sums;
} bin;

/* Leaving a row out tips the intercept against it. Where scores differ by little more than that,
 * bins of them would be bins of the residuals themselves. */
static int32_t cut_bins(const points *all, const sf_loss *loss, bin *bins, sf_arena *memory) {
    int32_t count = (int32_t)sf_clamp(sqrt((double)all->count) / 4.5, 1, SF_MOST_KNOTS);
    const int64_t taken = sf_min_count(all->count, 24LL * count);
    double tipping = 0;
    for (int64_t k = 0; k < taken; k++) {
        const point *next = &all->of[k * all->count / taken];
        all->values[k] = next->score;
        tipping += fabs(next->value) / (double)taken / sf_min(all->groups, (double)all->count);
    }
    const sf_ranked *ranked = sf_rank(taken, all->values, memory);
    if (ranked == NULL) {
        return 0;
    }
    if (sf_has_log_link(loss->kind)) {
        tipping *= exp(ranked[taken / 2].value * (sf_variance_power(loss) / 2 - 1));
    }
    const int64_t tenth = taken / 10;
    count = ranked[taken - 1 - tenth].value - ranked[tenth].value > 25 * tipping ? count : 1;
    for (int32_t k = 0; k < count; k++) {
        const double even = (k + 1.0) / count; /* the ends, where most changes, get half as many */
        const double share = even - sin(2 * M_PI * even) / (4 * M_PI);
        bins[k].edge = k + 1 < count ? ranked[(int64_t)(share * (double)taken)].value : SF_OPEN_END;
    }
    return count;
}

/* The share of a band that a stretch covers. */
static double overlap(double from, double to, double low, double high) {
    return sf_max(0, sf_min(to, high) - sf_max(from, low)) / (high - low);
}

/* Each bin's mean residuals in bands around its 5%, 50% and 95% points, times its weight. Those
 * vary less than quantiles do. Among many zeros the bands are wide, so as not to stick at 0. */
static void fill_bins(const points *all, int32_t count, bin *bins, sf_arena *memory) {
    uint8_t *owners = SF_NEW(memory, uint8_t, all->count);
    for (int64_t i = 0; i < all->count && owners != NULL; i++) {
        const point *next = &all->of[i];
        int owner = 0;
        for (int32_t k = 0; k < count; k++) {
            owner += bins[k].edge < next->score;
        }
        owners[i] = (uint8_t)owner;
        bins[owner].rows++;
        bins[owner].weight += next->weight;
        bins[owner].zeros += next->is_zero * next->weight;
        bins[owner].sums.score += next->weight * next->score;
        all->values[i] = next->value;
    }
    const sf_ranked *ranked = sf_rank(all->count, all->values, memory);
    const int64_t extreme = (all->count + 190) / 200;
    for (int64_t i = 0; i < all->count && !memory->failed; i++) {
        bin *own = &bins[owners[ranked[i].position]];
        const double value = sf_clamp(ranked[i].value, ranked[extreme].value,
                                      ranked[all->count - 1 - extreme].value);
        const double from = own->passed;
        const double to = own->passed += all->of[ranked[i].position].weight;
        const double all_of = own->weight;
        const bool is_wide = own->zeros > all_of / 2;
        const double outer = is_wide ? 0 : 0.02 * all_of;
        const double inner = all_of * (is_wide ? 0.2 : 0.09 + 6 / (own->rows + 30));
        own->sums.below += all_of * value * overlap(from, to, outer, inner);
        own->sums.center += all_of * value * overlap(from, to, 0.3 * all_of, 0.7 * all_of);
        own->sums.above += all_of * value * overlap(from, to, all_of - inner, all_of - outer);
    }
}

static sf_knot mean_knot(sf_knot sums, double weight) {
    return (sf_knot){sums.score / weight, sums.center / weight, (sums.center - sums.below) / weight,
                     (sums.above - sums.center) / weight};
}

static sf_knot pulled(sf_knot own, sf_knot prior, double share) {
    return (sf_knot){own.score, own.center + share * (prior.center - own.center),
                     own.below + share * (prior.below - own.below),
                     own.above + share * (prior.above - own.above)};
}

static void place_knots(const points *all, const sf_loss *loss, sf_knot *knots,
                        sf_conformal *conformal, sf_arena *memory) {
    bin bins[SF_MOST_KNOTS] = {0};
    const int32_t count = cut_bins(all, loss, bins, memory);
    if (!memory->failed) {
        fill_bins(all, count, bins, memory);
    }
    sf_knot sums = {0};
    double total = 0;
    for (int32_t k = 0; k < count; k++) {
        sums = (sf_knot){0, sums.center + bins[k].sums.center, sums.below + bins[k].sums.below,
                         sums.above + bins[k].sums.above};
        total += bins[k].weight;
    }
    sf_knot pooled = mean_knot(sums, total);
    const double spread = (pooled.below + pooled.above) / 2;
    pooled = pulled(pooled, (sf_knot){0, 0, spread, spread},
                    SHAPE_PRIOR / (SHAPE_PRIOR + (double)all->count));
    const double least = isnormal(spread) && spread > 0 ? spread / 100 : 1;
    for (int32_t k = 0; k < count && !memory->failed; k++) {
        if (bins[k].rows > 0) {
            sf_knot knot = pulled(mean_knot(bins[k].sums, bins[k].weight), pooled,
                                  count > 1 ? BIN_PRIOR / (BIN_PRIOR + bins[k].rows) : 1);
            knot.below = sf_max(least, knot.below);
            knot.above = sf_max(least, knot.above);
            knots[conformal->knot_count++] = knot;
        }
        if (bins[k].zeros > MANY_ZEROS * bins[k].weight) {
            conformal->zero_up_to = rounded_up(bins[k].edge);
        }
    }
}

/* ---- The methods -------------------------------------------------------------------------- */

/* Nothing but the coefficients was learned from the rows, and each row counts once. */
static bool is_fixed_ridge(const sf_fit *fit) {
    const sf_spec *spec = fit->spec;
    const sf_problem *problem = &fit->problem;
    return problem->loss.kind->quadratic && sf_fit_is_exact(fit) && fit->solution.converged &&
           !spec->has_tolerance && spec->tunes == SF_TUNE_NOTHING &&
           sf_penalty_is_smooth(problem) && problem->penalty.blocks == NULL &&
           !spec->standardises && !spec->bounds.certifies &&
           !sf_schema_is_learned(fit->data->schema) && problem->weights == NULL &&
           fit->data->groups == NULL && spec->time.values == NULL;
}

/* Adding a new row of form q moves a row of leverage h by at most sqrt(q h) times the new row's own
 * residual. The points have their residuals in training, and their leverages as distances. */
static void take_ridge_quantiles(points *all, sf_conformal *conformal, sf_arena *memory) {
    double mean = 0;
    for (int64_t i = 0; i < all->count; i++) {
        mean += all->of[i].distance / (double)all->count;
    }
    conformal->usual_distance = sf_max(mean, 1 / SF_OPEN_END);
    for (int32_t list = 0; list < SF_RIDGE_STEPS; list++) {
        const double reach = sf_ridge_reach(conformal, list);
        for (int64_t i = 0; i < all->count; i++) {
            const double left = 1 - reach * sqrt(all->of[i].distance);
            all->values[i] =
                left > 0 ? sf_min(SF_OPEN_END, fabs(all->of[i].value) / left) : SF_OPEN_END;
        }
        take_quantiles(all, 1, conformal->quantiles + (int64_t)list * SF_LEVELS, memory);
    }
}

static steadfit_status measure_distances(const sf_fit *fit, const steadfit_model *model,
                                         scored_rows *rows, sf_arena *memory) {
    const steadfit_data *data = NULL;
    SF_TRY(sf_model_rows(sf_fit_run(fit), model, rows->data, memory, &data));
    double *distances = SF_NEW(memory, double, data->x.rows);
    rows->distances = distances;
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                          : sf_row_distances(sf_fit_run(fit), model, data, distances);
}

/* Rows whose intervals start at 0 are often covered more than is asked, as few counts must be. That
 * is no reason to cover the others less. Check `memory`. */
static void protect_large_counts(points *all, const sf_conformal *conformal, sf_arena *memory) {
    double others[SF_LEVELS];
    for (int64_t i = 0; i < all->count; i++) {
        all->of[i].weight *= all->of[i].score > conformal->zero_up_to;
    }
    take_quantiles(all, 1, others, memory);
    double *quantiles = conformal->quantiles;
    for (int k = 0; k < SF_LEVELS && !memory->failed; k++) {
        quantiles[k] =
            sf_max(quantiles[k], others[k] < SF_OPEN_END ? others[k] : quantiles[k - (k > 0)]);
    }
}

/* Held-out rows have no distance: widening only far rows costs less width than finding them all
 * would cost time. Check `memory`. */
static void take_plain_quantiles(points *all, sf_conformal *conformal, sf_arena *memory) {
    for (int64_t i = 0; i < all->count; i++) {
        const point *next = &all->of[i];
        double value = next->value;
        if (conformal->knot_count > 0) {
            value = sf_residual_strangeness(conformal, next->score, value);
            value /= next->distance != 0 ? sf_widening(conformal, next->distance) : 1;
        }
        all->values[i] = sf_min(SF_OPEN_END, value);
    }
    take_quantiles(all, conformal->lists, conformal->quantiles, memory);
    if (fabs(conformal->zero_up_to) < SF_OPEN_END) {
        protect_large_counts(all, conformal, memory);
    }
}

/* Held-back rows judge knots that the others placed, by their residuals in training if need be. */
steadfit_status sf_learn_conformal(const sf_fit *fit, const sf_conformal_rows *rows,
                                   steadfit_model *model, sf_conformal_method *method) {
    SF_SCOPED_ARENA(memory);
    sf_conformal *conformal = &model->conformal;
    const int32_t classes = model->task.classes.count;
    const bool splits = rows->held != NULL;
    bool is_ridge = !splits && is_fixed_ridge(fit);
    *method = SF_NO_INTERVALS;
    if (!splits && rows->held_out == NULL) {
        return STEADFIT_OK;
    }
    conformal->zero_up_to = -SF_OPEN_END;
    if (classes == 0) {
        SF_TRY(sf_learn_distance(fit, model, &is_ridge));
    }
    scored_rows own = {.data = fit->data,
                       .scores = is_ridge || rows->held_out == NULL ? fit->solution.scores
                                                                    : rows->held_out,
                       .offsets = fit->problem.offsets};
    scored_rows held = {.data = rows->held, .scores = rows->held_scores, .are_held_back = true};
    if (is_ridge || (splits && classes == 0)) {
        SF_TRY(measure_distances(fit, model, splits ? &held : &own, &memory));
    }
    points all = draw_points(fit, &own, &memory);
    if (all.count == 0 && !memory.failed) { /* no row could be held out */
        *conformal = (sf_conformal){0};
        return STEADFIT_OK;
    }
    conformal->lists = is_ridge ? SF_RIDGE_STEPS : (int32_t)sf_max(1, classes);
    conformal->quantiles = SF_NEW(&model->memory, double, (int64_t)conformal->lists *SF_LEVELS);
    const bool has_knots = classes == 0 && !is_ridge;
    sf_knot *knots = has_knots ? SF_NEW(&model->memory, sf_knot, SF_MOST_KNOTS) : NULL;
    conformal->knots = (double *)knots;
    memory.failed |= model->memory.failed;
    if (has_knots && !memory.failed) {
        place_knots(&all, &fit->problem.loss, knots, conformal, &memory);
    }
    all.spare = is_ridge ? 0 : 0.5;
    all = splits ? draw_points(fit, &held, &memory) : all;
    if (!memory.failed) {
        (is_ridge ? take_ridge_quantiles : take_plain_quantiles)(&all, conformal, &memory);
    }
    *method = splits ? SF_SPLIT_CONFORMAL : (is_ridge ? SF_RIDGE_CONFORMAL : SF_JACKKNIFE);
    return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
