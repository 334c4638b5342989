#include "report/json/conformal.h"

#include "base/format.h"
#include "base/tree.h"

static const char *units_of(const sf_fit *fit, sf_conformal_method method) {
    const bool is_forward = method == SF_JACKKNIFE && fit->spec->time.values != NULL;
    if (fit->data->groups != NULL) {
        return "rows of new groups";
    }
    return is_forward ? "later rows" : "new rows";
}

void sf_describe_intervals(const sf_fit *fit, const sf_interval_basis *basis, json_t **report) {
    static const char *const METHODS[] = {[SF_JACKKNIFE] = "jackknife",
                                          [SF_SPLIT_CONFORMAL] = "split-conformal",
                                          [SF_RIDGE_CONFORMAL] = "ridge-conformal"};
    if (basis->method == SF_NO_INTERVALS) {
        return;
    }
    const bool is_grouped = fit->data->groups != NULL;
    const bool has_time = fit->spec->time.values != NULL;
    const bool is_forward = basis->method == SF_JACKKNIFE && has_time && !is_grouped;
    const bool drifts = basis->drift.column != NULL; /* a file's order may be no order of time */
    json_t *assumptions = json_array();
    json_t *remedies = json_array();
    sf_json_append(&assumptions,
                   is_forward ? json_string("the next period is as hard to predict as past ones")
                              : json_sprintf("%s are independent draws from one distribution",
                                             is_grouped ? "groups" : "rows"));
    if (basis->method == SF_JACKKNIFE) {
        sf_json_append(&assumptions,
                       sf_json_format("the fit is stable: its loss was %.3g in training, and %.3g "
                                      "on held-out rows",
                                      basis->training_loss, basis->held_out_loss));
    }
    const bool are_independent = !drifts && !basis->has_subjects;
    if (basis->method == SF_JACKKNIFE && are_independent && !has_time) {
        sf_json_append(&remedies, json_string("fit with --hold-back 0.1"));
    }
    if (basis->shaped_encoding) {
        sf_json_append(&assumptions, json_string("the table's encoding is fixed, though the "
                                                 "held-back rows helped to learn it"));
        sf_json_append(&remedies, json_string("read the table itself, not a cache"));
    }
    if (basis->method == SF_SPLIT_CONFORMAL &&
        (fit->spec->resumed != NULL || fit->spec->warm_start != NULL)) {
        sf_json_append(&assumptions,
                       json_string("the starting model never saw the held-back rows"));
        sf_json_append(&remedies, json_string("start from no earlier model"));
    }
    const bool is_proven = json_array_size(assumptions) == 1 && are_independent;
    json_t *entry =
        json_pack("{ss ss ss so so s[]}", "method", METHODS[basis->method], "status",
                  is_proven ? "proven" : "conditional", "holds_for", units_of(fit, basis->method),
                  "assumptions", assumptions, "remedies", remedies, "cautions");
    if ((basis->drift.found || has_time) && !is_forward) {
        sf_add_caution(
            &entry, "drift",
            json_sprintf("the intervals do not allow for time: %slater rows may miss more often",
                         has_time || drifts ? "" : "if the training rows were in its order, "));
    }
    if (basis->has_subjects) {
        sf_add_caution(
            &entry, "subjects",
            json_string(
                "the intervals are for subjects that were trained on; for new ones see --group"));
    }
    sf_json_set(report, "interval", entry);
}

json_t *sf_model_interval_json(const steadfit_model *model, double level) {
    const json_t *kept = json_object_get(model->training, "interval");
    json_t *entry = json_is_object(kept) ? json_deep_copy(kept) : json_object();
    const bool has_classes = model->task.classes.count > 0;
    int32_t open = 0;
    for (int32_t k = 0; k < (has_classes ? model->conformal.lists : 1); k++) {
        open += sf_is_always_open(&model->conformal, k, level);
    }
    json_auto_t *lack =
        has_classes
            ? json_sprintf(", but %d %s in every set", open,
                           open == 1 ? "class had so few held-out rows that it is"
                                     : "classes had so few held-out rows that they are")
            : json_string(", but too few rows were held out for that, so their ends are open");
    sf_json_set(&entry, "level", json_real(level));
    sf_json_set(&entry, "statement",
                sf_json_format("on average the %s for at least %.10g%% of %s%s%s",
                               has_classes ? "sets hold the class" : "intervals hold the target",
                               100 * level, text_at(kept, "holds_for"),
                               has_classes ? ", in each class" : "",
                               open > 0 && lack != NULL ? json_string_value(lack) : ""));
    return entry;
}

json_t *sf_several_intervals_json(json_t *each) {
    json_t *all = json_pack("{sO s[]}", "targets", each, "cautions");
    json_auto_t *seen = json_object();
    for (size_t k = 0; k < json_array_size(each); k++) {
        const json_t *cautions = json_object_get(json_array_get(each, k), "cautions");
        for (size_t c = 0; c < json_array_size(cautions); c++) {
            const json_t *caution = json_array_get(cautions, c);
            if (!has(seen, text_at(caution, "code"))) {
                (void)json_object_set_new(seen, text_at(caution, "code"), json_true());
                sf_add_caution(&all, text_at(caution, "code"),
                               json_string(text_at(caution, "text")));
            }
        }
    }
    return all;
}

void sf_describe_coverage(const steadfit_model *model, const sf_coverage *coverage,
                          json_t **report) {
    if (model->conformal.lists == 0) {
        return;
    }
    const int32_t classes = model->task.classes.count;
    json_t *entry = sf_model_interval_json(model, coverage->level);
    sf_json_set(&entry, "coverage", sf_json_number(coverage->covered.value));
    sf_json_set(&entry, "intervals",
                json_pack("{sf so}", "confidence", SF_CONFIDENCE, "coverage",
                          sf_interval_json(coverage->covered)));
    sf_json_set(&entry, classes > 0 ? "set_size" : "width", sf_json_number(coverage->size));
    if (classes > 0) {
        sf_json_set(&entry, "class_coverage", sf_json_numbers(coverage->by_class, classes));
    }
    sf_json_set(report, "interval", entry);
}
