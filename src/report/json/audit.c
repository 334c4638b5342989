#include "report/json/audit.h"

#include <math.h>

#include "base/scalar.h"
#include "dataset/schema.h"
#include "report/json/json.h"

typedef struct writer {
    const sf_audit *audit;
    const sf_table *rows;
    const json_t *feature_names;
} writer;

/* ---- Coefficients ---------------------------------------------------------------------- */

/* An object with a weight's "feature" and, for softmax, its "class". */
static json_t *name_coefficient(const writer *from, int64_t position) {
    const sf_fit *fit = from->audit->fit;
    const int32_t outputs = fit->problem.loss.outputs;
    return json_pack("{sO ss*}", "feature",
                     json_array_get(from->feature_names, (size_t)(position / outputs)), "class",
                     outputs > 1 ? fit->spec->task.classes.names[position % outputs] : NULL);
}

/* With all that the table has on them. */
static json_t *leading_coefficients(const writer *from, const sf_table *table) {
    const sf_coefficients *found = &from->audit->coefficients;
    json_t *list = json_array();
    for (int k = 0; k < found->leading_count; k++) {
        json_t *entry = name_coefficient(from, found->leading[k]);
        for (const sf_table_column *column = table->columns; column != NULL;
             column = column->next) {
            if (json_object_get(entry, column->name) == NULL) {
                sf_json_set(&entry, column->name,
                            sf_json_number(column->values[found->leading[k]]));
            }
        }
        sf_json_append(&list, entry);
    }
    return list;
}

/* ---- Rows to check --------------------------------------------------------------------- */

static const char *const FIGURES[] = {"loo_score", "loo_probability", "loo_loss", "leverage",
                                      "influence"};

static json_t *answer(const sf_classes *classes, double value) {
    if (classes->count == 0 || isnan(value)) {
        return sf_json_number(value);
    }
    return json_string(classes->names[(int32_t)value]);
}

json_t *sf_row_json(const steadfit_data *data, int64_t row) {
    const int64_t position = sf_data_position(data, row);
    json_t *entry = json_pack("{sI ss*}", "row", (json_int_t)sf_data_row_number(data, row), "id",
                              sf_data_id_at(data, position));
    if (sf_data_line_at(data, position) > 0) {
        sf_json_set(&entry, "line", json_integer(sf_data_line_at(data, position)));
    }
    return entry;
}

static json_t *describe_row(const writer *from, int64_t row) {
    const int64_t position = sf_data_position(from->audit->global->data, row);
    json_t *entry = sf_row_json(from->audit->global->data, row);
    const char *const answers[] = {"target", "loo_prediction"};
    for (int k = 0; k < 2; k++) {
        sf_json_set(&entry, answers[k],
                    answer(&from->audit->global->spec->task.classes,
                           sf_table_values(from->rows, answers[k])[position]));
    }
    for (size_t k = 0; k < sizeof FIGURES / sizeof *FIGURES; k++) {
        const double *values = sf_table_values(from->rows, FIGURES[k]);
        if (values != NULL) {
            sf_json_set(&entry, FIGURES[k], sf_json_number(values[position]));
        }
    }
    return entry;
}

static json_t *describe_move(const writer *from, const sf_row_move *move) {
    if (move->position < 0) {
        return json_null();
    }
    const double value = from->audit->coefficients.values[move->position];
    json_t *entry = name_coefficient(from, move->position);
    sf_json_set(&entry, "coefficient", sf_json_number(value));
    sf_json_set(&entry, "without", sf_json_number(value + move->change));
    return entry;
}

static json_t *describe_list(const writer *from, const sf_short_list *list) {
    json_t *entries = json_array();
    for (int k = 0; k < list->count; k++) {
        json_t *entry = describe_row(from, list->rows[k].row);
        sf_json_set(&entry, "moves", describe_move(from, &list->rows[k]));
        sf_json_append(&entries, entry);
    }
    return entries;
}

/* If its probabilities are true, a model holds one of n right labels less likely than this over n
 * in at most this share of audits. */
static const double SUSPICION = 0.05;

static json_t *describe_suspects(const writer *from) {
    const sf_audit *audit = from->audit;
    const sf_short_list *list = &audit->rows_to_check.suspects;
    const steadfit_data *data = audit->global->data;
    json_t *entries = describe_list(from, list);
    double rows = 0;
    for (int64_t i = 0; i < data->x.rows; i++) {
        const double weight = data->weights != NULL ? data->weights[i] : 1;
        rows += data->weights_are_counts ? weight : weight > 0;
    }
    for (int k = 0; k < list->count && entries != NULL; k++) {
        const bool is_suspect = audit->unseen.probabilities != NULL &&
                                exp(-audit->held_out.losses[list->rows[k].row]) < SUSPICION / rows;
        if (json_object_set_new(json_array_get(entries, (size_t)k), "suspect_label",
                                json_boolean(is_suspect)) != 0) {
            json_decref(entries);
            return NULL;
        }
    }
    return entries;
}

