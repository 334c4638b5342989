/* A model of several targets: a list of whole models, each with one score. */
#include <math.h>

#include "base/error.h"
#include "base/tree.h"
#include "dataset/several.h"
#include "model/predict.h"

steadfit_status sf_model_make_targets(steadfit_model *model, int32_t count, steadfit_error *error) {
    model->targets = SF_NEW(&model->memory, steadfit_model *, count);
    model->target_count = model->targets != NULL ? count : 0;
    return model->targets != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

int32_t steadfit_model_target_count(const steadfit_model *model) {
    return model->target_count;
}

const steadfit_model *steadfit_model_target(const steadfit_model *model, int32_t index) {
    return index >= 0 && index < model->target_count ? model->targets[index] : NULL;
}

const char *steadfit_model_target_name(const steadfit_model *model, int32_t index) {
    const steadfit_model *own = steadfit_model_target(model, index);
    return own != NULL ? text_at(own->training, "target") : NULL;
}

steadfit_status sf_require_one_target(const steadfit_model *model, const char *what,
                                      steadfit_error *error) {
    return model == NULL || model->target_count == 0
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s " SF_TAKES_ONE_TARGET, what);
}

steadfit_status sf_check_target_count(const steadfit_model *model, const steadfit_data *data,
                                      steadfit_error *error) {
    const int32_t count = sf_data_target_count(data);
    return count == 0 || count == model->target_count
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_DATA, "%s has %d targets, but the model has %d",
                         data->name, count, model->target_count > 0 ? model->target_count : 1);
}

/* `from` is NULL for NaN. */
static void write_column(int64_t rows, const double *from, int64_t from_stride, double *table,
                         int32_t width, int32_t column) {
    for (int64_t i = 0; i < rows && table != NULL; i++) {
        table[i * width + column] = from != NULL ? from[i * from_stride] : NAN;
    }
}

steadfit_status sf_rows_to_predict(const steadfit_data *data, int32_t target, steadfit_data *view,
                                   steadfit_error *error) {
    *view = sf_data_of_target(data, target);
    return view->x.rows == data->x.rows
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_DATA,
                         "%s has other rows for each target; to predict, read it with the model",
                         data->name);
}

steadfit_status sf_predict_targets(const steadfit_model *model, const steadfit_data *data,
                                   const steadfit_options *options, double *predictions,
                                   double *scores, double *probabilities, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_check_target_count(model, data, error));
    if (probabilities != NULL && !steadfit_model_has_probabilities(model)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "no target's loss gives probabilities");
    }
    const int64_t rows = data->x.rows;
    const int32_t count = model->target_count;
    double *own_predictions = SF_NEW(&memory, double, rows);
    double *own_scores = SF_NEW(&memory, double, rows);
    double *pairs = SF_NEW(&memory, double, probabilities != NULL ? 2 * rows : 0);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t k = 0; k < count; k++) {
        const steadfit_model *own = model->targets[k];
        steadfit_data view;
        SF_TRY(sf_rows_to_predict(data, k, &view, error));
        const bool probable = probabilities != NULL && steadfit_model_has_probabilities(own);
        SF_TRY(steadfit_predict(own, &view, options, own_predictions, own_scores,
                                probable ? pairs : NULL, error));
        write_column(rows, own_predictions, 1, predictions, count, k);
        write_column(rows, own_scores, 1, scores, count, k);
        write_column(rows, probable ? pairs + own->task.classes.positive : NULL, 2, probabilities,
                     count, k);
    }
    return STEADFIT_OK;
}
