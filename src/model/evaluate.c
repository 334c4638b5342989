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

static steadfit_status mean_loss(const scored_rows *scored, sf_evaluation *result) {
    SF_SCOPED_ARENA(memory);
    double *losses = SF_NEW(&memory, double, scored->sample.rows);
    double *slopes =
        sf_arena_take(&memory, scored->sample.rows, scored->loss.outputs * sizeof(double));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    scored->loss.kind->evaluate(&scored->loss, scored->sample.rows, scored->scores, scored->targets,
                                losses, slopes, NULL);
    result->loss = sf_mean_loss(&scored->sample, losses);
    const sf_scored_sample rows = {&scored->sample, &scored->loss, scored->scores, scored->targets,
                                   losses};
    return sf_allow_for_tail(&rows, &result->loss, &result->tail, scored->error);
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

/* The mean, over the classes that occur, of each against the rest: by its probability, or by its
 * score if the loss gives none. It has no interval. */
static steadfit_status mean_auc(const scored_rows *scored, const sf_run *run,
                                sf_evaluation *result) {
    const int64_t rows = scored->sample.rows;
    const int32_t outputs = scored->loss.outputs;
    const double *all = result->probabilities != NULL ? result->probabilities : scored->scores;
    double sum = 0;
    double occurring = 0;
    for (int32_t k = 0; k < outputs; k++) {
        SF_SCOPED_ARENA(memory);
        SF_TRY(sf_run_poll(run, "evaluating", (double)k / outputs));
        double *evidence = SF_NEW(&memory, double, rows);
        double *labels = SF_NEW(&memory, double, rows);
        for (int64_t i = 0; i < rows && !memory.failed; i++) {
            evidence[i] = all[i * outputs + k];
            labels[i] = result->targets[i] == k;
        }
        const sf_tally tally =
            memory.failed ? (sf_tally){0} : sf_tally_of(&scored->sample, evidence, labels, &memory);
        if (memory.failed) {
            return SF_OUT_OF_MEMORY(scored->error);
        }
        if (tally.totals[0] > 0 && tally.totals[1] > 0) {
            sum += sf_area_under_roc(&tally);
            occurring++;
        }
    }
    result->ranking.auc = (sf_estimate){sum / occurring, NAN, NAN};
    return STEADFIT_OK;
}

/* How often the rows that are positive by `given` are positive by `asked` too. */
static sf_estimate agreement(const scored_rows *scored, const double *given, const double *asked,
                             double *events) {
    const double positive = scored->task->classes.positive;
    for (int64_t i = 0; i < scored->sample.rows; i++) {
        events[i] = given[i] == positive ? (double)(asked[i] == positive) : NAN;
    }
    return sf_rate(&scored->sample, events);
}

static steadfit_status judge_two_classes(const scored_rows *scored, sf_evaluation *result) {
    SF_SCOPED_ARENA(memory);
    const sf_sample *sample = &scored->sample;
    const int32_t outputs = scored->loss.outputs;
    const int32_t positive = scored->task->classes.positive;
    double *values = SF_NEW(&memory, double, sample->rows);
    double *labels = SF_NEW(&memory, double, sample->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    for (int64_t i = 0; i < sample->rows; i++) {
        values[i] = sf_positive_score(scored->task, scored->scores + i * outputs);
        labels[i] = result->targets[i] == positive;
    }
    const sf_tally tally = sf_tally_of(sample, values, labels, &memory);
    const double *probabilities = result->probabilities;
    result->ranking =
        sf_discriminate(probabilities != NULL ? scored->loss.kernels : NULL, &tally, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    result->positive_share = tally.totals[1] / (tally.totals[0] + tally.totals[1]);
    result->f1 = sf_f1(sf_answers_at(&tally, sf_score_cut(scored->task, result->threshold)));
    result->precision = agreement(scored, scored->predictions, result->targets, values);
    result->recall = agreement(scored, result->targets, scored->predictions, values);
    result->mean_probability = NAN;
    if (probabilities != NULL) {
        for (int64_t i = 0; i < sample->rows; i++) {
            values[i] = probabilities[outputs == 1 ? i : 2 * i + positive];
            labels[i] = sf_brier_term(values[i], labels[i]);
        }
        result->mean_probability = sf_mean(sample, values).value;
        result->brier = sf_mean_loss(sample, labels);
    }
    return STEADFIT_OK;
}

static steadfit_status judge_classes(const scored_rows *scored, const sf_run *run, sf_arena *memory,
                                     sf_evaluation *result) {
    const int64_t rows = scored->sample.rows;
    const int32_t outputs = scored->loss.outputs;
    const sf_link *link = scored->loss.kind->link;
    const bool is_probable = link->probabilities != NULL;
    double *classes = SF_NEW(memory, double, rows);
    double *terms = SF_NEW(memory, double, outputs > 2 ? rows : 0);
    double *probabilities = is_probable ? SF_NEW(memory, double, (rows * outputs)) : NULL;
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(scored->error);
    }
    for (int64_t i = 0; i < rows; i++) {
        classes[i] = sf_task_class(scored->task, scored->targets[i]);
    }
    if (is_probable) {
        link->probabilities(&scored->loss, rows, scored->scores, probabilities);
    }
    result->targets = classes;
    result->probabilities = probabilities;
    SF_TRY(count_errors(scored, result));
    if (scored->task->classes.count == 2) {
        return judge_two_classes(scored, result);
    }
    if (is_probable) {
        for (int64_t i = 0; i < rows; i++) {
            terms[i] =
                sf_brier_term_of_many(outputs, probabilities + i * outputs, (int32_t)classes[i]);
        }
        result->brier = sf_mean_loss(&scored->sample, terms);
    }
    return mean_auc(scored, run, result);
}

static sf_sample sample_of(const steadfit_data *data, sf_arena *memory) {
    sf_sample sample = {.rows = data->x.rows,
                        .weights = data->weights,
                        .counts = data->weights_are_counts ? data->weights : NULL};
    sf_sample_group(&sample, data->groups, data->group_count, memory);
    return sample;
}

steadfit_status sf_measure_coverage(const sf_run *run, const steadfit_model *model,
                                    const steadfit_data *data, const sf_evaluation *evaluation,
                                    double level, sf_arena *memory, sf_coverage *coverage) {
    const int32_t classes = model->task.classes.count;
    const int32_t width = sf_interval_width(&model->task);
    const sf_sample sample = sample_of(data, memory);
    double *intervals = SF_NEW(memory, double, (sample.rows * width));
    double *hits = SF_NEW(memory, double, sample.rows);
    double *totals = SF_NEW(memory, double, classes);
    *coverage = (sf_coverage){.level = level, .by_class = SF_NEW(memory, double, classes)};
    SF_TRY(memory->failed ? SF_OUT_OF_MEMORY(run->error)
                          : sf_predict_intervals(run, model, data, level, evaluation->scores,
                                                 evaluation->predictions, width, intervals));
    double total = 0;
    for (int64_t i = 0; i < sample.rows; i++) {
        const double *own = intervals + i * width;
        const double target = evaluation->targets[i];
        const double weight = sf_sample_weight(&sample, i);
        total += weight;
        if (weight > 0 && classes > 0) {
            hits[i] = own[(int32_t)target];
            totals[(int32_t)target] += weight;
            coverage->by_class[(int32_t)target] += weight * hits[i];
            coverage->size += weight * run->kernels->sum(classes, own);
        } else if (weight > 0) {
            hits[i] = own[0] <= target && target <= own[1];
            coverage->size += weight * (own[1] - own[0]);
        }
    }
    for (int32_t k = 0; k < classes; k++) {
        coverage->by_class[k] /= totals[k];
    }
    coverage->size /= total;
    coverage->covered = sf_rate(&sample, hits);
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
        .sample = sample_of(data, memory),
        .scores = sf_arena_take(memory, rows, loss.outputs * sizeof(double)),
        .predictions = SF_NEW(memory, double, rows),
        .error = run->error,
    };
    *result = (sf_evaluation){
        .threshold = threshold,
        .predictions = scored.predictions,
        .scores = scored.scores,
        .confusion = sf_arena_take(memory, classes->count, classes->count * sizeof(double))};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_task_encode(scored.task, data, memory, &scored.targets, run->error));
    SF_TRY(sf_model_scores(model, data, run, scored.scores));
    sf_decide(scored.task, threshold, rows, scored.scores, scored.predictions);
    SF_TRY(mean_loss(&scored, result));
    if (sf_has_log_link(loss.kind)) {
        SF_TRY(sf_measure_amounts(&loss, &scored.sample, scored.targets, scored.scores,
                                  data->offsets, result->loss.value, &result->amounts, run->error));
    }
    if (classes->count == 0) {
        result->targets = scored.targets;
        return sf_rmse_and_r2(&scored.sample, result->tail.kind != SF_LIGHT_TAILS,
                              scored.predictions, scored.targets, &result->rmse, &result->r2,
                              run->error);
    }
    return judge_classes(&scored, run, memory, result);
}
