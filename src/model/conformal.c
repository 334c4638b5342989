#include "model/conformal.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"
#include "linalg/quadratic_forms.h"
#include "model/predict.h"
#include "platform/blas.h"

double sf_level_at(int position) {
    const int k = position + 1;
    if (k <= 55) {
        return (k <= 10 ? 50 * k : 500 + 10 * (k - 10)) / 1000.0;
    }
    return (k <= 63 ? 950 + 5 * (k - 55) : 990 + (k - 63)) / 1000.0;
}

sf_named_array sf_conformal_array(sf_conformal *conformal, int64_t columns, int position) {
    const int64_t width = sf_min_count(columns, SF_WIDEST_LEVERAGE) + conformal->has_intercept;
    const sf_named_array all[SF_CONFORMAL_ARRAYS] = {
        {"conformal_quantiles", &conformal->quantiles, (int64_t)conformal->lists * SF_LEVELS},
        {"conformal_knots", &conformal->knots, 4LL * conformal->knot_count},
        {"conformal_centers", &conformal->centers, columns},
        {"conformal_scales", &conformal->scales, columns},
        {"conformal_factor", &conformal->factor, sf_packed_start(width)}};
    return all[position];
}

/* ---- Strangeness ------------------------------------------------------------------------- */

double sf_class_strangeness(const sf_task *task, const double *scores, int32_t class) {
    if (task->classes.count == 2) {
        return (class == task->classes.positive ? -1 : 1) * sf_positive_score(task, scores);
    }
    double rival = -INFINITY;
    for (int32_t k = 0; k < task->classes.count; k++) {
        rival = k != class ? sf_max(rival, scores[k]) : rival;
    }
    return rival - scores[class];
}

static double noise_unit(const sf_loss *loss, double score) {
    return sf_has_log_link(loss->kind)
               ? exp(sf_clamp(score * sf_variance_power(loss) / 2, -300, 300))
               : 1;
}

double sf_pearson_residual(const sf_loss *loss, double score, double target) {
    return sf_has_log_link(loss->kind)
               ? (target - loss->kind->link->prediction(score)) / noise_unit(loss, score)
               : target - score;
}

static double spread_between(double a, double b, double part) {
    return sf_max(a + part * (b - a), 0.7 * sf_min(a, b));
}

/* Straight between knots and for half a step beyond the ends, and then level. */
static sf_knot knot_at(const sf_conformal *conformal, double score) {
    const sf_knot *a = (const sf_knot *)conformal->knots;
    int32_t passed = 0;
    for (int32_t k = 1; k < conformal->knot_count - 1; k++) {
        passed += a[k].score < score;
    }
    a += passed;
    const sf_knot *b = a + (conformal->knot_count > 1);
    const double part =
        b->score > a->score ? sf_clamp((score - a->score) / (b->score - a->score), -0.5, 1.5) : 0;
    return (sf_knot){score, a->center + part * (b->center - a->center),
                     spread_between(a->below, b->below, part),
                     spread_between(a->above, b->above, part)};
}

double sf_residual_strangeness(const sf_conformal *conformal, double score, double residual) {
    const sf_knot knot = knot_at(conformal, score);
    const double excess = residual - knot.center;
    return sf_max(excess / knot.above, score > conformal->zero_up_to ? -excess / knot.below : 0);
}

/* ---- Distance ---------------------------------------------------------------------------- */

steadfit_status sf_row_distances(const sf_run *run, const steadfit_model *model,
                                 const steadfit_data *data, double *distances) {
    SF_SCOPED_ARENA(memory);
    const sf_conformal *conformal = &model->conformal;
    sf_design design = {.run = run,
                        .x = &data->x,
                        .row_squares = data->row_squares,
                        .centers = conformal->centers,
                        .scales = conformal->scales,
                        .intercept = conformal->has_intercept};
    const int64_t width = sf_design_width(&design);
    const bool is_factored = conformal->factor != NULL;
    double *room = SF_NEW(&memory, double, is_factored ? width *width : width);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    if (is_factored) {
        for (int64_t j = 0; j < width; j++) {
            memcpy(room + j * width, conformal->factor + sf_packed_start(j),
                   (size_t)(j + 1) * sizeof *room);
        }
        for (int64_t i = 0; i < data->x.rows; i++) {
            distances[i] = 1; /* wanted */
        }
        SF_TRY(sf_blas_prepare(run->error));
        return sf_inverse_quadratic_forms(&design, room, distances, false, distances);
    }
    if (model->spreads != NULL) {
        for (int64_t j = 0; j < model->columns; j++) {
            room[j] = 1 / model->spreads[j];
        }
        design = sf_design_viewed(design, model->centers, room);
    }
    SF_TRY(sf_design_row_squares(&design, distances));
    for (int64_t i = 0; i < data->x.rows; i++) {
        distances[i] *= conformal->per_square;
    }
    return STEADFIT_OK;
}

