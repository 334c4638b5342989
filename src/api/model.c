/* The reports on a model: its description, its evaluation, and its columns' effects. */
#include "api/several.h"
#include "base/error.h"
#include "base/report.h"
#include "base/text.h"
#include "dataset/several.h"
#include "linalg/submatrix.h"
#include "model/predict.h"
#include "report/json/conformal.h"
#include "report/json/evaluation_table.h"
#include "report/json/several.h"

steadfit_status steadfit_model_describe(const steadfit_model *model, steadfit_report **report,
                                        steadfit_error *error) {
    if (model == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "model must not be NULL");
    }
    return sf_report_create(model->target_count > 0 ? sf_several_models_json(model)
                                                    : sf_model_json(model),
                            report, error);
}

/* Adds to the cautions of `root`, which it takes over. */
static steadfit_status report_with_strays(const sf_run *run, const steadfit_model *model,
                                          const steadfit_data *data, const double *scores,
                                          json_t *root, steadfit_report **report) {
    SF_SCOPED_ARENA(memory);
    sf_strays strays;
    const steadfit_status status = sf_find_strays(run, model, data, scores, &memory, &strays);
    if (status != STEADFIT_OK) {
        json_decref(root);
        return status;
    }
    sf_describe_strays(model, data, &strays, &root);
    return sf_report_create(root, report, run->error);
}

steadfit_status steadfit_check_rows(const steadfit_model *model, const steadfit_data *data,
                                    const steadfit_options *options, const double *scores,
                                    steadfit_report **report, steadfit_error *error) {
    if (model == NULL || data == NULL || report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model`, `data` or `report` is NULL");
    }
    *report = NULL;
    const sf_run run = sf_options_run(options, error);
    const steadfit_data view = sf_data_of_target(data, 0);
    return report_with_strays(&run, model->target_count > 0 ? model->targets[0] : model, &view,
                              model->target_count > 0 ? NULL : scores,
                              json_pack("{s[]}", "cautions"), report);
}

steadfit_status steadfit_evaluate(const steadfit_model *model, const steadfit_data *data,
                                  const steadfit_options *options, steadfit_report **report,
                                  steadfit_error *error) {
    if (model == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "model and data must not be NULL");
    }
    if (model->target_count > 0) {
        return sf_evaluate_targets(model, data, options, report, error);
    }
    SF_TRY(sf_check_target_count(model, data, error));
    SF_SCOPED_ARENA(memory);
    const sf_run run = sf_options_run(options, error);
    double threshold = 0;
    SF_TRY(sf_model_threshold(model, options, &threshold, error));
    options = sf_options_or_defaults(options);
    if (options->reading.group != NULL && data->groups == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--group: %s has no column '%s'", data->name,
                       sf_excerpt_of_string(options->reading.group).text);
    }
    sf_evaluation result;
    SF_TRY(sf_evaluate(&run, model, data, threshold, &memory, &result));
    sf_coverage coverage = {0};
    if (model->conformal.lists > 0 || sf_options_given(options, "interval")) {
        SF_TRY(sf_require_quantiles(model, error));
        SF_TRY(sf_measure_coverage(&run, model, data, &result, options->risk.interval, &memory,
                                   &coverage));
    }
    sf_tables tables = {0};
    if (options->audit.full) {
        sf_tabulate_evaluation(&model->task, data, &result, &tables);
    }
    json_t *root = tables.memory.failed ? NULL : sf_evaluation_json(&model->task, data, &result);
    sf_describe_coverage(model, &coverage, &root);
    const steadfit_status status = root != NULL
                                       ? report_with_strays(&run, model, data, NULL, root, report)
                                       : SF_OUT_OF_MEMORY(error);
    if (status == STEADFIT_OK) {
        sf_report_take_tables(*report, &tables);
    }
    sf_arena_release(&tables.memory);
    return status;
}

/* A report of these tables alone. It takes them over, or on failure releases them. */
static steadfit_status report_tables(steadfit_status status, sf_tables *tables,
                                     steadfit_report **report, steadfit_error *error) {
    if (status == STEADFIT_OK) {
        status = sf_report_create(tables->memory.failed ? NULL : json_object(), report, error);
    }
    if (status == STEADFIT_OK) {
        sf_report_take_tables(*report, tables);
    }
    sf_arena_release(&tables->memory);
    return status;
}

steadfit_status steadfit_effects(const steadfit_model *model, const steadfit_data *data,
                                 const steadfit_options *options, steadfit_report **report,
                                 steadfit_error *error) {
    if (model == NULL || data == NULL || report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model`, `data` or `report` is NULL");
    }
    *report = NULL;
    const sf_run run = sf_options_run(sf_options_or_defaults(options), error);
    sf_tables tables = {0};
    sf_table *table = sf_tables_add(&tables, "columns", steadfit_model_input_count(model));
    double *effects = sf_tables_add_column(&tables, table, "effect", "");
    const steadfit_status status =
        effects != NULL ? (model->target_count > 0 ? sf_effects_on_targets
                                                   : sf_column_effects)(&run, model, data, effects)
                        : SF_OUT_OF_MEMORY(error);
    return report_tables(status, &tables, report, error);
}

static void list_entries(const sf_matrix *x, sf_tables *tables) {
    double *ends = sf_tables_add_column(tables, sf_tables_add(tables, "rows", x->rows), "end", "");
    sf_table *table = sf_tables_add(tables, "entries", sf_matrix_entries(x));
    double *features = sf_tables_add_column(tables, table, "feature", "");
    double *values = sf_tables_add_column(tables, table, "value", "");
    for (int64_t row = 0, at = 0; row < x->rows && !tables->memory.failed; row++) {
        for (int64_t e = sf_matrix_start(x, row); e < sf_matrix_start(x, row + 1); e++) {
            features[at] = (double)sf_entry_column(x, row, e);
            values[at] = sf_matrix_value(x, e);
            at += values[at] != 0;
        }
        ends[row] = (double)at;
        table->length = at;
    }
}

steadfit_status steadfit_transform(const steadfit_model *model, const steadfit_data *data,
                                   const steadfit_options *options, steadfit_report **report,
                                   steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    if (model == NULL || data == NULL || report == NULL || model->target_count > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "`data`, `report` and the `model` of one target are needed");
    }
    *report = NULL;
    if (model->terms.count > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "a model with curves or pairs is not linear in its features; ask for its "
                       "contributions");
    }
    const sf_run run = sf_options_run(sf_options_or_defaults(options), error);
    SF_TRY(sf_model_rows(&run, model, data, &memory, &data));
    sf_tables tables = {0};
    list_entries(&data->x, &tables);
    return report_tables(STEADFIT_OK, &tables, report, error);
}
