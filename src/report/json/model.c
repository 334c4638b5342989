/* A saved model, its strongest columns, and its evaluation. */
#include <math.h>

#include "base/report.h"
#include "dataset/schema.h"
#include "model/ratios.h"
#include "report/json/amounts.h"
#include "report/json/json.h"

void sf_describe_classes(json_t **report, const sf_classes *classes) {
    if (classes->count == 0) {
        return;
    }
    json_t *names = json_array();
    for (int32_t k = 0; k < classes->count; k++) {
        sf_json_append(&names, json_string(classes->names[k]));
    }
    sf_json_set(report, "classes", names);
    if (classes->count == 2) {
        sf_json_set(report, "positive", json_string(classes->names[classes->positive]));
    }
}

static void describe_coefficients(json_t **report, const steadfit_model *model) {
    const int32_t outputs = sf_task_outputs(&model->task);
    sf_json_set(report, "features", sf_schema_feature_names(model->schema, model->columns));
    if (outputs == 1) {
        sf_json_set(report, "weights", sf_json_numbers(model->weights, model->columns));
        sf_json_set(report, "intercept", sf_json_number(model->intercepts[0]));
        return;
    }
    json_t *weights = json_array();
    for (int32_t k = 0; k < outputs; k++) {
        sf_json_append(&weights,
                       sf_json_numbers(model->weights + k * model->columns, model->columns));
    }
    sf_json_set(report, "weights", weights);
    sf_json_set(report, "intercept", sf_json_numbers(model->intercepts, outputs));
}

/* A table's columns, which its features were made from. */
static void describe_inputs(json_t **report, const sf_schema *schema) {
    if (schema == NULL || schema->origin != SF_FROM_TABLE) {
        return;
    }
    json_t *names = json_array();
    json_t *encodings = json_array();
    for (int64_t j = 0; j < schema->column_count; j++) {
        const sf_column *column = &schema->columns[j];
        sf_json_append(&names, json_string(column->name));
        json_t *encoding = json_pack("{ss sI}", "kind", sf_column_kind_name(column->kind),
                                     "features", (json_int_t)sf_column_features(column));
        if (schema->is_reordered) {
            sf_json_set(&encoding, "position", json_integer(column->position));
        }
        sf_json_append(&encodings, encoding);
    }
    sf_json_set(report, "inputs", names);
    sf_json_set(report, "encodings", encodings);
}

json_t *sf_model_json(const steadfit_model *model) {
    json_t *root = json_pack("{s:s}", "loss", model->task.loss->name);
    sf_describe_classes(&root, &model->task.classes);
    if (model->task.classes.count == 2 && model->task.loss->link->probabilities != NULL) {
        sf_json_set(&root, "threshold", sf_json_number(model->threshold));
    }
    describe_inputs(&root, model->schema);
    describe_coefficients(&root, model);
    sf_describe_ratios(model, &root);
    if (model->terms.count > 0) {
        sf_json_set(&root, "terms", sf_terms_json(model));
    }
    if (model->unseen != NULL) {
        const int64_t count = model->schema->column_count * sf_task_outputs(&model->task);
        sf_json_set(&root, "unseen", sf_json_numbers(model->unseen, count));
    }
    if (model->row_limit.norm > 0) {
        sf_json_set(&root, "row_limit", json_real(model->row_limit.norm));
    }
    sf_json_set(&root, "settings", json_deep_copy(model->settings));
    sf_json_set(&root, "training", json_deep_copy(model->training));
    return root;
}

/* ---- Columns --------------------------------------------------------------------------- */

static json_t *condition_of(const sf_leading_column *leader) {
    const sf_column *column = leader->column;
    if (column == NULL || leader->indicator < 0) {
        static const char *const DIRECTIONS[2][2] = {{"lower", "higher"}, {"earlier", "later"}};
        return json_string(
            DIRECTIONS[column != NULL && column->kind == SF_COLUMN_DATE][leader->raises]);
    }
    const char *other = leader->is_missing ? "missing" : "a rare level";
    if (column->kind == SF_COLUMN_TEXT && !leader->is_missing) {
        return json_sprintf("it %s e.g. %s", leader->raises ? "has" : "lacks",
                            column->levels[leader->indicator]);
    }
    return json_sprintf(
        "%s%s%s", leader->is_one_of_many ? "many levels, e.g. " : "", leader->raises ? "" : "not ",
        leader->indicator < column->level_count ? column->levels[leader->indicator] : other);
}

/* A reference's weight is 0 in every resample, so the level farthest from it speaks for it. */
static int64_t telling_feature(const steadfit_model *model, const sf_leading_column *leader) {
    const double *weights = model->weights + leader->output * model->columns;
    int64_t telling = leader->feature;
    if (model->unseen == NULL || leader->column == NULL || leader->indicator < 0 ||
        weights[telling] != 0) {
        return telling;
    }
    const int64_t first = leader->feature - leader->indicator;
    for (int64_t j = first; j < first + leader->column->level_count; j++) {
        telling = fabs(weights[j]) > fabs(weights[telling]) ? j : telling;
    }
    return telling;
}