double sf_widening(const sf_conformal *conformal, double distance) {
    return isnan(distance) ? INFINITY
                           : sqrt(sf_max(1, (1 + distance) / (1 + conformal->usual_distance)));
}

/* The steps are finest near 0, where nearly all rows of a tall table lie. */
double sf_ridge_reach(const sf_conformal *conformal, int32_t list) {
    const double part = (list + 1.0) / SF_RIDGE_STEPS;
    return part * part * part / sqrt(conformal->usual_distance);
}

/* ---- New rows ---------------------------------------------------------------------------- */

steadfit_status sf_require_quantiles(const steadfit_model *model, steadfit_error *error) {
    return model->conformal.lists > 0
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                         "the model has no held-out errors to make intervals or sets from; fit "
                         "it again with the penalty left to be tuned, or with --hold-back 0.1, or "
                         "save the model of an audit");
}

static double quantile_of(const sf_conformal *conformal, int32_t list, int level) {
    const double quantile = conformal->quantiles[(int64_t)list * SF_LEVELS + level];
    return quantile < SF_OPEN_END ? quantile : INFINITY;
}

static int position_of(double level) {
    int position = 0;
    while (position < SF_LEVELS - 1 && sf_level_at(position) < level - 1e-12) {
        position++;
    }
    return position;
}

bool sf_is_always_open(const sf_conformal *conformal, int32_t list, double level) {
    return isinf(quantile_of(conformal, list, position_of(level)));
}

/* A row that is like no class gets the one that is predicted. */
static void fill_set(const steadfit_model *model, int level, const double *scores,
                     double prediction, double *set) {
    const sf_task *task = &model->task;
    int32_t best = 0;
    for (int32_t k = 1; k < sf_task_outputs(task); k++) {
        best = scores[k] > scores[best] ? k : best;
    }
    bool is_empty = true;
    for (int32_t k = 0; k < task->classes.count; k++) {
        const double strangeness = task->classes.count > 2 && k != best
                                       ? scores[best] - scores[k]
                                       : sf_class_strangeness(task, scores, k);
        set[k] = strangeness <= quantile_of(&model->conformal, k, level);
        is_empty &= set[k] == 0;
    }
    set[(int32_t)prediction] += is_empty;
}

static void fill_ridge_ends(const sf_conformal *conformal, int level, double prediction,
                            double distance, double *ends) {
    const double root = sqrt(distance);
    int32_t list = 0;
    while (list < SF_RIDGE_STEPS && !(root <= sf_ridge_reach(conformal, list))) {
        list++;
    }
    const double reach =
        list < SF_RIDGE_STEPS ? (1 + distance) * quantile_of(conformal, list, level) : INFINITY;
    ends[0] = prediction - reach;
    ends[1] = prediction + reach;
}

static void fill_ends(const sf_conformal *conformal, const sf_loss *loss, int level, double score,
                      double prediction, double distance, double *ends) {
    const sf_knot knot = knot_at(conformal, score);
    const double reach = quantile_of(conformal, 0, level) * sf_widening(conformal, distance);
    const double unit = noise_unit(loss, score);
    double low = prediction + unit * (knot.center - reach * knot.below);
    const double high = prediction + unit * (knot.center + reach * knot.above);
    if (sf_has_log_link(loss->kind)) {
        low = score > conformal->zero_up_to ? sf_max(0, low) : 0;
    }
    /* A quantile's prediction is meant to lie to one side. */
    ends[0] = sf_min(low, loss->kind->kinked ? INFINITY : prediction);
    ends[1] = sf_max(high, loss->kind->kinked ? -INFINITY : prediction);
}

steadfit_status sf_predict_intervals(const sf_run *run, const steadfit_model *model,
                                     const steadfit_data *data, double level, const double *scores,
                                     const double *predictions, int64_t stride, double *intervals) {
    SF_SCOPED_ARENA(memory);
    const sf_conformal *conformal = &model->conformal;
    const sf_loss loss = sf_model_loss(model, run);
    const int position = position_of(level);
    if (model->task.classes.count > 0) {
        for (int64_t i = 0; i < data->x.rows; i++) {
            fill_set(model, position, scores + i * loss.outputs, predictions[i],
                     intervals + i * stride);
        }
        return STEADFIT_OK;
    }
    SF_TRY(sf_model_rows(run, model, data, &memory, &data));
    double *distances = SF_NEW(&memory, double, data->x.rows);
    SF_TRY(memory.failed ? SF_OUT_OF_MEMORY(run->error)
                         : sf_row_distances(run, model, data, distances));
    for (int64_t i = 0; i < data->x.rows; i++) {
        double *ends = intervals + i * stride;
        if (conformal->knot_count == 0) {
            fill_ridge_ends(conformal, position, predictions[i], distances[i], ends);
        } else {
            fill_ends(conformal, &loss, position, scores[i], predictions[i], distances[i], ends);
        }
    }
    return STEADFIT_OK;
}
