/* A model's metrics on labelled rows. */
#include <math.h>

#include "base/error.h"
#include "base/report.h"
#include "linalg/statistics.h"
#include "model/describe.h"
#include "model/predict.h"

typedef struct evaluation {
    const sf_task *task;
    sf_loss loss;
    sf_sample sample;
    const double *targets; /* as the loss reads them */
    double *scores;
    double *predictions;
    json_t *report;
    json_t *intervals;
    steadfit_error *error;
} evaluation;

static void add_estimate(evaluation *e, const char *name, sf_estimate estimate) {
    const double ends[2] = {estimate.low, estimate.high};
    const bool known = isfinite(ends[0]) && isfinite(ends[1]);
    sf_json_set(&e->report, name, sf_json_number(estimate.value));
    sf_json_set(&e->intervals, name, known ? sf_json_numbers(ends, 2) : json_null());
}

static steadfit_status add_loss(evaluation *e) {
    SF_SCOPED_ARENA(memory);
    double *losses = SF_NEW(&memory, double, e->sample.rows);
    double *slopes = sf_arena_take(&memory, e->sample.rows, e->loss.outputs * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(e->error);
    }
    e->loss.kind->evaluate(&e->loss, e->sample.rows, e->scores, e->targets, losses, slopes, NULL);
    add_estimate(e, "loss", sf_mean_loss(&e->sample, losses));
    return STEADFIT_OK;
}

static steadfit_status add_rmse_and_r2(evaluation *e) {
    sf_estimate rmse;
    sf_estimate r2;
    SF_TRY(sf_rmse_and_r2(&e->sample, e->predictions, e->targets, &rmse, &r2, e->error));
    add_estimate(e, "rmse", rmse);
    add_estimate(e, "r2", r2);
    return STEADFIT_OK;
}

/* Sums of whole weights are written as the counts that they are. */
static json_t *weight_to_json(double weight) {
    const bool whole = weight == floor(weight) && weight < 0x1p53;
    return whole ? json_integer((json_int_t)weight) : sf_json_number(weight);
}

static steadfit_status add_error_and_confusion(evaluation *e) {
    const int64_t classes = e->task->classes.count;
    SF_SCOPED_ARENA(memory);
    double *wrong = SF_NEW(&memory, double, e->sample.rows);
    double *cells = sf_arena_take(&memory, classes, classes * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(e->error);
    }
    for (int64_t i = 0; i < e->sample.rows; i++) {
        const int32_t actual = sf_task_class(e->task, e->targets[i]);
        const int32_t predicted = (int32_t)e->predictions[i];
        wrong[i] = actual != predicted;
        cells[actual * classes + predicted] += sf_sample_weight(&e->sample, i);
    }
    add_estimate(e, "error", sf_rate(&e->sample, wrong));

    json_t *confusion = json_array();
    for (int64_t actual = 0; actual < classes; actual++) {
        json_t *line = json_array();
        for (int64_t predicted = 0; predicted < classes; predicted++) {
            sf_json_append(&line, weight_to_json(cells[actual * classes + predicted]));
        }
        sf_json_append(&confusion, line);
    }
    sf_json_set(&e->report, "confusion", confusion);
    return STEADFIT_OK;
}

/* One class against the rest: by the positive score for two classes, otherwise by probability. */
static steadfit_status auc_of_class(const evaluation *e, int32_t class, const double *probabilities,
                                    sf_estimate *auc) {
    SF_SCOPED_ARENA(memory);
    double *evidence = SF_NEW(&memory, double, e->sample.rows);
    double *labels = SF_NEW(&memory, double, e->sample.rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(e->error);
    }
    for (int64_t i = 0; i < e->sample.rows; i++) {
        const int64_t at = i * e->loss.outputs;
        evidence[i] = probabilities == NULL ? sf_positive_score(e->task, e->scores + at)
                                            : probabilities[at + class];
        labels[i] = sf_task_class(e->task, e->targets[i]) == class;
    }
    return sf_auc(&e->sample, evidence, labels, auc, e->error);
}

/* The mean over the classes that occur. It has no interval. */
static steadfit_status mean_auc(const evaluation *e, const sf_run *run, sf_estimate *mean) {
    SF_SCOPED_ARENA(memory);
    double *probabilities =
        sf_arena_take(&memory, e->sample.rows, e->loss.outputs * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(e->error);
    }
    e->loss.kind->probabilities(&e->loss, e->sample.rows, e->scores, probabilities);
    double sum = 0;
    double occurring = 0;
    for (int32_t k = 0; k < e->loss.outputs; k++) {
        sf_estimate auc;
        SF_TRY(sf_run_poll(run, "evaluating", (double)k / e->loss.outputs));
        SF_TRY(auc_of_class(e, k, probabilities, &auc));
        if (!isnan(auc.value)) {
            sum += auc.value;
            occurring++;
        }
    }
    *mean = (sf_estimate){occurring > 0 ? sum / occurring : NAN, NAN, NAN};
    return STEADFIT_OK;
}

static steadfit_status add_metrics(evaluation *e, const sf_run *run) {
    const sf_classes *classes = &e->task->classes;
    SF_TRY(add_loss(e));
    if (classes->count == 0) {
        return add_rmse_and_r2(e);
    }
    SF_TRY(add_error_and_confusion(e));
    sf_estimate auc;
    SF_TRY(classes->count == 2 ? auc_of_class(e, classes->positive, NULL, &auc)
                               : mean_auc(e, run, &auc));
    add_estimate(e, "auc", auc);
    sf_describe_classes(&e->report, classes);
    return STEADFIT_OK;
}

static json_t *notes_on(const steadfit_data *data) {
    json_t *notes = data->notes == NULL ? json_array() : json_deep_copy(data->notes);
    if (data->rows_without_target > 0) {
        sf_json_append(&notes, json_sprintf("rows left out for having no target: %lld",
                                            (long long)data->rows_without_target));
    }
    return notes;
}

steadfit_status steadfit_evaluate(const steadfit_model *model, const steadfit_data *data,
                                  const steadfit_options *options, steadfit_report **report,
                                  steadfit_error *error) {
    if (model == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "model and data must not be NULL");
    }
    const int64_t rows = data->x.rows;
    const sf_run run = sf_options_run(options, error);
    const sf_loss loss = sf_model_loss(model, &run);
    SF_SCOPED_ARENA(memory);
    evaluation e = {
        .task = &model->task,
        .loss = loss,
        .sample = {rows, data->weights, data->weights_are_counts ? data->weights : NULL, NULL},
        .scores = sf_arena_take(&memory, rows, loss.outputs * sizeof(double)),
        .predictions = SF_NEW(&memory, double, rows),
        .error = error,
    };
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    double threshold = 0;
    SF_TRY(sf_model_threshold(model, options, &threshold, error));
    SF_TRY(sf_task_encode(e.task, data, &memory, &e.targets, error));
    SF_TRY(sf_model_scores(model, data, &run, e.scores));
    sf_decide(e.task, threshold, rows, e.scores, e.predictions);

    e.report = json_pack("{s:I, s:s}", "rows", (json_int_t)(rows - data->rows_without_target),
                         "loss_name", loss.kind->name);
    e.intervals = json_pack("{s:f}", "confidence", SF_CONFIDENCE);
    const steadfit_status status = add_metrics(&e, &run);
    sf_json_set(&e.report, "intervals", e.intervals);
    sf_json_set(&e.report, "notes", notes_on(data));
    if (status != STEADFIT_OK) {
        json_decref(e.report);
        return status;
    }
    return sf_report_create(e.report, report, error);
}
