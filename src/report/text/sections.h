/* The parts of a summary. Each adds nothing if the report lacks its entries. */
#ifndef SF_REPORT_TEXT_SECTIONS_H
#define SF_REPORT_TEXT_SECTIONS_H

#include "report/text/summary.h"
#include "steadfit.h"

typedef void sf_section(sf_summary *summary, const json_t *report);

/* The "entries" of steadfit_summarise, for any report's tree, but without its notes. NULL when
 * memory runs out. */
json_t *sf_summary_entries(const json_t *report);

/* Whole summaries. */
sf_section sf_say_fit, sf_say_path, sf_say_evaluation, sf_say_plan, sf_say_conversion;
void sf_say_model(sf_summary *summary, const steadfit_model *model);

/* The answers. */
sf_section sf_say_data, sf_say_new_rows, sf_say_later_rows, sf_say_overfit, sf_say_columns,
    sf_say_rows_to_check, sf_say_resampling, sf_say_paired_runs, sf_say_proven, sf_say_cautions,
    sf_say_notes, sf_say_trace;

/* With a log link: the totals of a fit, all that `eval` adds, and the deviance for a mean loss. */
sf_section sf_say_totals, sf_say_amount_metrics;
sf_figure sf_deviance(double loss);

/* The RMSE for a mean squared loss. */
sf_figure sf_root_mean_square(double squared_loss);

/* A rate ratio or odds ratio, with the digits that tell it from 1. */
sf_figure sf_ratio_figure(double ratio);

/* The details. */
sf_section sf_say_held_out, sf_say_tuning, sf_say_l1_choice, sf_say_effort, sf_say_steps,
    sf_say_audit_tables, sf_say_experiment_tables, sf_say_guarantees;

sf_section sf_say_focus;

/* For a report's "standard_errors" or "focus": what they are called, and how they were found. */
const char *sf_error_name(const json_t *section);
sf_phrase sf_error_method(const json_t *section);

/* "p = 0.0123" for the name "p ", and the number alone for "". */
sf_phrase sf_p_value_phrase(double p, const char *name);

/* For the focus's own "sign" or "significance". */
sf_phrase sf_overturning_phrase(const json_t *focus, const json_t *overturning);

/* The line for a report's "new_groups" or "later_rows". `rows` says which rows those are. */
void sf_say_stricter(sf_summary *summary, const json_t *report, const json_t *figures,
                     const char *heading, const char *rows);

/* True under --hold-back. */
bool sf_has_held_back(const json_t *report);

/* True if held-out rows show it no better than a constant guess, by loss or by error rate. */
bool sf_lacks_skill(const json_t *report);

/* Of two classes: true if one is so rare that the error rate says little. */
bool sf_has_rare_class(const json_t *figures);

/* New rows for such a model, and its line on calibration alone. */
void sf_say_risk(sf_summary *summary, const json_t *report, const json_t *loo);
void sf_say_calibration(sf_summary *summary, const json_t *loo);
sf_section sf_say_threshold;

/* Three decimals, for a figure such as an AUC. */
sf_figure sf_share(double value);

/* Of paired runs that have a bound. */
sf_phrase sf_nearness_to_bound(const json_t *distance);

/* "19.0% (95% interval 16.5% to 21.7%)", with `unit` after the first figure. */
sf_phrase sf_estimate_phrase(const json_t *figures, const char *key, const char *unit,
                             sf_figure (*format)(double value));

/* Under a heavy tail, a regression's median error. */
void sf_say_typical_error(sf_summary *summary, const json_t *figures);

#endif