json_t *sf_leading_columns_json(const steadfit_model *model, const sf_leading_columns *leading,
                                const double *sign_stability) {
    const int32_t outputs = sf_task_outputs(&model->task);
    const long long first_index = model->schema != NULL ? model->schema->first_index : 0;
    json_t *list = json_array();
    for (int k = 0; k < leading->count; k++) {
        const sf_leading_column *leader = &leading->columns[k];
        json_t *name = leader->column != NULL ? json_string(leader->column->name)
                                              : json_sprintf("%lld", leader->feature + first_index);
        if (leader->term != NULL) {
            sf_json_append(&list, sf_bent_column_json(model, leader, name));
            continue;
        }
        json_t *entry =
            json_pack("{so so so ss*}", "column", name, "effect", sf_json_number(leader->effect),
                      "raised_by", condition_of(leader), "class",
                      outputs > 1 ? model->task.classes.names[leader->output] : NULL);
        const sf_ratio_kind ratios = sf_ratio_kind_of(&model->task);
        if (ratios != SF_NO_RATIOS) {
            sf_json_set(&entry, ratios == SF_RATE_RATIOS ? "rate_ratio" : "odds_ratio",
                        sf_json_number(exp(leader->step)));
        }
        const bool could_be_chance = leader->chance > SF_CHANCE_LEVEL;
        if (!isnan(leader->chance)) {
            sf_json_set(&entry, "could_be_chance", json_boolean(could_be_chance));
        }
        if (sign_stability != NULL && !leader->is_one_of_many && model->terms.count == 0) {
            /* Resamples share the luck that made a column lead, so they cannot vouch for it. */
            const double most = could_be_chance ? fmax(0.5, 1 - leader->chance) : 1;
            const double share =
                sign_stability[telling_feature(model, leader) * outputs + leader->output];
            sf_json_set(&entry, "sign_stability", sf_json_number(share > most ? most : share));
        }
        sf_json_append(&list, entry);
    }
    return list;
}

/* ---- Evaluation ------------------------------------------------------------------------ */

static void set_estimate(json_t **report, json_t **intervals, const char *name,
                         sf_estimate estimate) {
    sf_json_set(report, name, sf_json_number(estimate.value));
    sf_json_set(intervals, name, sf_interval_json(estimate));
}

void sf_describe_discrimination(const sf_discrimination *found, double mean_probability,
                                double positive_share, json_t **figures, json_t **intervals) {
    set_estimate(figures, intervals, "auc", found->auc);
    set_estimate(figures, intervals, "average_precision", found->average_precision);
    sf_json_set(figures, "positive_share", sf_json_number(positive_share));
    if (!isnan(mean_probability)) {
        sf_json_set(figures, "calibration",
                    json_pack("{so so so}", "slope", sf_json_number(found->slope.value),
                              "intercept", sf_json_number(found->intercept), "mean_probability",
                              sf_json_number(mean_probability)));
        sf_json_set(intervals, "calibration_slope", sf_interval_json(found->slope));
    }
}

/* Sums of whole weights are written as the counts that they are. */
static json_t *weight_to_json(double weight) {
    const bool whole = weight == floor(weight) && weight < 0x1p53;
    return whole ? json_integer((json_int_t)weight) : sf_json_number(weight);
}

static json_t *confusion_json(int64_t classes, const double *cells) {
    json_t *confusion = json_array();
    for (int64_t actual = 0; actual < classes; actual++) {
        json_t *line = json_array();
        for (int64_t predicted = 0; predicted < classes; predicted++) {
            sf_json_append(&line, weight_to_json(cells[actual * classes + predicted]));
        }
        sf_json_append(&confusion, line);
    }
    return confusion;
}

static json_t *notes_on(const steadfit_data *data) {
    json_t *notes = data->notes == NULL ? json_array() : json_deep_copy(data->notes);
    if (data->rows_without_target > 0) {
        sf_json_append(&notes, json_sprintf("rows left out for having no target: %lld",
                                            (long long)data->rows_without_target));
    }
    return notes;
}

static void describe_classification(const sf_task *task, const sf_evaluation *result,
                                    json_t **report, json_t **intervals) {
    const bool has_probabilities = task->loss->link->probabilities != NULL;
    if (has_probabilities) {
        set_estimate(report, intervals, "brier", result->brier);
    }
    if (task->classes.count > 2) {
        set_estimate(report, intervals, "auc", result->ranking.auc);
        return;
    }
    sf_describe_discrimination(&result->ranking, result->mean_probability, result->positive_share,
                               report, intervals);
    set_estimate(report, intervals, "precision", result->precision);
    set_estimate(report, intervals, "recall", result->recall);
    sf_json_set(report, "f1", sf_json_number(result->f1));
    if (has_probabilities) {
        sf_json_set(report, "threshold", sf_json_number(result->threshold));
    }
}

json_t *sf_evaluation_json(const sf_task *task, const steadfit_data *data,
                           const sf_evaluation *result) {
    json_t *report =
        json_pack("{sI ss}", "rows", (json_int_t)(data->x.rows - data->rows_without_target),
                  "loss_name", task->loss->name);
    json_t *intervals = json_pack("{sf}", "confidence", SF_CONFIDENCE);
    set_estimate(&report, &intervals, "loss", result->loss);
    sf_describe_tail(&result->tail, &report, &intervals);
    if (task->classes.count == 0) {
        set_estimate(&report, &intervals, "rmse", result->rmse);
        set_estimate(&report, &intervals, "r2", result->r2);
    } else {
        set_estimate(&report, &intervals, "error", result->error);
        sf_json_set(&report, "confusion", confusion_json(task->classes.count, result->confusion));
        describe_classification(task, result, &report, &intervals);
        sf_describe_classes(&report, &task->classes);
    }
    if (sf_has_log_link(task->loss)) {
        sf_describe_amount_metrics(result, &report, &intervals);
    }
    if (data->groups != NULL) {
        sf_json_set(&report, "groups", json_integer(data->group_count));
    }
    sf_json_set(&report, "intervals", intervals);
    sf_json_set(&report, "notes", notes_on(data));
    sf_json_set(&report, "cautions", json_array());
    sf_caution_tail(report, &report);
    return report;
}
