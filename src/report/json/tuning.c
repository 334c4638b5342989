/* What tuning tried and chose. */
#include <math.h>

#include "base/format.h"
#include "dataset/schema.h"
#include "report/json/json.h"

static void describe_choice(const sf_curve *curve, bool of_l1, json_t **object) {
    const int best = sf_curve_best(curve);
    const sf_candidate *least = &curve->points[best];
    const sf_candidate *within = &curve->points[sf_curve_within_one_se(curve)];
    const char *weak_edge = best == curve->count - 1 ? "weak" : NULL;
    const char *edge = best == 0 ? "strong" : weak_edge;
    sf_json_set(object, "best", sf_json_number(of_l1 ? least->l1 : least->lambda));
    sf_json_set(object, "one_se", sf_json_number(of_l1 ? within->l1 : within->lambda));
    sf_json_set(object, "edge", edge != NULL ? json_string(edge) : json_null());
}

static json_t *rule_of(const sf_curve *curve) {
    const char *rule = curve->one_se ? "one-se" : "best";
    return json_string(sf_curve_best(curve) >= 0 ? rule : "none");
}

/* ---- Lambda ----------------------------------------------------------------------------- */

json_t *sf_curve_json(const sf_curve *curve) {
    json_t *points = json_array();
    for (int k = 0; k < curve->count; k++) {
        const sf_candidate *point = &curve->points[k];
        sf_json_append(&points, json_pack("{sf so so so}", "lambda", point->lambda, "train_loss",
                                          sf_json_number(point->train_loss), "loo_loss",
                                          sf_json_number(point->risk), "standard_error",
                                          sf_json_number(point->standard_error)));
    }
    return points;
}

json_t *sf_tuning_json(const sf_curve *curve) {
    json_t *tuning = json_pack("{so}", "rule", rule_of(curve));
    if (sf_curve_best(curve) >= 0) {
        describe_choice(curve, false, &tuning);
    }
    sf_json_set(&tuning, "curve", sf_curve_json(curve));
    return tuning;
}

/* ---- The choice by a bound -------------------------------------------------------------- */

json_t *sf_selection_json(const sf_selection *selection) {
    json_t *runs = json_array();
    for (int k = 0; k < selection->count; k++) {
        const sf_candidate *run = &selection->curve->points[k];
        const sf_run_bound *bound = &selection->bounds[k];
        json_t *entry =
            json_pack("{so so so so so}", "lambda", sf_json_number(run->lambda), "loss",
                      sf_json_number(run->train_loss), "gamma", sf_json_number(bound->gamma), "gap",
                      sf_json_number(bound->gap), "risk", sf_json_number(run->risk));
        if (run->epochs > 0) {
            sf_json_set(&entry, "epochs", json_integer(run->epochs));
        }
        sf_json_append(&runs, entry);
    }
    return json_pack("{si so}", "chosen", selection->chosen, "runs", runs);
}

/* ---- The path over l1 ------------------------------------------------------------------- */

/* The columns that are used somewhere on the path, in the order in which they enter, and each
 * column's place among them, from 1. */
typedef struct entrants {
    int64_t count;
    int64_t *columns;
    int64_t *places;
} entrants;

static entrants find_entrants(const sf_fit *fit, sf_arena *memory) {
    const sf_l1_path *path = fit->l1_path;
    const int64_t width = fit->problem.design->x->columns;
    entrants used = {0, SF_NEW(memory, int64_t, width), SF_NEW(memory, int64_t, width)};
    for (int64_t k = 0; k < path->curve->count && !memory->failed; k++) {
        for (int64_t e = 0; e < path->points[k].count; e++) {
            const int64_t column = path->points[k].places[e] / fit->problem.loss.outputs;
            if (column < width && used.places[column] == 0) {
                used.columns[used.count] = column;
                used.places[column] = ++used.count;
            }
        }
    }
    return used;
}

static void describe_entrants(const sf_fit *fit, const entrants *used, json_t **path) {
    json_auto_t *all = sf_data_feature_names(fit->data);
    json_t *names = json_array();
    json_t *positions = json_array();
    for (int64_t k = 0; k < used->count; k++) {
        sf_json_append(&names, json_incref(json_array_get(all, (size_t)used->columns[k])));
        sf_json_append(&positions, json_integer(sf_source_column(fit->data, used->columns[k])));
    }
    sf_json_set(path, "features", names);
    sf_json_set(path, "positions", positions);
}