static void describe_rows(const writer *from, json_t **sections) {
    const sf_rows_to_check *found = &from->audit->rows_to_check;
    json_t *worst = json_array();
    for (int k = 0; k < found->worst_count; k++) {
        sf_json_append(&worst, describe_row(from, found->worst[k]));
    }
    sf_json_set(sections, "influential", describe_list(from, &found->influential));
    sf_json_set(sections, "worst_rows", worst);
    sf_json_set(sections, "suspects", describe_suspects(from));
}

/* ---- The bootstrap --------------------------------------------------------------------- */

static json_t *steps_not_repeated(const sf_fit *fit, const sf_bootstrap *resamples) {
    json_t *steps = json_array();
    if (sf_schema_is_learned(fit->data->schema)) {
        sf_json_append(&steps, json_string("the table's encoding (such as its levels)"));
    }
    if (fit->basis != NULL) {
        sf_json_append(&steps, json_string("the choice of curves, pairs and their penalties"));
    }
    if (resamples->keeps_lambda) {
        sf_json_append(&steps, json_string("the choice of lambda (--bootstrap N repeats it)"));
    }
    if (fit->spec->threshold_rule.kind != SF_THRESHOLD_GIVEN) {
        sf_json_append(&steps, json_string("the choice of the threshold"));
    }
    if (fit->selection != NULL) {
        sf_json_append(&steps, json_string("the choice by the bound"));
    }
    return steps;
}

static json_t *describe_predictions(const sf_audit *audit, const sf_bootstrap *resamples) {
    const sf_spread *spread = &resamples->predictions;
    json_t *means = json_pack(
        "{ss so so sI}", "scale", audit->predicted.probabilities != NULL ? "probability" : "score",
        "mean_absolute_change", sf_json_number(resamples->mean_change), "mean_interval_width",
        sf_json_number(resamples->mean_width), "interval_resamples",
        (json_int_t)sf_min_count(spread->samples, spread->ranked_limit));
    if (audit->fit->spec->task.classes.count > 0) {
        sf_json_set(&means, "flips", sf_json_number(resamples->mean_flips));
    }
    return means;
}

static json_t *describe_optimism(const sf_bootstrap *resamples) {
    json_t *metrics = json_object();
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        const sf_optimism *found = &resamples->metrics[metric];
        if (resamples->applies[metric]) {
            sf_json_set(&metrics, sf_metric_key(metric),
                        json_pack("{so so so sI}", "apparent", sf_json_number(found->apparent),
                                  "optimism", sf_json_number(found->optimism), "corrected",
                                  sf_json_number(found->apparent - found->optimism), "resamples",
                                  (json_int_t)found->resamples));
        }
    }
    return metrics;
}

static json_t *describe_bootstrap(const sf_audit *audit, const sf_bootstrap *resamples) {
    const int64_t fitted = resamples->predictions.samples;
    json_t *section =
        json_pack("{sI ss sI sI ss* so sf so}", "resamples", (json_int_t)fitted, "unit",
                  resamples->unit_name, "lost_class", (json_int_t)resamples->lost_class, "failed",
                  (json_int_t)(resamples->count - fitted), "first_failure",
                  fitted < resamples->count ? resamples->first_failure.message : NULL,
                  "not_repeated", steps_not_repeated(audit->fit, resamples), "confidence",
                  SF_CONFIDENCE, "predictions", describe_predictions(audit, resamples));
    for (sf_setting setting = 0; setting < SF_SETTING_COUNT; setting++) {
        const sf_percentiles *found = &resamples->settings[setting];
        const char *key = sf_setting_key(audit->fit, setting);
        if (key != NULL) {
            sf_json_set(&section, key,
                        json_pack("{so so so}", "median", sf_json_number(found->median), "low",
                                  sf_json_number(found->low), "high", sf_json_number(found->high)));
        }
    }
    sf_json_set(&section, "performance", describe_optimism(resamples));
    return section;
}

/* ---- Paired runs ----------------------------------------------------------------------- */

static json_t *describe_distances(const sf_distances *found) {
    return json_pack("{so so so so so}", "mean", sf_json_number(found->mean), "max",
                     sf_json_number(found->largest), "mean_bound",
                     sf_json_number(found->mean_bound), "max_bound",
                     sf_json_number(found->largest_bound), "share_of_bound",
                     sf_json_number(found->share_of_bound));
}

