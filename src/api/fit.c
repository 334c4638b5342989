/* steadfit_fit, steadfit_audit and steadfit_path: from options to a fit, a model and a report. */
#include "fit/fit.h"
#include "api/several.h"
#include "base/error.h"
#include "base/report.h"
#include "fit/checkpoint.h"
#include "fit/frequent_levels.h"
#include "fit/resume.h"
#include "fit/shards.h"
#include "fit/tuning/tuning.h"
#include "model/effects.h"
#include "platform/clock.h"
#include "platform/mapping.h"
#include "platform/parallel.h"
#include "report/json/audit.h"
#include "report/json/conformal.h"

/* ---- One call -------------------------------------------------------------------------- */

/* What a call owns, up to its posed fit. */
typedef struct call {
    steadfit_options *options; /* the caller's, with those that a resumed model or run adds */
    sf_checkpoint checkpoint;
    sf_held_back held_back;
    sf_copies copies;
    sf_frequent_levels levels;
    sf_arena memory;
    sf_run run;
    sf_spec spec;
    sf_conformal_rows unseen; /* both are gathered along the way */
    sf_interval_basis basis;
} call;

static void end_call(call *self) {
    sf_arena_release(&self->memory);
    sf_frequent_levels_release(&self->levels);
    sf_checkpoint_release(&self->checkpoint);
    steadfit_options_free(self->options);
}

#define SCOPED_CALL(name) call name __attribute__((cleanup(end_call))) = {0}

/* Copies matter where rows are held out, or bounds certified. No bound covers weighted rows, so a
 * certified run is only warned of them. */
static steadfit_status merge_copies(call *self, sf_command command, const steadfit_data **data,
                                    steadfit_error *error) {
    const sf_run run = sf_options_run(self->options, error);
    const bool certifies = sf_certifies(self->options);
    if (certifies || sf_holds_rows_out(self->options, command)) {
        SF_TRY(sf_find_copies(&run, *data, &self->memory, &self->copies));
    }
    return self->copies.count > 0 && !certifies
               ? sf_merge_copies(*data, &self->copies, &self->memory, data, error)
               : STEADFIT_OK;
}

static void describe_units(const call *self, json_t **report) {
    sf_describe_copies(&self->copies, !self->spec.bounds.certifies, report);
    sf_describe_lost_names(&self->levels, report);
}

/* These name columns by their numbers, and a gradient method already skips the empty ones. */
static bool needs_every_column(const steadfit_options *options) {
    return options->solving.solver != SF_SOLVER_EXACT || options->lasso.factors != NULL ||
           options->lasso.bounds != NULL || options->lasso.non_negative ||
           options->solving.time != NULL || options->audit.focus != NULL ||
           options->objective.curves != NULL || options->objective.pairs != NULL;
}

static steadfit_status pose_call(call *self, sf_command command, const steadfit_data *data,
                                 const steadfit_options *options, sf_fit *fit,
                                 steadfit_error *error) {
    static const char *const NAMES[] = {
        [SF_COMMAND_FIT] = "fit", [SF_COMMAND_AUDIT] = "audit", [SF_COMMAND_PATH] = "path"};
    if (sf_data_target_count(data) > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`%s` " SF_TAKES_ONE_TARGET, NAMES[command]);
    }
    SF_TRY(
        sf_require_one_target(sf_options_or_defaults(options)->gradient.start, "--resume", error));
    SF_TRY(sf_resume_options(sf_options_or_defaults(options), &self->options, error));
    SF_TRY(sf_checkpoint_open(&self->checkpoint, NAMES[command], data, self->options, error));
    SF_TRY(merge_copies(self, command, &data, error));
    SF_TRY(sf_hold_back(data, self->options, &self->memory, &self->held_back, error));
    data = self->held_back.rest;
    SF_TRY(sf_keep_frequent_levels(data, self->options, command, &self->levels, error));
    data = self->levels.data;
    data = needs_every_column(self->options) ? data : sf_without_empty_columns(data, &self->memory);
    SF_TRY(self->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK);
    SF_TRY(sf_spec_resolve(self->options, data, command, &self->memory, &self->spec, error));
    self->run = sf_options_run(self->options, error);
    self->run.stages = sf_checkpoint_stages(&self->checkpoint);
    return sf_fit_pose(&self->run, &self->spec, data, sf_own_draw(&self->spec, data), &self->memory,
                       fit);
}

/* ---- fit and audit --------------------------------------------------------------------- */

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

/* What an audit adds to a fit's report. */
typedef struct audit_report {
    json_t *sections;
    sf_tables tables;
    const double *sign_stability; /* of each coefficient, after a bootstrap */
    double seconds;
} audit_report;