/* In the data's own units. Most weights are 0, and share one JSON value. */
static void describe_weights(const sf_fit *fit, const sf_l1_point *point, const entrants *used,
                             double *raw, json_t **entry) {
    const sf_design *design = fit->problem.design;
    const int32_t outputs = fit->problem.loss.outputs;
    sf_l1_point_expand(point, sf_problem_size(&fit->problem), raw);
    sf_penalty_to_raw(&fit->problem, raw);
    json_auto_t *zero = json_real(0);
    json_auto_t *lists = json_array();
    json_auto_t *intercepts = json_array();
    for (int32_t k = 0; k < outputs; k++) {
        json_t *weights = json_array();
        for (int64_t j = 0; j < used->count; j++) {
            const double weight = raw[used->columns[j] * outputs + k];
            sf_json_append(&weights, weight == 0 ? json_incref(zero) : sf_json_number(weight));
        }
        sf_json_append(&lists, weights);
        sf_json_append(
            &intercepts,
            sf_json_number(design->intercept ? raw[design->x->columns * outputs + k] : 0));
    }
    sf_json_set(entry, "weights", json_incref(outputs > 1 ? lists : json_array_get(lists, 0)));
    sf_json_set(entry, "intercept",
                json_incref(outputs > 1 ? intercepts : json_array_get(intercepts, 0)));
}

static json_t *describe_point(const sf_l1_path *path, int64_t k) {
    const sf_candidate *candidate = &path->curve->points[k];
    const sf_l1_point *point = &path->points[k];
    json_t *entry =
        json_pack("{so sI so so so sb}", "l1", sf_json_number(candidate->l1), "support",
                  (json_int_t)point->support, "train_loss", sf_json_number(candidate->train_loss),
                  "objective", sf_json_number(point->objective), "optimality_gap",
                  sf_json_number(point->gap == 0 ? 0 : point->gap / point->objective), "converged",
                  point->converged);
    if (path->check != SF_CHECK_NONE) {
        sf_json_set(&entry, "loo_loss", sf_json_number(candidate->risk));
        sf_json_set(&entry, "standard_error", sf_json_number(candidate->standard_error));
    }
    if (!isnan(point->error)) {
        sf_json_set(&entry, "loo_error", sf_json_number(point->error));
    }
    return entry;
}

static void describe_check(const sf_l1_path *path, json_t **object) {
    const bool folded = path->check == SF_CHECK_BY_FOLDS;
    sf_json_set(object, "method", json_string(folded ? "k-fold" : "approximate"));
    if (folded) {
        sf_json_set(object, "folds", json_integer(path->folds));
        sf_json_set(object, "folds_left_out", json_integer(path->folds_left_out));
    }
}

json_t *sf_l1_path_json(const sf_fit *fit, bool with_weights) {
    SF_SCOPED_ARENA(memory);
    const sf_l1_path *path = fit->l1_path;
    const entrants used = find_entrants(fit, &memory);
    double *raw = SF_NEW(&memory, double, sf_problem_size(&fit->problem));
    if (memory.failed) {
        return NULL;
    }
    json_t *object = json_object();
    if (sf_curve_best(path->curve) >= 0) {
        describe_check(path, &object);
        if (fit->spec->time.values != NULL) {
            sf_json_set(&object, "time", json_string(fit->spec->time.column));
        }
        describe_choice(path->curve, true, &object);
    }
    if (with_weights) {
        describe_entrants(fit, &used, &object);
    }
    json_t *points = json_array();
    for (int64_t k = 0; k < path->curve->count; k++) {
        json_t *entry = describe_point(path, k);
        if (with_weights) {
            describe_weights(fit, &path->points[k], &used, raw, &entry);
        }
        sf_json_append(&points, entry);
    }
    sf_json_set(&object, "points", points);
    return object;
}

void sf_describe_sparsity(const sf_fit *fit, json_t **report) {
    const sf_problem *problem = &fit->problem;
    sf_json_set(report, "l1", sf_json_number(problem->penalty.l1));
    if (problem->penalty.l1 > 0) {
        const int64_t support = sf_support_of(fit, fit->solution.coefficients);
        sf_json_set(report, "support", json_integer(support));
    }
    if (fit->l1_path != NULL) {
        json_t *path = sf_l1_path_json(fit, false);
        sf_json_set(&path, "rule", rule_of(fit->l1_path->curve));
        sf_json_set(report, "path", path);
    }
}

void sf_note_folds_left_out(const sf_fit *fit, json_t **report) {
    const sf_l1_path *path = fit->l1_path;
    if (path == NULL || path->folds_left_out == 0) {
        return;
    }
    sf_add_note(report,
                sf_json_format("the held-out figures leave out %d of the %d folds, without "
                               "which the unpenalised columns separate the classes; those folds "
                               "hold the hardest rows, so the figures are too good",
                               path->folds_left_out, path->folds));
}
