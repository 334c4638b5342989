#include "audit/bootstrap.h"

#include <math.h>

#include "audit/budget.h"
#include "audit/resamples.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "linalg/statistics.h"

static void tabulate_coefficients(const sf_resamples *resamples) {
    sf_tables *tables = &resamples->audit->findings->tables;
    sf_table *table = resamples->audit->coefficient_table;
    double *sds = sf_tables_add_column(tables, table, "sd", "");
    double *lows = sf_tables_add_column(tables, table, "low", "");
    double *highs = sf_tables_add_column(tables, table, "high", "");
    double *signs = sf_tables_add_column(tables, table, "sign_stability", "");
    double *selected = sf_tables_add_column(tables, table, "selected", "");
    for (int64_t at = 0; at < table->length && !tables->memory.failed; at++) {
        const sf_variation variation = sf_spread_at(&resamples->coefficients, at);
        sds[at] = variation.sd;
        lows[at] = variation.low;
        highs[at] = variation.high;
        signs[at] = variation.same_sign;
        selected[at] = variation.not_zero;
    }
}

/* Returns the means over the rows, each counting by its weight. */
static json_t *tabulate_predictions(const sf_resamples *resamples) {
    const sf_audit *audit = resamples->audit;
    const steadfit_data *data = audit->fit->data;
    sf_tables *tables = &audit->findings->tables;
    const bool classifies = audit->fit->spec->task.classes.count > 0;
    double *lows = sf_tables_add_column(tables, audit->rows, "bootstrap_low", "");
    double *highs = sf_tables_add_column(tables, audit->rows, "bootstrap_high", "");
    double *changes = sf_tables_add_column(tables, audit->rows, "bootstrap_change", "");
    double *flips =
        classifies ? sf_tables_add_column(tables, audit->rows, "bootstrap_flips", "") : NULL;
    double change = 0;
    double width = 0;
    double flipped = 0;
    for (int64_t row = 0; row < data->x.rows && !tables->memory.failed; row++) {
        const sf_variation variation = sf_spread_at(&resamples->predictions, row);
        const int64_t at = sf_data_position(data, row);
        const double share = sf_problem_share(&audit->fit->problem, row);
        lows[at] = variation.low;
        highs[at] = variation.high;
        changes[at] = variation.absolute_change;
        change += share * changes[at];
        width += share * (highs[at] - lows[at]);
        if (flips != NULL) {
            flips[at] = resamples->flips[row] / (double)resamples->predictions.samples;
            flipped += share * flips[at];
        }
    }
    json_t *means = json_pack("{ss so so sI}", "scale",
                              audit->verdicts.probabilities != NULL ? "probability" : "score",
                              "mean_absolute_change", sf_json_number(change), "mean_interval_width",
                              sf_json_number(width), "interval_resamples",
                              (json_int_t)fmin((double)resamples->predictions.samples,
                                               (double)resamples->predictions.ranked_limit));
    if (classifies) {
        sf_json_set(&means, "flips", sf_json_number(flipped));
    }
    return means;
}

/* The same ranks as in audit/spread.h. */
static double quantile(int64_t count, const sf_ranked *sorted, double level) {
    if (count == 0) {
        return NAN;
    }
    const double rank = fmin(fmax(level * (double)(count + 1) - 1, 0), (double)(count - 1));
    const double below = sorted[(int64_t)rank].value;
    return below + (rank - floor(rank)) * (sorted[(int64_t)ceil(rank)].value - below);
}

static json_t *tabulate_setting(const sf_resamples *resamples, sf_table *table, sf_setting setting,
                                const char *key) {
    SF_SCOPED_ARENA(memory);
    double *column = sf_tables_add_column(&resamples->audit->findings->tables, table, key, "");
    double *values = SF_NEW(&memory, double, resamples->count);
    int64_t count = 0;
    for (int64_t k = 0; k < resamples->count && column != NULL && values != NULL; k++) {
        if (resamples->each[k].fitted) {
            values[count++] = column[k] = resamples->each[k].settings[setting];
        }
    }
    const sf_ranked *sorted = sf_rank(count, values, &memory);
    if (memory.failed) {
        return NULL;
    }
    const double tail = (1 - SF_CONFIDENCE) / 2;
    return json_pack("{so so so}", "median", sf_json_number(quantile(count, sorted, 0.5)), "low",
                     sf_json_number(quantile(count, sorted, tail)), "high",
                     sf_json_number(quantile(count, sorted, 1 - tail)));
}

