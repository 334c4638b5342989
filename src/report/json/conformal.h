/* A report's "interval": what a prediction's interval or set rests on, and how it did. */
#ifndef SF_REPORT_JSON_CONFORMAL_H
#define SF_REPORT_JSON_CONFORMAL_H

#include "fit/conformal.h"
#include "report/json/json.h"

typedef struct sf_interval_basis {
    sf_conformal_method method;
    double training_loss, held_out_loss;
    bool shaped_encoding; /* as in sf_held_back */
    sf_drift drift;
    bool has_subjects; /* that no --group names */
} sf_interval_basis;

/* Adds it to a fit's report, unless the model has no intervals. */
void sf_describe_intervals(const sf_fit *fit, const sf_interval_basis *basis, json_t **report);

/* The model's own, with the level and a sentence. */
json_t *sf_model_interval_json(const steadfit_model *model, double level);

/* From a list of those, one for each target. Their cautions also stand together. */
json_t *sf_several_intervals_json(json_t *each);

/* Adds it to an evaluation's report, with the coverage and size that were found. */
void sf_describe_coverage(const steadfit_model *model, const sf_coverage *coverage,
                          json_t **report);

#endif
