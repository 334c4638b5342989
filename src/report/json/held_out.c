/* Held-out figures: a report's "loo". */
#include <math.h>

#include "report/json/amounts.h"
#include "report/json/json.h"

static const char *const METHOD_NAMES[] = {[SF_HELD_OUT_EXACT] = "exact",
                                           [SF_HELD_OUT_BRACKETED] = "bracketed",
                                           [SF_HELD_OUT_APPROXIMATE] = "approximate",
                                           [SF_HELD_OUT_K_FOLD] = "k-fold"};

static json_t *ends_of(double low, double high) {
    return isfinite(low) && isfinite(high) ? json_pack("[ff]", low, high) : json_null();
}

json_t *sf_interval_json(sf_estimate estimate) {
    const bool known = !isnan(estimate.low) && !isnan(estimate.high);
    return known ? json_pack("[oo]", sf_json_number(estimate.low), sf_json_number(estimate.high))
                 : json_null();
}

static void describe_method(const sf_held_out *basis, json_t **loo) {
    sf_json_set(loo, "estimator", json_string(basis->estimator));
    if (basis->method == SF_HELD_OUT_BRACKETED) {
        sf_json_set(loo, "loss_bracket", ends_of(basis->loss_low, basis->loss_high));
    }
    if (basis->method == SF_HELD_OUT_K_FOLD) {
        sf_json_set(loo, "folds", json_integer(basis->folds));
        sf_json_set(loo, "folds_fitted", json_integer(basis->folds_fitted));
    }
    sf_json_set(loo, "refitted", json_integer(basis->refitted));
    if (basis->rescaled > 0) {
        sf_json_set(loo, "rescaled", json_integer(basis->rescaled));
    }
    if (basis->checked > 0) {
        sf_json_set(loo, "check",
                    json_pack("{sI so so}", "refits", (json_int_t)basis->checked, "score_error",
                              sf_json_number(basis->check_score_rms), "loss_error",
                              sf_json_number(basis->check_loss_error)));
    }
}

static json_t *alone_classes(const sf_classes *classes, const sf_held_out_figures *figures) {
    json_t *names = json_array();
    for (int32_t k = 0; k < classes->count; k++) {
        if (figures->alone_classes[k]) {
            sf_json_append(&names, json_string(classes->names[k]));
        }
    }
    return names;
}

static void describe_generalisation(const sf_generalisation *generalisation, json_t **loo) {
    static const char *const GRADES[] = {[SF_OVERFIT_NONE] = "none",
                                         [SF_OVERFIT_SLIGHT] = "slight",
                                         [SF_OVERFIT_MODERATE] = "moderate",
                                         [SF_OVERFIT_LARGE] = "large"};
    if (generalisation->has_r2) {
        sf_json_set(loo, "r2", sf_json_number(generalisation->r2));
    }
    sf_json_set(loo, "overfit",
                generalisation->overfit == SF_OVERFIT_UNGRADED
                    ? json_null()
                    : json_pack("{ss sf}", "grade", GRADES[generalisation->overfit], "share_lost",
                                generalisation->share_lost));
}

static void describe_risk(const sf_risk_figures *risk, json_t **loo, json_t **intervals,
                          json_t **constant) {
    sf_describe_discrimination(&risk->ranking, risk->mean_probability, risk->positive_share, loo,
                               intervals);
    sf_json_set(loo, "precision", sf_json_number(sf_precision(risk->answers)));
    sf_json_set(loo, "recall", sf_json_number(sf_recall(risk->answers)));
    sf_json_set(loo, "f1", sf_json_number(sf_f1(risk->answers)));
    if (!isnan(risk->brier)) {
        sf_json_set(loo, "brier", sf_json_number(risk->brier));
        sf_json_set(constant, "brier",
                    sf_json_number(risk->positive_share * (1 - risk->positive_share)));
    }
}

json_t *sf_loo_json(const sf_fit *fit, const sf_held_out_figures *figures,
                    const sf_generalisation *generalisation) {
    json_t *loo = json_pack("{ss ss ss so}", "method", METHOD_NAMES[figures->basis.method], "how",
                            figures->basis.how, "unit", figures->by_groups ? "group" : "row",
                            "loss", sf_json_number(figures->loss.value));
    json_t *intervals =
        json_pack("{sf so}", "confidence", SF_CONFIDENCE, "loss", sf_interval_json(figures->loss));
    json_t *constant = json_pack("{so}", "loss", sf_json_number(figures->constant_loss));
    if (fit->spec->task.classes.count > 0) {
        sf_json_set(&loo, "error", sf_json_number(figures->error.value));
        sf_json_set(&loo, "errors", sf_json_number(figures->errors));
        sf_json_set(&loo, "error_is_chance", json_boolean(figures->error_is_chance));
        sf_json_set(&intervals, "error", sf_interval_json(figures->error));
        sf_json_set(&constant, "error", sf_json_number(figures->constant_error));
    }
    if (fit->spec->task.classes.count == 2) {
        describe_risk(&figures->risk, &loo, &intervals, &constant);
    }
    sf_describe_tail(&figures->tail, &loo, &intervals);
    sf_json_set(&loo, "standard_error", sf_json_number(figures->standard_error));
    sf_json_set(&loo, "intervals", intervals);
    sf_json_set(&loo, "stability", sf_json_number(figures->loss.value - sf_fit_loss(fit)));
    sf_json_set(&loo, "constant", constant);
    sf_json_set(&loo, "has_skill", json_boolean(figures->has_skill));
    describe_method(&figures->basis, &loo);
    if (figures->alone_rows > 0) {
        sf_json_set(&loo, "alone",
                    json_pack("{sI so}", "rows", (json_int_t)figures->alone_rows, "classes",
                              alone_classes(&fit->spec->task.classes, figures)));
    }
    if (sf_has_log_link(fit->spec->task.loss)) {
        sf_json_set(&loo, "deviance_explained", sf_json_number(generalisation->r2));
        sf_describe_amounts(figures->amounts, &loo);
    }
    describe_generalisation(generalisation, &loo);
    return loo;
}
