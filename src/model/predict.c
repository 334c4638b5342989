#include "model/predict.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/rare_levels.h"
#include "dataset/schema.h"
#include "linalg/pass.h"
#include "linalg/submatrix.h"

sf_loss sf_model_loss(const steadfit_model *model, const sf_run *run) {
    return (sf_loss){.kind = model->task.loss,
                     .outputs = sf_task_outputs(&model->task),
                     .parameter = model->loss_parameter,
                     .kernels = run->kernels};
}

steadfit_status sf_model_threshold(const steadfit_model *model, const steadfit_options *options,
                                   double *threshold, steadfit_error *error) {
    *threshold = model->threshold;
    if (!sf_options_given(options, "threshold")) {
        return STEADFIT_OK;
    }
    if (model->task.classes.count != 2 || model->task.loss->link->probabilities == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--threshold needs a model that gives probabilities for two classes, as "
                       "--loss logistic does");
    }
    if (options->objective.threshold.rule.kind == SF_THRESHOLD_GIVEN) {
        *threshold = options->objective.threshold.probability;
    } else if (!json_equal(json_object_get(options->given, "threshold"),
                           json_object_get(model->settings, "threshold"))) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "only a fit can choose --threshold, from its held-out rows; fit again with "
                       "that rule, or give a number");
    }
    return STEADFIT_OK;
}

double sf_model_row_shrink(const steadfit_model *model, const steadfit_data *data, int64_t row) {
    const double unknown = data->unknown_squares != NULL ? data->unknown_squares[row] : 0;
    return model->row_limit.norm > 0
               ? sf_row_shrink(model->row_limit, data->row_squares[row] + unknown)
               : 1;
}

static void shrink_scores(const steadfit_model *model, const steadfit_data *data, double *scores) {
    const int32_t outputs = sf_task_outputs(&model->task);
    for (int64_t i = 0; i < data->x.rows && model->row_limit.norm > 0; i++) {
        const double factor = sf_model_row_shrink(model, data, i);
        for (int32_t k = 0; k < outputs; k++) {
            scores[i * outputs + k] *= factor;
        }
    }
}

static steadfit_status refuse_absent(const steadfit_data *data, const char *option,
                                     const char *column, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s has no %s column '%s'; if it has another name, give it with --%s",
                   data->name, option, sf_excerpt_of_string(column).text, option);
}

/* A caller's own offsets stand for all such columns. */
steadfit_status sf_model_check_offsets(const steadfit_model *model, const steadfit_data *data,
                                       steadfit_error *error) {
    static const sf_schema NO_COLUMNS;
    const sf_schema *wanted = model->schema != NULL ? model->schema : &NO_COLUMNS;
    const sf_schema *own = data->schema != NULL ? data->schema : &NO_COLUMNS;
    const bool are_callers = data->offsets != NULL && own->offset == NULL && own->exposure == NULL;
    if (!are_callers && wanted->offset != NULL && own->offset == NULL) {
        return refuse_absent(data, "offset", wanted->offset, error);
    }
    if (!are_callers && wanted->exposure != NULL && own->exposure == NULL) {
        return refuse_absent(data, "exposure", wanted->exposure, error);
    }
    if (model->needs_offsets && data->offsets == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the model was fitted with offsets, and %s has none; give --offset, even "
                       "if it is 0",
                       data->name);
    }
    return sf_task_check_offsets(&model->task, data, error);
}

steadfit_status sf_model_rows(const sf_run *run, const steadfit_model *model,
                              const steadfit_data *data, sf_arena *memory,
                              const steadfit_data **view) {
    /* The rows that trained the model still have their rare levels. */
    SF_TRY(sf_data_with_levels_of(run, data, model->schema, memory, view));
    return (*view)->x.columns == model->columns
               ? STEADFIT_OK
               : SF_FAIL(run->error, STEADFIT_BAD_DATA,
                         "%s has %" PRId64 " columns, but the model has %" PRId64, data->name,
                         (*view)->x.columns, model->columns);
}