json_t *sf_paired_runs_json(const sf_paired_runs *runs) {
    json_t *section = json_pack(
        "{sI ss s{so so so sf} so ss*}", "pairs", (json_int_t)runs->pairs, "unit", runs->unit_name,
        "gap", "value", sf_json_number(runs->gap.value), "low", sf_json_number(runs->gap.low),
        "high", sf_json_number(runs->gap.high), "confidence", SF_CONFIDENCE, "distance",
        describe_distances(&runs->marks[runs->mark_count - 1]), "no_bound", runs->obstacle);
    if (runs->has_epochs) {
        json_t *epochs = json_array();
        for (int64_t mark = 0; mark < runs->mark_count; mark++) {
            json_t *entry = describe_distances(&runs->marks[mark]);
            sf_json_set(&entry, "epoch", json_integer(runs->marks[mark].epoch));
            sf_json_append(&epochs, entry);
        }
        sf_json_set(&section, "epochs", epochs);
    }
    return section;
}

/* ---- Curves ---------------------------------------------------------------------------- */

static json_t *describe_learning(const sf_learning_curve *curve) {
    json_t *points = json_array();
    for (int k = 0; k < curve->count; k++) {
        const sf_learning_point *point = &curve->points[k];
        sf_json_append(&points, json_pack("{sI so so}", "epoch", (json_int_t)point->epoch,
                                          "train_loss", sf_json_number(point->train_loss),
                                          "held_out_loss", sf_json_number(point->held_out_loss)));
    }
    return json_pack("{si si so}", "folds", curve->folds, "runs", curve->runs, "points", points);
}

static json_t *describe_coefficient_path(const writer *from, const sf_sweep *sweep) {
    const sf_l1_path *path = sweep->lasso->l1_path;
    json_t *penalties = json_array();
    for (int64_t k = 0; k < path->curve->count; k++) {
        sf_json_append(&penalties, sf_json_number(path->curve->points[k].l1));
    }
    json_t *lines = json_array();
    for (int line = 0; line < sweep->traced_count; line++) {
        json_t *entry = name_coefficient(from, sweep->traced[line]);
        sf_json_set(
            &entry, "effects",
            sf_json_numbers(sweep->effects + line * path->curve->count, path->curve->count));
        sf_json_append(&lines, entry);
    }
    return json_pack("{so so}", "l1", penalties, "coefficients", lines);
}

static void describe_sweep(const writer *from, const sf_sweep *sweep, json_t **sections) {
    if (sweep->lasso == NULL) {
        json_t *points = sf_curve_json(sweep->lambdas);
        sf_json_set(sections, "sweep", json_pack("{ss so}", "penalty", "lambda", "points", points));
        return;
    }
    if (sweep->lasso != from->audit->fit) {
        json_auto_t *path = sf_l1_path_json(sweep->lasso, false);
        sf_json_set(
            sections, "sweep",
            json_pack("{ss sO}", "penalty", "l1", "points", json_object_get(path, "points")));
    }
    sf_json_set(sections, "coefficient_path", describe_coefficient_path(from, sweep));
}

/* ---- All of it ------------------------------------------------------------------------- */

json_t *sf_audit_json(const sf_audit *audit, const sf_tables *tables) {
    const sf_fit *fit = audit->fit;
    json_auto_t *names = sf_data_feature_names(fit->data);
    if (names == NULL || tables->memory.failed) {
        return NULL;
    }
    const writer from = {audit, sf_tables_find(tables, "rows"), names};
    json_t *sections = json_object();
    sf_json_set(&sections, "loo", sf_loo_json(fit, &audit->figures, &audit->generalisation));
    describe_rows(&from, &sections);
    sf_json_set(&sections, "standard_errors", sf_standard_errors_json(audit));
    if (audit->focus != NULL) {
        sf_json_set(&sections, "focus", sf_focus_json(audit, names));
    }
    if (audit->bootstrap != NULL) {
        sf_json_set(&sections, "bootstrap", describe_bootstrap(audit, audit->bootstrap));
    }
    if (audit->pairs != NULL) {
        sf_json_set(&sections, "replace", sf_paired_runs_json(audit->pairs));
    }
    if (fit->spec->audit.full) {
        sf_json_set(&sections, "checksum",
                    json_sprintf("%016llx", (unsigned long long)audit->checksum));
    }
    if (fit->spec->audit.resamples.by_budget && audit->bootstrap == NULL) {
        sf_json_set(&sections, "bootstrap_too_slow", json_true());
    }
    if (audit->learning != NULL) {
        sf_json_set(&sections, "learning", describe_learning(audit->learning));
    }
    if (audit->sweep != NULL) {
        describe_sweep(&from, audit->sweep, &sections);
    }
    sf_json_set(&sections, "seed", json_integer((json_int_t)fit->spec->seed));
    sf_json_set(&sections, "coefficients",
                leading_coefficients(&from, sf_tables_find(tables, "coefficients")));
    return sections;
}