static json_t *tabulate_metric(const sf_resamples *resamples, sf_table *table, sf_metric metric,
                               double apparent) {
    sf_tables *tables = &resamples->audit->findings->tables;
    double *own = sf_tables_add_column(tables, table, sf_metric_names[metric], "_on_resample");
    double *whole = sf_tables_add_column(tables, table, sf_metric_names[metric], "_on_data");
    double sum = 0;
    int64_t count = 0;
    for (int64_t k = 0; k < resamples->count && !tables->memory.failed; k++) {
        if (resamples->each[k].fitted) {
            own[k] = resamples->each[k].on_resample.of[metric];
            whole[k] = resamples->each[k].on_data.of[metric];
        }
        if (isfinite(own[k] - whole[k])) {
            sum += own[k] - whole[k];
            count++;
        }
    }
    const double optimism = sum / (double)count;
    return json_pack("{so so so sI}", "apparent", sf_json_number(apparent), "optimism",
                     sf_json_number(optimism), "corrected", sf_json_number(apparent - optimism),
                     "resamples", (json_int_t)count);
}

static steadfit_status describe_resamples(const sf_resamples *resamples, json_t **section) {
    const sf_audit *audit = resamples->audit;
    const sf_fit *fit = audit->fit;
    sf_performance apparent;
    sf_performance same;
    SF_TRY(sf_judge_model(&resamples->judge, &audit->verdicts, resamples->judge.weights, &apparent,
                          &same, sf_fit_error(fit)));
    sf_table *table = sf_tables_add(&audit->findings->tables, "resamples", resamples->count);
    const sf_loss_kind *loss = fit->spec->task.loss;
    const char *const keys[SF_SETTING_COUNT] = {
        [SF_CHOSEN_LAMBDA] = "lambda",
        [SF_CHOSEN_L1] = fit->problem.penalty.l1 > 0 ? "l1" : NULL,
        [SF_CHOSEN_LOSS_SETTING] = fit->spec->learns_loss_parameter ? loss->setting->key : NULL};
    for (sf_setting setting = 0; setting < SF_SETTING_COUNT; setting++) {
        if (keys[setting] != NULL) {
            sf_json_set(section, keys[setting],
                        tabulate_setting(resamples, table, setting, keys[setting]));
        }
    }
    json_t *metrics = json_object();
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        if (resamples->judge.applies[metric]) {
            sf_json_set(&metrics, sf_metric_names[metric],
                        tabulate_metric(resamples, table, metric, apparent.of[metric]));
        }
    }
    sf_json_set(section, "performance", metrics);
    return STEADFIT_OK;
}

static json_t *steps_not_repeated(const sf_fit *fit) {
    json_t *steps = json_array();
    if (sf_schema_is_learned(fit->data->schema)) {
        sf_json_append(&steps, json_string("the table's encoding (such as its levels)"));
    }
    if (sf_resamples_keep_lambda(fit)) {
        sf_json_append(&steps, json_string("the choice of lambda (--bootstrap N repeats it)"));
    }
    if (fit->selection != NULL) {
        sf_json_append(&steps, json_string("the choice by the bound"));
    }
    return steps;
}

static json_t *describe_draws(const sf_resamples *resamples) {
    int64_t lost = 0;
    for (int64_t k = 0; k < resamples->count; k++) {
        lost += resamples->each[k].lost_class;
    }
    const int64_t fitted = resamples->predictions.samples;
    return json_pack("{sI ss sI sI ss* so sf}", "resamples", (json_int_t)fitted, "unit",
                     sf_units_name(&resamples->units), "lost_class", (json_int_t)lost, "failed",
                     (json_int_t)(resamples->count - fitted), "first_failure",
                     fitted < resamples->count ? resamples->first_failure.message : NULL,
                     "not_repeated", steps_not_repeated(resamples->audit->share), "confidence",
                     SF_CONFIDENCE);
}

steadfit_status sf_bootstrap(const sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    sf_resamples resamples;
    SF_TRY(sf_fit_resamples(audit, &memory, &resamples));
    tabulate_coefficients(&resamples);
    json_t *section = describe_draws(&resamples);
    sf_json_set(&section, "predictions", tabulate_predictions(&resamples));
    const steadfit_status status = describe_resamples(&resamples, &section);
    sf_json_set(&audit->findings->sections, "bootstrap", section);
    return audit->findings->tables.memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(audit->fit))
                                                 : status;
}
