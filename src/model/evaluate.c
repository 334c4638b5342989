#include "model/evaluate.h"

#include <math.h>

#include "base/error.h"
#include "model/predict.h"

typedef struct scored_rows {
    const sf_task *task;
    sf_loss loss;
    sf_sample sample;
    const double *targets; /* as the loss reads them */
    double *scores;
    double *predictions;
    steadfit_error *error;
} scored_rows;

static steadfit_status mean_loss(const scored_rows *scored, sf_estimate *loss) {
    SF_SCOPED_ARENA(memory);
    double *losses = SF_NEW(&memory, double, scored->sample.rows);
    double *slopes =
        sf_arena_take(&memory, scored->sample.rows, scored->loss.outputs * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    scored->loss.kind->evaluate(&scored->loss, scored->sample.rows, scored->scores, scored->targets,
                                losses, slopes, NULL);
    *loss = sf_mean_loss(&scored->sample, losses);
    return STEADFIT_OK;
}

static steadfit_status count_errors(const scored_rows *scored, sf_evaluation *result) {
    const int64_t classes = scored->task->classes.count;
    SF_SCOPED_ARENA(memory);
    double *wrong = SF_NEW(&memory, double, scored->sample.rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    for (int64_t i = 0; i < scored->sample.rows; i++) {
        const int32_t actual = sf_task_class(scored->task, scored->targets[i]);
        const int32_t predicted = (int32_t)scored->predictions[i];
        wrong[i] = actual != predicted;
        result->confusion[actual * classes + predicted] += sf_sample_weight(&scored->sample, i);
    }
    result->error = sf_rate(&scored->sample, wrong);
    return STEADFIT_OK;
}

/* One class against the rest: by the positive score for two classes, otherwise by probability. */
static steadfit_status auc_of_class(const scored_rows *scored, int32_t class,
                                    const double *probabilities, sf_estimate *auc) {
    SF_SCOPED_ARENA(memory);
    double *evidence = SF_NEW(&memory, double, scored->sample.rows);
    double *labels = SF_NEW(&memory, double, scored->sample.rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    for (int64_t i = 0; i < scored->sample.rows; i++) {
        const int64_t at = i * scored->loss.outputs;
        evidence[i] = probabilities == NULL ? sf_positive_score(scored->task, scored->scores + at)
                                            : probabilities[at + class];
        labels[i] = sf_task_class(scored->task, scored->targets[i]) == class;
    }
    return sf_auc(&scored->sample, evidence, labels, auc, scored->error);
}

/* The mean over the classes that occur. It has no interval. */
static steadfit_status mean_auc(const scored_rows *scored, const sf_run *run, sf_estimate *mean) {
    SF_SCOPED_ARENA(memory);
    double *probabilities =
        sf_arena_take(&memory, scored->sample.rows, scored->loss.outputs * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    scored->loss.kind->link->probabilities(&scored->loss, scored->sample.rows, scored->scores,
                                           probabilities);
    double sum = 0;
    double occurring = 0;
    for (int32_t k = 0; k < scored->loss.outputs; k++) {
        sf_estimate auc;
        SF_TRY(sf_run_poll(run, "evaluating", (double)k / scored->loss.outputs));
        SF_TRY(auc_of_class(scored, k, probabilities, &auc));
        if (!isnan(auc.value)) {
            sum += auc.value;
            occurring++;
        }
    }
    *mean = (sf_estimate){occurring > 0 ? sum / occurring : NAN, NAN, NAN};
    return STEADFIT_OK;
}

steadfit_status sf_evaluate(const sf_run *run, const steadfit_model *model,
                            const steadfit_data *data, double threshold, sf_arena *memory,
                            sf_evaluation *result) {
    const int64_t rows = data->x.rows;
    const sf_classes *classes = &model->task.classes;
    const sf_loss loss = sf_model_loss(model, run);
    scored_rows scored = {
        .task = &model->task,
        .loss = loss,
        .sample = {rows, data->weights, data->weights_are_counts ? data->weights : NULL, NULL},
        .scores = sf_arena_take(memory, rows, loss.outputs * sizeof(double)),
        .predictions = SF_NEW(memory, double, rows),
        .error = run->error,
    };
    *result = (sf_evaluation){
        .confusion = sf_arena_take(memory, classes->count, classes->count * sizeof(double))};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_task_encode(scored.task, data, memory, &scored.targets, run->error));
    SF_TRY(sf_model_scores(model, data, run, scored.scores));
    sf_decide(scored.task, threshold, rows, scored.scores, scored.predictions);
    SF_TRY(mean_loss(&scored, &result->loss));
    if (classes->count == 0) {
        return sf_rmse_and_r2(&scored.sample, scored.predictions, scored.targets, &result->rmse,
                              &result->r2, run->error);
    }
    SF_TRY(count_errors(&scored, result));
    return classes->count == 2 ? auc_of_class(&scored, classes->positive, NULL, &result->auc)
                               : mean_auc(&scored, run, &result->auc);
}