static steadfit_status run_audit(call *self, const sf_fit *fit, audit_report *findings) {
    const double start = sf_seconds();
    sf_audit audit;
    SF_TRY(sf_audit_fit(fit, &audit));
    if (self->unseen.held_out == NULL) {
        self->unseen.held_out =
            audit.held_out.scores + sf_first_row(&fit->data->x) * fit->problem.loss.outputs;
        self->basis.held_out_loss = audit.figures.loss.value;
    }
    sf_tabulate_audit(&audit, &findings->tables);
    findings->sections = sf_audit_json(&audit, &findings->tables);
    findings->sign_stability = audit.bootstrap != NULL ? audit.bootstrap->sign_stability : NULL;
    if (fit->data->wider != NULL) {
        findings->sign_stability = sf_widen(fit->data, findings->sign_stability, 1,
                                            fit->problem.loss.outputs, fit->memory);
    }
    findings->seconds = sf_seconds() - start;
    return findings->sections != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

static steadfit_status describe_columns(const sf_fit *fit, const steadfit_model *model,
                                        audit_report *findings) {
    sf_leading_columns leading;
    SF_TRY(sf_rank_columns(sf_fit_run(fit), model, fit->data, SF_MOST_LEADING_COLUMNS, &leading));
    json_t *columns = sf_leading_columns_json(model, &leading, findings->sign_stability);
    sf_json_set(&findings->sections, "leading_columns", columns);
    if (model->terms.count > 0) {
        sf_json_set(&findings->sections, "terms", sf_terms_json(model));
    }
    return findings->sections != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

typedef struct call_start {
    double seconds, shared_seconds;
} call_start;

/* Findings stay out of the model, whose file must not give away any row. */
static steadfit_status report_on(const steadfit_model *model, const steadfit_data *data,
                                 const sf_checkpoint *checkpoint, audit_report *findings,
                                 call_start start, steadfit_report **report,
                                 steadfit_error *error) {
    const double seconds = sf_seconds() - start.seconds;
    json_t *root = json_copy(model->training); /* neither changes what they share */
    json_t *times = json_pack("{sf sf sf}", "read", data->read_seconds, "fit",
                              seconds - (findings != NULL ? findings->seconds : 0), "one_thread",
                              seconds - (sf_shared_seconds() - start.shared_seconds));
    if (findings != NULL) {
        sf_json_set(&times, "audit", json_real(findings->seconds));
        const char *key = NULL;
        json_t *section = NULL;
        json_object_foreach(findings->sections, key, section) {
            sf_json_set(&root, key, json_incref(section));
        }
        sf_caution_tail(json_object_get(root, "loo"), &root);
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

/* Gives the model its report, with all that may make the figures too good. */
static steadfit_status assess(call *self, sf_command command, sf_fit *fit, sf_later_rows *later,
                              steadfit_model *model) {
    SF_TRY(sf_measure_by_time(fit));
    sf_assessment assessment;
    SF_TRY(sf_assess_fit(fit, &assessment));
    sf_subjects subjects;
    SF_TRY(sf_assess_subjects(fit, self->options, command, &self->levels, &subjects));
    sf_leaks leaks;
    SF_TRY(sf_find_leaks(fit, &leaks));
    if (sf_holds_rows_out(self->options, command)) {
        SF_TRY(
            sf_assess_later_rows(fit, subjects.column == NULL && !subjects.has_near_copies, later));
    }
    self->unseen.held_out = fit->held_out_scores;
    self->basis = (sf_interval_basis){
        .training_loss = assessment.training_loss,
        .held_out_loss = fit->held_out != NULL ? fit->held_out->loss.value : NAN,
        .shaped_encoding = self->held_back.shaped_encoding,
        .drift = later->drift,
        .has_subjects = subjects.carries_skill && fit->data->groups == NULL};
    /* Curves would only make more of subjects or a leak. */
    sf_bends bends = {0};
    if (!subjects.carries_skill && leaks.count == 0) {
        SF_TRY(sf_find_bends(fit, &later->drift, &bends));
    }
    model->training = sf_fit_json(fit, &assessment);
    sf_describe_leaks(fit, &leaks, &model->training);
    describe_units(self, &model->training);
    sf_describe_subjects(fit, &subjects, &model->training);
    sf_describe_later_rows(fit, later, &model->training);
    sf_describe_bends(fit, &bends, &model->training);
    return STEADFIT_OK;
}

/* The bound is on the model as it is saved. A file's order may be no order of time, so only drift
 * along a column speaks against independent rows. */
static steadfit_status test_held_back(call *self, const sf_fit *fit, const sf_drift *drift,
                                      steadfit_model *model) {
    const sf_held_back *held = &self->held_back;
    if (held->rows == NULL) {
        return STEADFIT_OK;
    }
    sf_holdout holdout;
    SF_TRY(sf_test_held_back(fit, held, model, drift->column != NULL, &holdout));
    self->unseen.held = held->rows;
    self->unseen.held_scores = holdout.scores;
    sf_describe_holdout(&holdout, &model->training);
    return model->training != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

/* Copies count here, as they will among new rows. */
static steadfit_status learn_ranges(const call *self, const sf_fit *fit, const steadfit_data *given,
                                    steadfit_model *model) {
    steadfit_data rows = *fit->data;
    if (self->held_back.rows == NULL) {
        rows.weights = given->weights;
    }
    return sf_learn_ranges(&self->run, &rows, self->copies.count, self->spec.resumed, model);
}

static steadfit_status learn_intervals(call *self, const sf_fit *fit, steadfit_model *model) {
    SF_TRY(sf_learn_conformal(fit, &self->unseen, model, &self->basis.method));
    sf_describe_intervals(fit, &self->basis, &model->training);
    return model->training != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

/* `findings` is NULL for a plain fit. */
static steadfit_status train(const steadfit_data *data, const steadfit_options *options,
                             audit_report *findings, steadfit_model *model,
                             steadfit_report **report, steadfit_error *error) {
    const call_start start = {sf_seconds(), sf_shared_seconds()};
    SCOPED_CALL(self);
    sf_fit fit;
    const sf_command command = findings != NULL ? SF_COMMAND_AUDIT : SF_COMMAND_FIT;
    SF_TRY(pose_call(&self, command, data, options, &fit, error));
    SF_TRY(sf_check_focus(&fit));
    SF_TRY(sf_fit_solve(&fit, SF_FOR_REPORT));
    SF_TRY(sf_check_agreement(&fit));
    sf_later_rows later = {0};
    SF_TRY(assess(&self, command, &fit, &later, model));
    model->settings = settings_of(self.options, fit.data);
    if (model->training == NULL || model->settings == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (findings != NULL) {
        SF_TRY(run_audit(&self, &fit, findings));
    }
    SF_TRY(sf_fit_to_model(&fit, model));
    sf_describe_words(model, &model->training);
    SF_TRY(model->training != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error));
    SF_TRY(learn_ranges(&self, &fit, data, model));
    SF_TRY(test_held_back(&self, &fit, &later.drift, model));
    SF_TRY(learn_intervals(&self, &fit, model));
    if (findings != NULL) {
        SF_TRY(describe_columns(&fit, model, findings));
    }
    if (report != NULL) {
        SF_TRY(report_on(model, data, &self.checkpoint, findings, start, report, error));
    }
    if (self.spec.min_level_rows > 1) {
        SF_TRY(sf_forget_examples(data, &model->training, error));
    }
    sf_checkpoint_finish(&self.checkpoint);
    return STEADFIT_OK;
}

static steadfit_status fit_model(const steadfit_data *data, const steadfit_options *options,
                                 audit_report *findings, steadfit_model **model,
                                 steadfit_report **report, steadfit_error *error) {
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
    const steadfit_status status = sf_data_target_count(data) > 0 && findings == NULL
                                       ? sf_fit_targets(data, options, *model, report, error)
                                       : train(data, options, findings, *model, report, error);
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
    return fit_model(data, options, NULL, model, report, error);
}

steadfit_status steadfit_audit(const steadfit_data *data, const steadfit_options *options,
                               steadfit_model **model, steadfit_report **report,
                               steadfit_error *error) {
    if (report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "steadfit_audit needs `report`");
    }
    audit_report findings = {0};
    const steadfit_status status = fit_model(data, options, &findings, model, report, error);
    json_decref(findings.sections);
    sf_arena_release(&findings.tables.memory);
    return status;
}

/* ---- path ------------------------------------------------------------------------------ */

static steadfit_status trace(const steadfit_data *data, const steadfit_options *options,
                             steadfit_report **report, steadfit_error *error) {
    const double start = sf_seconds();
    SCOPED_CALL(self);
    sf_fit fit;
    SF_TRY(pose_call(&self, SF_COMMAND_PATH, data, options, &fit, error));
    SF_TRY(sf_trace_l1_path(&fit, &self.spec.path));
    json_t *root = sf_path_json(&fit);
    sf_json_set(&root, "cautions", json_array());
    describe_units(&self, &root);
    sf_describe_checkpoint(&self.checkpoint, &root);
    if (root != NULL) {
        sf_checkpoint_finish(&self.checkpoint);
    }
    sf_describe_cluster(data->cluster, &root);
    sf_json_set(&root, "seconds",
                json_pack("{sf sf}", "read", data->read_seconds, "fit", sf_seconds() - start));
    return sf_report_create(root, report, error);
}

steadfit_status steadfit_path(const steadfit_data *data, const steadfit_options *options,
                              steadfit_report **report, steadfit_error *error) {
    if (data == NULL || report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "steadfit_path needs `data` and `report`");
    }
    *report = NULL;
    return sf_spill_explain(data->storage.spill, trace(data, options, report, error), error);
}
