/* The cautions "leak" and "drift", and a report's "later_rows". */
#include "base/format.h"
#include "dataset/schema.h"
#include "report/json/json.h"

sf_excerpt sf_column_name(const steadfit_data *data, int64_t column) {
    if (data->origin == SF_FROM_TABLE) {
        return sf_excerpt_of_string(data->schema->columns[column].name);
    }
    char number[32];
    (void)snprintf(number, sizeof number, "%lld",
                   (long long)column + (data->schema != NULL ? data->schema->first_index : 0));
    return sf_excerpt_of_string(number);
}

void sf_describe_leaks(const sf_fit *fit, const sf_leaks *leaks, json_t **report) {
    if (leaks->count == 0) {
        return;
    }
    const steadfit_data *data = fit->data;
    sf_column_list list = {0};
    for (int64_t k = 0; k < leaks->count && k < SF_LEAKS_NAMED; k++) {
        sf_list_column_name(&list, sf_column_name(data, leaks->worst[k].column).text,
                            leaks->worst[k].by_blanks ? " (by being missing or not)" : "");
    }
    const bool one = leaks->count == 1;
    sf_add_caution(
        report, "leak",
        json_sprintf("%s%s%s %s the target away; if %s not known before the outcome is, %s",
                     data->origin == SF_FROM_TABLE ? "" : "column ", list.text,
                     leaks->count > SF_LEAKS_NAMED ? " and others" : "",
                     one ? "alone gives" : "each give", one ? "it is" : "they are",
                     data->origin != SF_FROM_TABLE ? (one ? "leave it out" : "leave them out")
                                                   : (one ? "--ignore it" : "--ignore them")));
}

void sf_describe_later_rows(const sf_fit *fit, const sf_later_rows *later, json_t **report) {
    if (later->is_measured) {
        sf_json_set(report, "later_rows", sf_stricter_json(fit, &later->stricter));
    }
    /* With --time the figures allow for it. */
    if (!later->drift.found || fit->spec->time.values != NULL) {
        return;
    }
    const char *column = later->drift.column;
    const char *advice = later->is_measured ? "go by Later" : "New rows flatters";
    sf_add_caution(
        report, "drift",
        column != NULL
            ? json_sprintf("the rows drift with '%s', so %s; see --time",
                           sf_excerpt_of_string(column).text, advice)
            : json_sprintf("the rows drift along their order: if it is that of time, %s", advice));
}
