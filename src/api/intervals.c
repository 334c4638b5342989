/* steadfit_predict_interval. */
#include "base/error.h"
#include "dataset/several.h"
#include "model/predict.h"
#include "report/json/conformal.h"

/* Adds what they rest on to `bases`. */
static steadfit_status predict_one(const steadfit_model *model, const steadfit_data *data,
                                   const steadfit_options *options, int64_t stride,
                                   double *intervals, json_t **bases, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_require_quantiles(model, error));
    double *predictions = SF_NEW(&memory, double, data->x.rows);
    double *scores = SF_NEW(&memory, double, (data->x.rows * sf_task_outputs(&model->task)));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(steadfit_predict(model, data, options, predictions, scores, NULL, error));
    const sf_run run = sf_options_run(options, error);
    const double level = sf_options_or_defaults(options)->risk.interval;
    sf_json_append(bases, sf_model_interval_json(model, level));
    return sf_predict_intervals(&run, model, data, level, scores, predictions, stride, intervals);
}

steadfit_status steadfit_predict_interval(const steadfit_model *model, const steadfit_data *data,
                                          const steadfit_options *options, double *intervals,
                                          steadfit_report **report, steadfit_error *error) {
    if (model == NULL || data == NULL || intervals == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model`, `data` or `intervals` is NULL");
    }
    json_auto_t *bases = json_array();
    const int64_t count = model->target_count;
    if (count == 0) {
        SF_TRY(predict_one(model, data, options, sf_interval_width(&model->task), intervals, &bases,
                           error));
    } else {
        SF_TRY(sf_check_target_count(model, data, error));
    }
    for (int32_t k = 0; k < count; k++) {
        steadfit_data view;
        SF_TRY(sf_rows_to_predict(data, k, &view, error));
        SF_TRY(predict_one(model->targets[k], &view, options, 2 * count, intervals + 2LL * k,
                           &bases, error));
    }
    return report == NULL ? STEADFIT_OK
                          : sf_report_create(count > 0 ? sf_several_intervals_json(bases)
                                                       : json_incref(json_array_get(bases, 0)),
                                             report, error);
}
