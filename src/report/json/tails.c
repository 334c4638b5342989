/* Heavy tails, in a fit's held-out figures or in an evaluation. */
#include <math.h>
#include <string.h>

#include "base/format.h"
#include "report/json/json.h"

static const char CODE[] = "heavy-tails";

static const struct {
    const char *name;
    const char *whole; /* that one row has a share of */
} KINDS[] = {[SF_HEAVY_LOSSES] = {"loss", "all the loss"},
             [SF_HEAVY_TARGETS] = {"target", "the target's variance"},
             [SF_HEAVY_PREDICTIONS] = {"prediction", "the predictions' variance"}};

void sf_describe_tail(const sf_tail *tail, json_t **figures, json_t **intervals) {
    if (tail->kind == SF_LIGHT_TAILS) {
        return;
    }
    sf_json_set(figures, "heavy_tail",
                json_pack("{ss so}", "of", KINDS[tail->kind].name, "largest_share",
                          sf_json_number(tail->largest_share)));
    if (!isnan(tail->typical_error.value)) {
        sf_json_set(figures, "typical_error", sf_json_number(tail->typical_error.value));
        sf_json_set(intervals, "typical_error", sf_interval_json(tail->typical_error));
    }
}

static json_t *caution_text(const json_t *figures, const json_t *tail) {
    const char *name = json_string_value(json_object_get(tail, "of"));
    int kind = SF_HEAVY_LOSSES;
    while (kind < SF_HEAVY_PREDICTIONS && strcmp(KINDS[kind].name, name) != 0) {
        kind++;
    }
    const bool has_typical = json_object_get(figures, "typical_error") != NULL;
    return sf_json_format(
        "heavy tails: one row has %.0f%% of %s, so the mean loss on new rows may be far higher; go "
        "by the %s",
        floor(100 * json_number_value(json_object_get(tail, "largest_share"))), KINDS[kind].whole,
        has_typical ? "typical error" : "share that is wrong");
}

void sf_caution_tail(const json_t *figures, json_t **report) {
    const json_t *tail = json_object_get(figures, "heavy_tail");
    json_t *text = tail != NULL ? caution_text(figures, tail) : NULL;
    /* A new list, since an audit's report shares the old one with its model. */
    const json_t *earlier = json_object_get(*report, "cautions");
    json_t *kept = json_array();
    for (size_t k = 0; k < json_array_size(earlier); k++) {
        json_t *caution = json_array_get(earlier, k);
        if (strcmp(json_string_value(json_object_get(caution, "code")), CODE) != 0) {
            sf_json_append(&kept, json_incref(caution));
        }
    }
    const bool is_heavy = tail != NULL;
    sf_json_set(report, "cautions", kept);
    if (is_heavy) {
        sf_add_caution(report, CODE, text);
    }
}