steadfit_status sf_model_scores(const steadfit_model *model, const steadfit_data *data,
                                const sf_run *run, double *scores) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_model_rows(run, model, data, &memory, &data));
    SF_TRY(sf_model_check_offsets(model, data, run->error));
    SF_TRY(sf_run_poll(run, "predicting", 0));
    const int32_t outputs = sf_task_outputs(&model->task);
    sf_matrix x = data->x;
    const bool by_entry = (outputs > 1 || model->unseen != NULL) && sf_is_worth_narrowing(&x);
    const sf_scoring scoring =
        by_entry ? sf_model_scoring_by_entry(model, &x, &memory) : sf_model_scoring(model, &memory);
    SF_TRY(memory.failed
               ? SF_OUT_OF_MEMORY(run->error)
               : sf_raw_scores(run, &x, outputs, scoring.weights, scoring.intercepts, scores));
    const sf_range bent = {0, model->terms.count > 0 ? data->x.rows : 0};
    SF_FOR_EACH_ROW (row, &data->x, bent) {
        sf_terms_add(&model->terms, &data->x, row, outputs, 0, scores + row * outputs);
    }
    shrink_scores(model, data, scores);
    if (data->offsets != NULL) {
        run->kernels->add(data->x.rows, 1, data->offsets, scores);
    }
    for (int64_t i = 0; i < data->x.rows * outputs; i++) {
        if (!isfinite(scores[i])) {
            return SF_FAIL(run->error, STEADFIT_BAD_DATA,
                           "%s: the score of row %" PRId64 " overflows", data->name,
                           i / outputs + 1);
        }
    }
    return STEADFIT_OK;
}

double sf_positive_score(const sf_task *task, const double *scores) {
    const int32_t positive = task->classes.positive;
    return sf_task_outputs(task) == 1 ? scores[0] : scores[positive] - scores[1 - positive];
}

static int32_t first_largest(int32_t count, const double *values) {
    int32_t best = 0;
    for (int32_t k = 1; k < count; k++) {
        best = values[k] > values[best] ? k : best;
    }
    return best;
}

/* Compared as log-odds, which do not round to 0 or 1 as probabilities do. */
double sf_score_cut(const sf_task *task, double threshold) {
    return task->loss->link->probabilities == NULL ? 0 : task->loss->link->score(threshold);
}

void sf_decide(const sf_task *task, double threshold, int64_t rows, const double *scores,
               double *predictions) {
    const int32_t outputs = sf_task_outputs(task);
    const int32_t positive = task->classes.positive;
    const double cut = sf_score_cut(task, threshold);
    for (int64_t i = 0; i < rows; i++) {
        const double *row = scores + i * outputs;
        if (task->classes.count == 0) {
            predictions[i] = task->loss->link->prediction(row[0]);
        } else if (task->classes.count == 2) {
            predictions[i] = sf_positive_score(task, row) > cut ? positive : 1 - positive;
        } else {
            predictions[i] = first_largest(outputs, row);
        }
    }
}

/* The negative class's probability comes from the opposite score: 1 - p would lose a small one. */
static void two_class_probabilities(const sf_loss *loss, int32_t positive, int64_t rows,
                                    const double *scores, double *probabilities) {
    enum { CHUNK = 256 };
    for (int64_t first = 0; first < rows; first += CHUNK) {
        const int64_t size = sf_min_count(rows - first, CHUNK);
        double by_class[2 * CHUNK];
        for (int64_t i = 0; i < size; i++) {
            by_class[2 * i + positive] = scores[first + i];
            by_class[2 * i + 1 - positive] = -scores[first + i];
        }
        loss->kind->link->probabilities(loss, 2 * size, by_class, probabilities + 2 * first);
    }
}

steadfit_status steadfit_predict(const steadfit_model *model, const steadfit_data *data,
                                 const steadfit_options *options, double *predictions,
                                 double *scores, double *probabilities, steadfit_error *error) {
    if (model == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "model and data must not be NULL");
    }
    if (model->target_count > 0) {
        return sf_predict_targets(model, data, options, predictions, scores, probabilities, error);
    }
    const sf_run run = sf_options_run(options, error);
    const sf_loss loss = sf_model_loss(model, &run);
    if (probabilities != NULL && loss.kind->link->probabilities == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "the %s loss gives no probabilities",
                       loss.kind->name);
    }
    double threshold = 0;
    SF_TRY(sf_model_threshold(model, options, &threshold, error));

    const int64_t rows = data->x.rows;
    SF_SCOPED_ARENA(memory);
    if (scores == NULL) {
        scores = sf_arena_take(&memory, rows, loss.outputs * sizeof *scores);
        if (scores == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    SF_TRY(sf_model_scores(model, data, &run, scores));
    if (predictions != NULL) {
        sf_decide(&model->task, threshold, rows, scores, predictions);
    }
    if (probabilities != NULL && !sf_loss_is_simplex(&loss)) {
        two_class_probabilities(&loss, model->task.classes.positive, rows, scores, probabilities);
    } else if (probabilities != NULL) {
        loss.kind->link->probabilities(&loss, rows, scores, probabilities);
    }
    return STEADFIT_OK;
}
