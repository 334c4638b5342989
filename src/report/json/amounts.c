#include "report/json/amounts.h"

#include "model/ratios.h"
#include "report/json/json.h"

void sf_describe_amounts(sf_amounts total, json_t **figures) {
    sf_json_set(figures, "observed", sf_json_number(total.observed));
    sf_json_set(figures, "expected", sf_json_number(total.expected));
}

void sf_describe_dispersion(sf_dispersion dispersion, json_t **figures) {
    sf_json_set(figures, "dispersion", sf_json_number(dispersion.value));
    sf_json_set(figures, "overdispersed", json_boolean(dispersion.is_excessive));
}

void sf_describe_amount_metrics(const sf_evaluation *result, json_t **report, json_t **intervals) {
    const sf_amount_metrics *amounts = &result->amounts;
    const sf_estimate deviance = {2 * result->loss.value, 2 * result->loss.low,
                                  2 * result->loss.high};
    sf_json_set(report, "deviance", sf_json_number(deviance.value));
    sf_json_set(intervals, "deviance", sf_interval_json(deviance));
    sf_json_set(report, "deviance_explained", sf_json_number(amounts->deviance_explained));
    sf_describe_amounts(amounts->total, report);
    sf_json_set(report, "observed_to_expected", sf_json_number(amounts->ratio.value));
    sf_json_set(intervals, "observed_to_expected", sf_interval_json(amounts->ratio));
    sf_describe_dispersion(amounts->dispersion, report);
    json_t *bands = json_array();
    for (int k = 0; k < amounts->band_count; k++) {
        json_t *band = json_object();
        sf_describe_amounts(amounts->bands[k], &band);
        sf_json_append(&bands, band);
    }
    sf_json_set(report, "bands", bands);
}

void sf_describe_ratios(const steadfit_model *model, json_t **report) {
    const sf_ratio_kind kind = sf_ratio_kind_of(&model->task);
    if (kind == SF_NO_RATIOS) {
        return;
    }
    SF_SCOPED_ARENA(memory);
    const sf_ratio *ratios = sf_model_ratios(model, &memory);
    json_t *list = ratios != NULL ? json_array() : NULL;
    for (int64_t j = 0; j < model->columns && list != NULL; j++) {
        sf_json_append(&list, sf_json_number(ratios[j].value));
    }
    sf_json_set(report, kind == SF_RATE_RATIOS ? "rate_ratios" : "odds_ratios", list);
}

void sf_suggest_log_link(sf_amount_kind kind, json_t **report) {
    if (kind == SF_COUNTS) {
        sf_add_note(report, json_string("the target looks like counts; --loss poisson suits those, "
                                        "and never predicts below 0"));
    } else if (kind == SF_MOSTLY_ZEROS) {
        sf_add_note(report, json_string("the target is mostly 0, and never below; try --loss "
                                        "poisson for rates, or tweedie for costs"));
    }
}
