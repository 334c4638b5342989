/* Results as JSON. No computation reads what is written here.
 * A function that returns a tree gives NULL when memory runs out; one that adds to a tree frees
 * it then, and leaves NULL. */
#ifndef SF_REPORT_JSON_JSON_H
#define SF_REPORT_JSON_JSON_H

#include "base/format.h"
#include "base/report.h"
#include "bounds/plan.h"
#include "dataset/copies.h"
#include "dataset/empty_columns.h"
#include "fit/assessment.h"
#include "fit/bends.h"
#include "fit/forward.h"
#include "fit/hold_back.h"
#include "fit/leaks.h"
#include "fit/stricter.h"
#include "fit/subjects.h"
#include "fit/tuning/tuning.h"
#include "model/effects.h"
#include "model/evaluate.h"
#include "model/strays.h"

/* ---- fit.c ----------------------------------------------------------------------------- */

json_t *sf_fit_json(const sf_fit *fit, const sf_assessment *assessment);

/* In coefficients.c: reference levels, separation, and what resuming does. */
void sf_describe_coefficients(const sf_fit *fit, const sf_assessment *assessment, json_t **report);

/* For a fit that has traced a path, and has no one model. */
json_t *sf_path_json(const sf_fit *fit);

/* Takes the note over. The report must have its "notes" already. */
void sf_add_note(json_t **report, json_t *note);

/* A reason to doubt the headline figures, by its code. Takes the text over. The report must have
 * its "cautions" already. */
void sf_add_caution(json_t **report, const char *code, json_t *text);

/* Adds what ran to a report's "solver". */
void sf_describe_sgd_config(const sf_spec *spec, const sf_sgd_config *config, json_t **solver);

/* Adds "trace" and "validation" to a report, where there are any. */
void sf_describe_history(const sf_history *history, const sf_sgd_config *config, json_t **report);

/* ---- held_out.c ------------------------------------------------------------------------ */

/* Its two ends, of which an open one is null; or null. */
json_t *sf_interval_json(sf_estimate estimate);

json_t *sf_loo_json(const sf_fit *fit, const sf_held_out_figures *figures,
                    const sf_generalisation *generalisation);

/* ---- stricter.c ------------------------------------------------------------------------ */

json_t *sf_stricter_json(const sf_fit *fit, const sf_stricter_figures *stricter);

/* ---- units.c --------------------------------------------------------------------------- */

/* Each adds its caution and figures, if there is cause. */
void sf_describe_copies(const sf_copies *copies, bool merged, json_t **report);
void sf_describe_lost_names(const sf_frequent_levels *levels, json_t **report);
void sf_describe_subjects(const sf_fit *fit, const sf_subjects *subjects, json_t **report);

/* ---- tails.c --------------------------------------------------------------------------- */

/* Adds "heavy_tail" and "typical_error" to figures, and to their intervals, if the tail is heavy.
 */
void sf_describe_tail(const sf_tail *tail, json_t **figures, json_t **intervals);

/* Gives the report the caution that those figures merit, in the place of any earlier one. */
void sf_caution_tail(const json_t *figures, json_t **report);

/* ---- tuning.c -------------------------------------------------------------------------- */

/* A report's "tuning", and its list of points alone. */
json_t *sf_tuning_json(const sf_curve *curve);
json_t *sf_curve_json(const sf_curve *curve);

json_t *sf_selection_json(const sf_selection *selection);
json_t *sf_l1_path_json(const sf_fit *fit, bool with_weights);

/* Adds a fit's "l1", its "support" if that is positive, and the path that it was chosen on. */
void sf_describe_sparsity(const sf_fit *fit, json_t **report);

/* Adds a sentence to the report's notes if the fit's path left folds out. */
void sf_note_folds_left_out(const sf_fit *fit, json_t **report);

/* ---- model.c --------------------------------------------------------------------------- */

void sf_describe_classes(json_t **report, const sf_classes *classes);
/* Adds the figures of two classes. The mean probability is NaN for a loss without any. */
void sf_describe_discrimination(const sf_discrimination *found, double mean_probability,
                                double positive_share, json_t **figures, json_t **intervals);

json_t *sf_model_json(const steadfit_model *model);
json_t *sf_evaluation_json(const sf_task *task, const steadfit_data *data,
                           const sf_evaluation *result);

/* `sign_stability` is NULL, or has a number for each feature and output. */
json_t *sf_leading_columns_json(const steadfit_model *model, const sf_leading_columns *leading,
                                const double *sign_stability);

/* ---- guarantees.c ---------------------------------------------------------------------- */

json_t *sf_guarantees_json(const sf_guarantees *guarantees);

/* Adds to a report's "guarantees". */
void sf_describe_holdout(const sf_holdout *holdout, json_t **report);

/* ---- doubts.c -------------------------------------------------------------------------- */

/* A table's column, or else a feature, as its user knows it. */
sf_excerpt sf_column_name(const steadfit_data *data, int64_t column);

void sf_describe_leaks(const sf_fit *fit, const sf_leaks *leaks, json_t **report);
void sf_describe_later_rows(const sf_fit *fit, const sf_later_rows *later, json_t **report);

/* ---- strays.c -------------------------------------------------------------------------- */

void sf_describe_strays(const steadfit_model *model, const steadfit_data *data,
                        const sf_strays *strays, json_t **report);

/* ---- words.c --------------------------------------------------------------------------- */

void sf_describe_words(const steadfit_model *model, json_t **report);

/* ---- bends.c --------------------------------------------------------------------------- */

void sf_describe_bends(const sf_fit *fit, const sf_bends *bends, json_t **report);

/* ---- plan.c ---------------------------------------------------------------------------- */

json_t *sf_plan_json(const steadfit_options *options, const sf_plan_goal *goal);

/* ---- terms.c --------------------------------------------------------------------------- */

/* The largest first, and one for each output. */
json_t *sf_terms_json(const steadfit_model *model);

/* An entry of the leading columns, for one that has a term. It takes `name` over. */
json_t *sf_bent_column_json(const steadfit_model *model, const sf_leading_column *leader,
                            json_t *name);

void sf_describe_basis(const sf_fit *fit, json_t **report);

#endif
