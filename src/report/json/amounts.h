/* What a log link adds to reports. Each adds to a tree, as those of json.h do. */
#ifndef SF_REPORT_JSON_AMOUNTS_H
#define SF_REPORT_JSON_AMOUNTS_H

#include "model/evaluate.h"

void sf_describe_amounts(sf_amounts total, json_t **figures);
void sf_describe_dispersion(sf_dispersion dispersion, json_t **figures);
void sf_describe_amount_metrics(const sf_evaluation *result, json_t **report, json_t **intervals);

/* A saved model's rate ratios or odds ratios, if it has any. */
void sf_describe_ratios(const steadfit_model *model, json_t **report);

/* For a fit by squared loss: adds a note if its targets call for a log link. */
void sf_suggest_log_link(sf_amount_kind kind, json_t **report);

#endif
