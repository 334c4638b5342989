/* An audit's standard errors, and its study of one coefficient. */
#include <math.h>

#include "report/json/audit.h"
#include "report/json/json.h"

static void describe_method(const sf_fit *fit, int64_t clusters, double freedom, json_t **section) {
    const sf_penalty *penalty = &fit->problem.penalty;
    sf_json_set(section, "method", json_string(clusters > 0 ? "cluster jackknife" : "HC3"));
    if (clusters > 0) {
        sf_json_set(section, "clusters", json_integer(clusters));
    }
    sf_json_set(section, "freedom", sf_json_number(freedom));
    sf_json_set(section, "penalised", json_boolean(penalty->lambda > 0 || penalty->l1 > 0));
}

json_t *sf_standard_errors_json(const sf_audit *audit) {
    const sf_standard_errors *found = &audit->standard_errors;
    if (found->obstacle != NULL) {
        return json_pack("{ss}", "need", found->obstacle);
    }
    json_t *section = json_pack("{sf}", "confidence", SF_CONFIDENCE);
    describe_method(audit->fit, found->clusters, found->freedom, &section);
    return section;
}

static json_t *count_or_null(double count) {
    return isnan(count) ? json_null() : json_integer((json_int_t)count);
}

static json_t *describe_overturning(const steadfit_data *data, const sf_overturning *found) {
    json_t *rows = json_array();
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (found->dropped[row] > 0) {
            sf_json_append(&rows, json_integer(sf_data_row_number(data, row)));
        }
    }
    json_t *first = json_array();
    for (int k = 0; k < found->first_count; k++) {
        sf_json_append(&first, sf_row_json(data, found->first[k]));
    }
    json_t *path = json_array();
    for (int k = 0; k < found->point_count; k++) {
        const sf_estimate *at = &found->path[k];
        sf_json_append(&path, json_pack("{so so so so}", "dropped", count_or_null(found->sizes[k]),
                                        "coefficient", sf_json_number(at->value), "interval_low",
                                        sf_json_number(at->low), "interval_high",
                                        sf_json_number(at->high)));
    }
    return json_pack("{so so so so so}", "found", count_or_null(found->found), "at_least",
                     count_or_null(found->at_least), "rows", rows, "first", first, "path", path);
}

json_t *sf_focus_json(const sf_audit *audit, const json_t *feature_names) {
    const sf_focus *focus = audit->focus;
    const sf_fit *fit = audit->fit;
    json_t *section = json_pack(
        "{sO so so so so so}", "feature", json_array_get(feature_names, (size_t)focus->feature),
        "coefficient", sf_json_number(focus->coefficient.value), "standard_error",
        sf_json_number(focus->standard_error), "interval_low",
        sf_json_number(focus->coefficient.low), "interval_high",
        sf_json_number(focus->coefficient.high), "in_model",
        sf_json_number(audit->coefficients.values[focus->feature]));
    describe_method(fit, focus->clusters, focus->freedom, &section);
    if (fit->problem.penalty.lambda == 0) {
        const double t = focus->coefficient.value / focus->standard_error;
        sf_json_set(&section, "p_value", sf_json_number(sf_student_tails(t, focus->freedom)));
    }
    sf_json_set(&section, "significant", json_boolean(focus->is_significant));
    sf_json_set(&section, "unit", json_string(focus->unit_name));
    sf_json_set(&section, "units", count_or_null(focus->units));
    sf_json_set(&section, "sign", describe_overturning(fit->data, &focus->sign));
    sf_json_set(&section, "significance", describe_overturning(fit->data, &focus->significance));
    return section;
}
