/* steadfit_fit, _evaluate and _effects, for each of several targets in turn. */
#include <math.h>

#include "api/several.h"
#include "base/error.h"
#include "base/report.h"
#include "base/text.h"
#include "platform/clock.h"
#include "report/json/several.h"
#include "validate/shared_ridge.h"

/* Puts the target's name before the message of a failure. */
static steadfit_status blame(const char *name, steadfit_status status, steadfit_error *error) {
    if (status == STEADFIT_OK || status == STEADFIT_CANCELLED || error == NULL) {
        return status;
    }
    const steadfit_error cause = *error;
    return SF_FAIL(error, status, "target '%s': %s", sf_excerpt_of_string(name).text,
                   cause.message);
}

/* Takes the target's report over. */
static void add_report(json_t **reports, const char *name, steadfit_report *report) {
    json_t *named = json_pack("{ss}", "target", name);
    if (json_object_update(named, sf_report_tree(report)) != 0) {
        json_decref(named);
        named = NULL;
    }
    sf_json_set(&named, "target", json_string(name));
    sf_json_append(reports, named);
    steadfit_report_free(report);
}

/* ---- Fitting --------------------------------------------------------------------------- */

static steadfit_status check_task(const steadfit_data *data, const steadfit_options *options,
                                  steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_task task;
    SF_TRY(sf_task_choose(data, options->objective.loss, options->objective.positive, &memory,
                          &task, error));
    return sf_task_outputs(&task) == 1
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                         "each of several targets must have one score, as numbers and yes/no "
                         "labels do, but %s loss gives this one %d; fit it alone",
                         task.loss->name, sf_task_outputs(&task));
}

/* Before any work, since the last target may be the one at fault. */
static steadfit_status check_request(const steadfit_data *data, const steadfit_options *options,
                                     steadfit_error *error) {
    const char *refused = NULL;
    refused = options->gradient.start != NULL ? "--resume" : refused;
    refused = options->gradient.validation != NULL ? "--validation" : refused;
    refused = sf_options_given(options, "checkpoint") ? "--checkpoint" : refused;
    if (refused != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s " SF_TAKES_ONE_TARGET, refused);
    }
    if (sf_data_target(data, 0)->values != NULL && data->targets != NULL) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT,
            "the last target that was set has not been given to steadfit_data_add_target");
    }
    for (int32_t k = 0; k < sf_data_target_count(data); k++) {
        const steadfit_data view = sf_data_of_target(data, k);
        SF_TRY(blame(sf_data_target(data, k)->name, check_task(&view, options, error), error));
    }
    return STEADFIT_OK;
}

static bool has_same_matrix(const steadfit_data *view, const steadfit_data *data) {
    return view->x.values == data->x.values && view->x.indices == data->x.indices;
}

/* Lists the targets whose matrix is the first one's. */
static sf_shared_ridge *share_ridge(const steadfit_data *data, sf_arena *memory) {
    const double **targets = SF_NEW(memory, const double *, sf_data_target_count(data));
    int32_t count = 0;
    for (int32_t k = 0; k < sf_data_target_count(data) && targets != NULL; k++) {
        const steadfit_data view = sf_data_of_target(data, k);
        targets[count] = view.targets;
        count += has_same_matrix(&view, data);
    }
    return targets != NULL ? sf_shared_ridge_create(count, targets) : NULL;
}

static void free_ridge(sf_shared_ridge **ridge) {
    sf_shared_ridge_free(*ridge);
}

static steadfit_status fit_each(const steadfit_data *data, const steadfit_options *options,
                                steadfit_model *model, json_t **reports, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_shared_ridge *ridge __attribute__((cleanup(free_ridge))) = share_ridge(data, &memory);
    void *row_hashes = SF_NEW(&memory, uint64_t, 2 * data->x.rows);
    if (ridge == NULL || memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const int32_t count = sf_data_target_count(data);
    const steadfit_model *guess = options->solving.guess;
    steadfit_options own = *options;
    for (int32_t k = 0; k < count; k++) {
        const char *name = sf_data_target(data, k)->name;
        steadfit_data view = sf_data_of_target(data, k);
        view.shared_ridge = ridge;
        view.row_hashes = has_same_matrix(&view, data) ? row_hashes : NULL;
        own.solving.guess =
            guess != NULL && guess->target_count == count ? guess->targets[k] : NULL;
        steadfit_report *report = NULL;
        SF_TRY(blame(name, steadfit_fit(&view, &own, &model->targets[k], &report, error), error));
        add_report(reports, name, report);
        sf_json_set(&model->targets[k]->training, "target", json_string(name));
        if (*reports == NULL || model->targets[k]->training == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
        if (steadfit_model_outputs(model->targets[k]) > 1) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "--classes with more than two " SF_TAKES_ONE_TARGET);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_fit_targets(const steadfit_data *data, const steadfit_options *options,
                               steadfit_model *model, steadfit_report **report,
                               steadfit_error *error) {
    const double start = sf_seconds();
    options = sf_options_or_defaults(options);
    SF_TRY(check_request(data, options, error));
    SF_TRY(sf_model_make_targets(model, sf_data_target_count(data), error));
    json_auto_t *reports = json_array();
    SF_TRY(fit_each(data, options, model, &reports, error));
    if (report == NULL) {
        return STEADFIT_OK;
    }
    json_t *root = sf_several_json(json_incref(reports));
    sf_json_set(&root, "seconds",
                json_pack("{sf sf}", "read", data->read_seconds, "fit", sf_seconds() - start));
    return sf_report_create(root, report, error);
}

/* ---- Evaluation ------------------------------------------------------------------------ */

steadfit_status sf_evaluate_targets(const steadfit_model *model, const steadfit_data *data,
                                    const steadfit_options *options, steadfit_report **report,
                                    steadfit_error *error) {
    if (sf_options_or_defaults(options)->audit.full) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--html or --full " SF_TAKES_ONE_TARGET);
    }
    SF_TRY(sf_check_target_count(model, data, error));
    if (sf_data_target_count(data) == 0 && data->targets != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has one target, but the model has %d",
                       data->name, model->target_count);
    }
    json_auto_t *reports = json_array();
    for (int32_t k = 0; k < model->target_count; k++) {
        const char *name = steadfit_model_target_name(model, k);
        const steadfit_data view = sf_data_of_target(data, k);
        steadfit_report *own = NULL;
        SF_TRY(
            blame(name, steadfit_evaluate(model->targets[k], &view, options, &own, error), error));
        add_report(&reports, name, own);
    }
    return sf_report_create(sf_several_json(json_incref(reports)), report, error);
}

steadfit_status sf_effects_on_targets(const sf_run *run, const steadfit_model *model,
                                      const steadfit_data *data, double *effects) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_check_target_count(model, data, run->error));
    const int64_t inputs = steadfit_model_input_count(model->targets[0]);
    double *own = SF_NEW(&memory, double, inputs);
    if (own == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int32_t k = 0; k < model->target_count; k++) {
        if (steadfit_model_input_count(model->targets[k]) != inputs) {
            return SF_FAIL(run->error, STEADFIT_BAD_DATA, "the targets' models have other columns");
        }
        const steadfit_data view = sf_data_of_target(data, k);
        SF_TRY(sf_column_effects(run, model->targets[k], &view, own));
        for (int64_t j = 0; j < inputs; j++) {
            effects[j] = hypot(k > 0 ? effects[j] : 0, own[j]);
        }
    }
    return STEADFIT_OK;
}
