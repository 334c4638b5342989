/* From a solved fit to a model in the data's own units. */
#include <math.h>

#include "base/error.h"
#include "dataset/empty_columns.h"
#include "dataset/schema.h"
#include "fit/fit.h"
#include "fit/references.h"
#include "fit/terms/terms.h"
#include "model/model.h"

static bool copy_classes(const sf_classes *from, sf_arena *memory, sf_classes *to) {
    const char **names = SF_NEW(memory, const char *, from->count);
    double *values = from->values != NULL ? SF_NEW(memory, double, from->count) : NULL;
    for (int32_t k = 0; k < from->count && !memory->failed; k++) {
        names[k] = sf_arena_copy_text(memory, from->names[k]);
        if (values != NULL) {
            values[k] = from->values[k];
        }
    }
    *to = (sf_classes){from->count, names, values, from->positive};
    return !memory->failed;
}

static void keep_scaling(const sf_design *design, steadfit_model *model) {
    model->centers = SF_NEW(&model->memory, double, model->columns);
    model->spreads = SF_NEW(&model->memory, double, model->columns);
    for (int64_t j = 0; j < model->columns && !model->memory.failed; j++) {
        const double scale = sf_design_scale(design, j);
        model->centers[j] = sf_design_center(design, j);
        model->spreads[j] = scale != 0 ? 1 / scale : 1;
    }
}

/* Turns the solution's coefficients into the data's own units, in place. */
static steadfit_status keep_coefficients(sf_fit *fit, steadfit_model *model) {
    const int32_t outputs = fit->problem.loss.outputs;
    const int64_t columns = model->columns = fit->data->x.columns;
    model->row_limit = sf_fit_row_limit(fit);
    model->loss_parameter = fit->problem.loss.parameter;
    model->weights = SF_NEW(&model->memory, double, outputs *columns);
    model->intercepts = SF_NEW(&model->memory, double, outputs);
    if (fit->spec->standardises) {
        keep_scaling(fit->problem.design, model);
    }
    if (model->memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_weigh_unseen_levels(fit, model));
    double *raw = fit->solution.coefficients;
    sf_penalty_to_raw(&fit->problem, raw);
    if (fit->basis != NULL) {
        SF_TRY(sf_keep_terms(fit, raw, model));
    }
    const int64_t last = fit->basis != NULL ? fit->problem.design->x->columns : columns;
    bool finite = true;
    for (int32_t k = 0; k < outputs; k++) {
        for (int64_t j = 0; j < columns; j++) {
            model->weights[k * columns + j] = raw[j * outputs + k];
            finite &= isfinite(raw[j * outputs + k]) != 0;
        }
        model->intercepts[k] = fit->spec->intercept ? raw[last * outputs + k] : 0;
    }
    if (!finite || !isfinite(fit->solution.objective)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                       "%s: the fit overflows double precision; rescale the data", fit->data->name);
    }
    return STEADFIT_OK;
}

/* From here on, the fit's data is the one that the model reads. */
static steadfit_status restore_empty_columns(sf_fit *fit, steadfit_model *model) {
    const steadfit_data *data = fit->data;
    sf_arena *memory = &model->memory;
    fit->data = data->wider;
    model->columns = data->wider->x.columns;
    model->weights = sf_widen(data, model->weights, fit->problem.loss.outputs, 1, memory);
    model->centers = sf_widen(data, model->centers, 1, 1, memory);
    model->spreads = sf_widen(data, model->spreads, 1, 1, memory);
    for (int64_t j = 0; j < model->columns && model->spreads != NULL; j++) {
        model->spreads[j] += model->spreads[j] == 0;
    }
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

steadfit_status sf_fit_to_model(sf_fit *fit, steadfit_model *model) {
    const sf_spec *spec = fit->spec;
    const sf_schema *schema = spec->resumed != NULL ? spec->resumed->schema : fit->data->schema;
    model->task.loss = spec->task.loss;
    model->threshold = spec->threshold;
    model->needs_offsets = fit->problem.offsets != NULL;
    model->schema = sf_schema_copy(schema);
    const sf_sgd_config *config = &fit->gradient.config;
    model->trained = (sf_trained){.rows = sf_problem_global_rows(&fit->problem),
                                  .lambda = fit->problem.penalty.lambda,
                                  .l1 = fit->problem.penalty.l1};
    if (!sf_fit_is_exact(fit)) {
        model->trained.epochs = config->earlier_epochs + config->epochs;
        model->trained.steps = config->earlier_steps + sf_sgd_steps(config);
    }
    if (!copy_classes(&spec->task.classes, &model->memory, &model->task.classes) ||
        (model->schema == NULL && schema != NULL)) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(keep_coefficients(fit, model));
    return fit->data->wider != NULL ? restore_empty_columns(fit, model) : STEADFIT_OK;
}
