/* steadfit_contributions: each column's part of a row's score. */
#include <string.h>

#include "base/error.h"
#include "dataset/several.h"
#include "linalg/submatrix.h"
#include "model/predict.h"

/* One model's outputs among those of a row, which has `width` for each input and the baseline. */
typedef struct splitter {
    const steadfit_model *model;
    const double *weights;
    int32_t outputs;
    int64_t width;
    int64_t *inputs;   /* of each feature */
    double *constants; /* inputs + 1 x outputs: the parts of a row of zeros */
} splitter;

static bool prepare(splitter *self, sf_arena *memory) {
    const steadfit_model *model = self->model;
    const int64_t inputs = steadfit_model_input_count(model);
    const int32_t outputs = self->outputs;
    const sf_scoring scoring = sf_model_scoring(model, memory);
    self->weights = scoring.weights;
    self->inputs = SF_NEW(memory, int64_t, model->columns);
    self->constants = SF_NEW(memory, double, (inputs + 1) * outputs);
    if (memory->failed) {
        return false;
    }
    double *baseline = memcpy(self->constants + inputs * outputs, scoring.intercepts,
                              (size_t)outputs * sizeof *baseline);
    for (int64_t c = 0, j = 0; c < inputs; c++) {
        const int64_t end =
            j + (sf_model_has_table(model) ? sf_column_features(&model->schema->columns[c]) : 1);
        for (; j < end; j++) {
            self->inputs[j] = c;
            for (int32_t k = 0; k < outputs && model->centers != NULL; k++) {
                const double mean = model->centers[j] * scoring.weights[k * model->columns + j];
                self->constants[c * outputs + k] -= mean;
                baseline[k] += mean;
            }
        }
    }
    return true;
}

static void split_row(const splitter *self, const steadfit_data *data, int64_t row, double *parts) {
    const sf_matrix *x = &data->x;
    const int64_t inputs = steadfit_model_input_count(self->model);
    const double factor = sf_model_row_shrink(self->model, data, row);
    for (int32_t k = 0; k < self->outputs; k++) {
        const double *weights = self->weights + k * self->model->columns;
        for (int64_t c = 0; c <= inputs; c++) {
            parts[c * self->width + k] = factor * self->constants[c * self->outputs + k];
        }
        for (int64_t e = sf_matrix_start(x, row); e < sf_matrix_start(x, row + 1); e++) {
            const int64_t j = sf_entry_column(x, row, e);
            parts[self->inputs[j] * self->width + k] += factor * weights[j] * sf_matrix_value(x, e);
        }
        parts[inputs * self->width + k] += data->offsets != NULL ? data->offsets[row] : 0;
    }
    sf_terms_add(&self->model->terms, x, row, self->outputs, self->width, parts);
}

static steadfit_status split(const sf_run *run, const steadfit_model *model,
                             const steadfit_data *data, sf_range rows, int64_t width,
                             double *parts) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_model_rows(run, model, data, &memory, &data));
    SF_TRY(sf_model_check_offsets(model, data, run->error));
    if (rows.first < 0 || rows.count < 0 || rows.count > data->x.rows - rows.first) {
        return SF_FAIL(run->error, STEADFIT_BAD_ARGUMENT, "%s has no such rows", data->name);
    }
    splitter self = {.model = model, .outputs = sf_task_outputs(&model->task), .width = width};
    if (!prepare(&self, &memory)) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const int64_t per_row = (steadfit_model_input_count(model) + 1) * width;
    SF_FOR_EACH_ROW (row, &data->x, rows) {
        split_row(&self, data, row, parts + (row - rows.first) * per_row);
    }
    return STEADFIT_OK;
}

steadfit_status steadfit_contributions(const steadfit_model *model, const steadfit_data *data,
                                       const steadfit_options *options, int64_t first,
                                       int64_t count, double *parts, steadfit_error *error) {
    if (model == NULL || data == NULL || parts == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model`, `data` or `parts` is NULL");
    }
    SF_TRY(sf_check_target_count(model, data, error));
    const sf_run run = sf_options_run(options, error);
    const sf_range rows = {first, count};
    const int32_t width = steadfit_model_outputs(model);
    for (int32_t k = 0; k < model->target_count; k++) {
        if (steadfit_model_input_count(model->targets[k]) != steadfit_model_input_count(model)) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "the targets' models have other columns");
        }
        const steadfit_data view = sf_data_of_target(data, k);
        SF_TRY(split(&run, model->targets[k], &view, rows, width, parts + k));
    }
    return model->target_count > 0 ? STEADFIT_OK : split(&run, model, data, rows, width, parts);
}
