/* A report's "new_groups" and "later_rows". */
#include "report/json/json.h"

json_t *sf_stricter_json(const sf_fit *fit, const sf_stricter_figures *stricter) {
    static const char *const AS_IN_LOO[] = {"method",   "loss",      "error",      "intervals",
                                            "constant", "has_skill", "heavy_tail", "typical_error",
                                            "auc",      "brier"};
    json_auto_t *loo = sf_loo_json(fit, &stricter->figures, &(sf_generalisation){0});
    json_t *result = loo != NULL ? json_pack("{ss?}", "column", stricter->column) : NULL;
    for (size_t k = 0; k < sizeof AS_IN_LOO / sizeof *AS_IN_LOO; k++) {
        json_t *value = json_object_get(loo, AS_IN_LOO[k]);
        if (value != NULL) {
            sf_json_set(&result, AS_IN_LOO[k], json_incref(value));
        }
    }
    return result;
}
