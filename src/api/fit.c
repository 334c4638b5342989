/* steadfit_fit and steadfit_audit: they train, and turn the result into a model and a report. */
#include <math.h>

#include "audit/audit.h"
#include "base/error.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "fit/across.h"
#include "fit/checkpoint.h"
#include "fit/classes.h"
#include "fit/frequent_levels.h"
#include "fit/prepare.h"
#include "fit/resume.h"
#include "fit/selection.h"
#include "fit/solving.h"
#include "fit/summary.h"
#include "model/effects.h"
#include "model/predict.h"
#include "platform/mapping.h"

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
static steadfit_status keep_coefficients(const sf_training *training, steadfit_model *model) {
    const int32_t outputs = training->problem.loss.outputs;
    const int64_t columns = model->columns = training->data->x.columns;
    model->row_limit = sf_training_row_limit(training);
    model->loss_parameter = training->problem.loss.parameter;
    model->weights = SF_NEW(&model->memory, double, outputs *columns);
    model->intercepts = SF_NEW(&model->memory, double, outputs);
    if (training->standardised) {
        keep_scaling(&training->design, model);
    }
    if (model->memory.failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    double *raw = training->solution.coefficients;
    sf_design_to_raw(&training->design, outputs, raw);
    bool finite = true;
    for (int32_t k = 0; k < outputs; k++) {
        for (int64_t j = 0; j < columns; j++) {
            model->weights[k * columns + j] = raw[j * outputs + k];
            finite &= isfinite(raw[j * outputs + k]) != 0;
        }
        model->intercepts[k] = sf_training_has_intercept(training) ? raw[columns * outputs + k] : 0;
    }
    if (!finite || !isfinite(training->solution.objective)) {
        return SF_FAIL(training->run.error, STEADFIT_FIT_FAILED,
                       "%s: the fit overflows double precision; rescale the data",
                       training->data->name);
    }
    return STEADFIT_OK;
}

static steadfit_status rank_columns(const sf_training *training, const steadfit_model *model,
                                    sf_findings *findings) {
    const sf_table *table = sf_tables_find(&findings->tables, "coefficients");
    json_t *columns = NULL;
    SF_TRY(sf_leading_columns(&training->run, model, training->data,
                              sf_table_values(table, "sign_stability"), &columns));
    sf_json_set(&findings->sections, "leading_columns", columns);
    return findings->sections != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(training->run.error);
}

/* A cache adds the options that its source was read with. */
static json_t *settings_of(const steadfit_options *options, const steadfit_data *data) {
    json_t *given = sf_options_to_json(options);
    if (data->settings == NULL) {
        return given;
    }
    json_t *all = json_deep_copy(data->settings);
    if (json_object_update_new(all, given) != 0) {
        json_decref(all);
        return NULL;
    }
    return all;
}

/* `findings` is NULL for a plain fit. */
static steadfit_status train(const steadfit_data *data, const steadfit_options *options,
                             sf_stages *stages, steadfit_model *model, sf_findings *findings,
                             steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const steadfit_model *start = options->gradient.start;
    SF_TRY(start != NULL
               ? sf_resume_task(options, data, &model->memory, &model->task, error)
               : sf_task_from_options(data, options, &model->memory, &model->task, error));
    model->threshold = options->objective.threshold;
    SF_TRY(sf_model_threshold(model, options, &model->threshold, error));

    sf_training training;
    SF_TRY(sf_training_prepare(&training, data, &model->task, options, &memory, error));
    training.run.stages = stages;
    SF_TRY(sf_selects_by_bound(options) ? sf_select_by_bound(&training, &memory)
                                        : sf_training_solve(&training));
    SF_TRY(sf_check_agreement(&training));
    SF_TRY(sf_summarise(&training, model->threshold, &model->training));
    if (findings != NULL) {
        SF_TRY(sf_audit_training(&training, model->threshold, findings));
    }
    SF_TRY(keep_coefficients(&training, model));

    const sf_schema *schema = start != NULL ? start->schema : data->schema;
    model->schema = sf_schema_copy(schema);
    model->settings = settings_of(options, data);
    const bool complete = model->settings != NULL && (model->schema != NULL || schema == NULL);
    if (!complete) {
        return SF_OUT_OF_MEMORY(error);
    }
    return findings != NULL ? rank_columns(&training, model, findings) : STEADFIT_OK;
}

/* Findings stay out of the model, whose file must not give away any row. */
static steadfit_status report_on(const steadfit_model *model, const steadfit_data *data,
                                 const sf_checkpoint *checkpoint, sf_findings *findings,
                                 double seconds, steadfit_report **report, steadfit_error *error) {
    json_t *root = json_copy(model->training); /* neither changes what they share */
    json_t *times = json_pack("{sf sf}", "read", data->read_seconds, "fit",
                              seconds - (findings != NULL ? findings->seconds : 0));
    if (findings != NULL) {
        sf_json_set(&times, "audit", json_real(findings->seconds));
        const char *key = NULL;
        json_t *section = NULL;
        json_object_foreach(findings->sections, key, section) {
            sf_json_set(&root, key, json_incref(section));
        }
    }
    sf_describe_checkpoint(checkpoint, &root);
    sf_describe_cluster(data->cluster, &root);
    sf_json_set(&root, "seconds", times);
    SF_TRY(sf_report_create(root, report, error));
    if (findings != NULL) {
        sf_report_take_tables(*report, &findings->tables);
    }
    return STEADFIT_OK;
}

static steadfit_status fit(const steadfit_data *data, const steadfit_options *options,
                           sf_findings *findings, steadfit_model **model, steadfit_report **report,
                           steadfit_error *error) {
    const double start = sf_seconds();
    if (report != NULL) {
        *report = NULL;
    }
    if (data == NULL || model == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "a fit needs `data` and `model`");
    }
    *model = sf_model_create();
    if (*model == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_SCOPED_CHECKPOINT(checkpoint);
    SF_SCOPED_FREQUENT_LEVELS(kept);
    steadfit_options *settled = NULL;
    steadfit_status status = sf_resume_options(sf_options_or_defaults(options), &settled, error);
    if (status == STEADFIT_OK) {
        status = sf_checkpoint_open(&checkpoint, findings != NULL ? "audit" : "fit", data, settled,
                                    error);
    }
    if (status == STEADFIT_OK) {
        status = sf_keep_frequent_levels(data, settled, &kept, error);
    }
    if (status == STEADFIT_OK) {
        status =
            train(kept.data, settled, sf_checkpoint_stages(&checkpoint), *model, findings, error);
    }
    if (status == STEADFIT_OK && report != NULL) {
        status =
            report_on(*model, data, &checkpoint, findings, sf_seconds() - start, report, error);
    }
    if (status == STEADFIT_OK && settled->objective.min_level_rows > 1) {
        status = sf_forget_examples(data, &(*model)->training, error);
    }
    if (status == STEADFIT_OK) {
        sf_checkpoint_finish(&checkpoint);
    }
    steadfit_options_free(settled);
    if (status != STEADFIT_OK) {
        steadfit_model_free(*model);
        *model = NULL;
    }
    if (status != STEADFIT_OK && report != NULL) {
        steadfit_report_free(*report);
        *report = NULL;
    }
    return sf_spill_explain(data->storage.spill, status, error);
}

steadfit_status steadfit_fit(const steadfit_data *data, const steadfit_options *options,
                             steadfit_model **model, steadfit_report **report,
                             steadfit_error *error) {
    return fit(data, options, NULL, model, report, error);
}

steadfit_status steadfit_audit(const steadfit_data *data, const steadfit_options *options,
                               steadfit_model **model, steadfit_report **report,
                               steadfit_error *error) {
    if (report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "steadfit_audit needs `report`");
    }
    sf_findings findings = {0};
    const steadfit_status status = fit(data, options, &findings, model, report, error);
    sf_findings_release(&findings);
    return status;
}
