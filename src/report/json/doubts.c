/* The cautions "leak" and "drift", and a report's "later_rows". */
#include <math.h>

#include "base/format.h"
#include "dataset/schema.h"
#include "report/json/json.h"
#include "report/text/summary.h"

sf_excerpt sf_column_name(const steadfit_data *data, int64_t column) {
    if (data->origin == SF_FROM_TABLE) {
        return sf_excerpt_of_string(data->schema->columns[column].name);
    }
    char number[32];
    (void)snprintf(number, sizeof number, "%lld", sf_column_number(data, column));
    return sf_excerpt_of_string(number);
}

static void describe_pair(const steadfit_data *data, const sf_leaks *leaks, json_t **report) {
    const bool is_table = data->origin == SF_FROM_TABLE;
    sf_add_caution(report, "leak",
                   json_sprintf("the %s of %s'%s' and '%s' gives the target away; if either is not "
                                "known before the outcome is, %s",
                                leaks->joined_by == '+' ? "sum" : "difference",
                                is_table ? "" : "columns ",
                                sf_column_name(data, leaks->worst[0].column).text,
                                sf_column_name(data, leaks->worst[1].column).text,
                                is_table ? "--ignore it" : "leave it out"));
}

void sf_describe_leaks(const sf_fit *fit, const sf_leaks *leaks, json_t **report) {
    if (leaks->count == 0) {
        return;
    }
    const steadfit_data *data = fit->data;
    if (leaks->joined_by != 0) {
        describe_pair(data, leaks, report);
        return;
    }
    sf_column_list list = {0};
    for (int64_t k = 0; k < leaks->count && k < SF_LEAKS_NAMED; k++) {
        sf_list_column_name(&list, sf_column_name(data, leaks->worst[k].column).text,
                            leaks->worst[k].by_blanks ? " (by being missing or not)" : "");
    }
    const bool one = leaks->count == 1;
    sf_add_caution(
        report, "leak",
        json_sprintf("%s%s%s %s the target away; if %s not known before the outcome is, %s",
                     data->origin == SF_FROM_TABLE ? ""
                     : one                         ? "column "
                                                   : "columns ",
                     list.text, leaks->count > SF_LEAKS_NAMED ? " and others" : "",
                     one ? "alone gives" : "each give", one ? "it is" : "they are",
                     data->origin != SF_FROM_TABLE ? (one ? "leave it out" : "leave them out")
                                                   : (one ? "--ignore it" : "--ignore them")));
}

static sf_phrase effect_of_drift(const sf_fit *fit, const sf_later_rows *later) {
    const sf_loss_kind *kind = fit->problem.loss.kind;
    const char *name = kind->quadratic         ? "an RMSE"
                       : sf_has_log_link(kind) ? "a deviance"
                                               : "a loss";
    double figures[] = {later->stricter.figures.loss.value, later->headline_loss};
    for (int k = 0; k < 2; k++) {
        figures[k] =
            kind->quadratic ? sqrt(2 * figures[k]) : (1 + sf_has_log_link(kind)) * figures[k];
    }
    return sf_phrase_of("later rows have %s of %s, not %s", name, sf_rounded(figures[0]).text,
                        sf_rounded(figures[1]).text);
}

void sf_describe_later_rows(const sf_fit *fit, const sf_later_rows *later, json_t **report) {
    if (later->is_measured) {
        sf_json_set(report, "later_rows", sf_stricter_json(fit, &later->stricter));
    }
    if (!later->matters) {
        return;
    }
    const char *column = later->drift.column;
    const sf_phrase effect = later->is_measured ? effect_of_drift(fit, later)
                                                : sf_phrase_of("later rows will fare worse");
    sf_add_caution(report, "drift",
                   column != NULL
                       ? json_sprintf("the rows drift with '%s': %s; see --time",
                                      sf_excerpt_of_string(column).text, effect.text)
                       : json_sprintf("the rows drift along their order; if it is that of time, %s",
                                      effect.text));
}
