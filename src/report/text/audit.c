/* The rows to check, an audit's tables, and which columns matter. */
#include "base/report.h"
#include "base/text.h"
#include "model/effects.h"
#include "report/text/sections.h"

enum { ROWS_OF_EACH_KIND = 3, COEFFICIENTS_SHOWN = 10, LONGEST_SHORT_ID = 16 };

static bool is_classifier(const json_t *report) {
    return has(json_object_get(report, "train"), "error");
}

static bool is_grouped(const json_t *report) {
    return strcmp(text_at(json_object_get(report, "loo"), "unit"), "group") == 0;
}

static sf_phrase feature_cell(const json_t *item, const char *key) {
    return has(item, "class")
               ? sf_phrase_of("%s for %s", text_at(item, key), text_at(item, "class"))
               : sf_plain_cell(item, key);
}

/* A row goes by its ID, or else its line, or else its position. A long ID may be cut. */
static sf_phrase place_cell(const json_t *row, const char *key) {
    const bool has_short_id = has(row, "id") && strlen(text_at(row, "id")) <= LONGEST_SHORT_ID;
    const bool named = has_short_id || (strcmp(key, "row") == 0 && has(row, "line"));
    return named || !has(row, key) ? sf_phrase_of("%s", "")
                                   : sf_phrase_of("%.0f", number_at(row, key));
}

#define ROW_COLUMNS                                                                                \
    {"id", "id", sf_plain_cell, false}, {"line", "line", place_cell, true},                        \
        {"row", "row", place_cell, true},                                                          \
        {"actual", "target", sf_plain_cell, !is_classifier(report)}, {                             \
        "held out", "loo_prediction", sf_plain_cell, !is_classifier(report)                        \
    }

static bool leads(const json_t *rows, const json_t *row) {
    for (size_t k = 0; k < json_array_size(rows) && k < ROWS_OF_EACH_KIND; k++) {
        if (number_at(json_array_get(rows, k), "row") == number_at(row, "row")) {
            return true;
        }
    }
    return false;
}

static json_t *with_reason(const json_t *report, const json_t *row) {
    sf_phrase why = {""};
    if (leads(json_object_get(report, "suspects"), row)) {
        const bool is_suspect = true_at(row, "suspect_label") && !sf_lacks_skill(report);
        sf_extend(&why, "%s", is_suspect ? "suspect label" : "badly predicted");
    }
    if (leads(json_object_get(report, "influential"), row)) {
        const char *feature = text_at(json_object_get(row, "moves"), "feature");
        const char *kind = feature[strspn(feature, "0123456789")] == '\0' ? "column " : "";
        sf_extend(&why, "%s%ssways %s%s", why.text[0] != '\0' ? "; " : "",
                  is_grouped(report) ? "its group " : "", feature[0] != '\0' ? kind : "the fit",
                  feature);
    }
    json_t *copy = json_deep_copy(row);
    sf_json_set(&copy, "why", json_string(why.text));
    return copy;
}

void sf_say_rows_to_check(sf_summary *summary, const json_t *report) {
    const json_t *suspects = json_object_get(report, "suspects");
    const json_t *influential = json_object_get(report, "influential");
    if (suspects == NULL) {
        if (has(report, "loo")) {
            SF_ASIDE(summary, "Rows", "steadfit audit names the rows to check");
        }
        return;
    }
    json_auto_t *rows = json_array();
    for (size_t k = 0; k < json_array_size(suspects) && k < ROWS_OF_EACH_KIND; k++) {
        sf_json_append(&rows, with_reason(report, json_array_get(suspects, k)));
    }
    for (size_t k = 0; k < json_array_size(influential) && k < ROWS_OF_EACH_KIND; k++) {
        if (!leads(suspects, json_array_get(influential, k))) {
            sf_json_append(&rows, with_reason(report, json_array_get(influential, k)));
        }
    }
    summary->failed |= rows == NULL;
    const sf_list_column columns[] = {
        ROW_COLUMNS, {"why check it", "why", sf_plain_cell, false}, {0}};
    SF_SAY(summary, "Rows", "%s", json_array_size(rows) > 0 ? "" : "none stands out");
    sf_add_list(summary, rows, json_array_size(rows), columns);
}

/* ---- Details --------------------------------------------------------------------------- */

static sf_phrase interval_cell(const json_t *item, const char *key) {
    const char *high = strcmp(key, "low") == 0 ? "high" : "interval_high";
    return has(item, key) ? sf_phrase_of("%s to %s", sf_digits(number_at(item, key), 3).text,
                                         sf_digits(number_at(item, high), 3).text)
                          : sf_phrase_of("%s", "");
}

static sf_phrase p_value_cell(const json_t *item, const char *key) {
    return has(item, key) ? sf_p_value_phrase(number_at(item, key), "") : sf_phrase_of("%s", "");
}

static void say_errors(sf_summary *summary, const json_t *report) {
    const json_t *errors = json_object_get(report, "standard_errors");
    const sf_list_column columns[] = {
        {"feature", "feature", feature_cell, false},
        {"coefficient", "coefficient", sf_plain_cell, true},
        {sf_error_name(errors), "standard_error", sf_plain_cell, true},
        {"95% interval", "interval_low", interval_cell, true},
        {"p", "p_value", p_value_cell, true},
        {0}};
    if (has(errors, "need")) {
        SF_ASIDE(summary, "", "standard errors need %s", text_at(errors, "need"));
    } else if (errors != NULL) {
        SF_SAY(summary, "", "by %s%s", sf_error_method(errors).text,
               true_at(errors, "penalised") ? "; the penalty's bias is not in the interval" : "");
        const json_t *all = json_object_get(report, "coefficients");
        json_auto_t *known = json_array();
        for (size_t k = 0; k < json_array_size(all); k++) {
            if (has(json_array_get(all, k), "standard_error")) {
                sf_json_append(&known, json_incref(json_array_get(all, k)));
            }
        }
        summary->failed |= known == NULL;
        sf_add_list(summary, known, COEFFICIENTS_SHOWN, columns);
    }
}

static void say_coefficients(sf_summary *summary, const json_t *report) {
    const json_t *coefficients = json_object_get(report, "coefficients");
    const sf_list_column columns[] = {
        {"feature", "feature", feature_cell, false},
        {"coefficient", "coefficient", sf_plain_cell, true},
        {"per sd", "effect", sf_plain_cell, true},
        {"95% of resamples", "low", interval_cell, true},
        {"same sign", "sign_stability", sf_percent_cell, true},
        {has(json_object_get(report, "bootstrap"), "l1") ? "selected" : NULL, "selected",
         sf_percent_cell, true},
        {0}};
    if (json_array_size(coefficients) > 0) {
        SF_SAY(summary, "Features", "those with the largest effects");
        sf_add_list(summary, coefficients, COEFFICIENTS_SHOWN, columns);
        say_errors(summary, report);
    }
}

static sf_phrase move_cell(const json_t *row, const char *key) {
    const json_t *move = json_object_get(row, key);
    if (!has(row, key)) {
        return sf_phrase_of("nothing");
    }
    return sf_phrase_of("%s: %s to %s", feature_cell(move, "feature").text,
                        sf_digits(number_at(move, "coefficient"), 3).text,
                        sf_digits(number_at(move, "without"), 3).text);
}

static void say_rows(sf_summary *summary, const json_t *report, const char *key, const char *title,
                     sf_list_column measure) {
    const json_t *rows = json_object_get(report, key);
    const sf_list_column columns[] = {
        ROW_COLUMNS, measure, {"leaving it out moves", "moves", move_cell, false}, {0}};
    if (json_array_size(rows) > 0) {
        SF_SAY(summary, "Rows", "%s", title);
        sf_add_list(summary, rows, json_array_size(rows), columns);
    }
}

void sf_say_audit_tables(sf_summary *summary, const json_t *report) {
    say_coefficients(summary, report);
    say_rows(summary, report, "influential",
             is_grouped(report) ? "the most influential groups, each by its first row"
                                : "the most influential",
             (sf_list_column){"influence", "influence", sf_plain_cell, true});
    say_rows(summary, report, "suspects", "the worst predicted",
             (sf_list_column){"loss", "loo_loss", sf_plain_cell, true});
}

/* ---- Columns --------------------------------------------------------------------------- */

/* A whole unit may lie far beyond a column's range, and a smaller step then says more. */
static sf_phrase ratio_of(const json_t *column, const char *key) {
    const double largest = 1000;
    const char *condition = text_at(column, "raised_by");
    const bool is_number = strcmp(condition, "higher") == 0 || strcmp(condition, "lower") == 0;
    const double ratio = number_at(column, key);
    const double spread = number_at(column, "effect") / log(ratio);
    double step = 1;
    while (is_number && pow(ratio, step) > largest && step / 10 > spread) {
        step /= 10;
    }
    sf_phrase phrase = sf_phrase_of("%s", sf_ratio_figure(pow(ratio, step)).text);
    if (step < 1) {
        sf_extend(&phrase, " per %g", step);
    }
    return phrase;
}

static sf_phrase direction_of(const json_t *column) {
    sf_phrase phrase = {""};
    if (has(column, "class")) {
        sf_extend(&phrase, "%s when ", sf_excerpt_of_string(text_at(column, "class")).text);
    }
    sf_extend(&phrase, "%s", sf_excerpt_of_string(text_at(column, "raised_by")).text);
    /* A column of their own would not fit beside a class's name. */
    if (has(column, "odds_ratio") && strstr(phrase.text, "many levels") != phrase.text) {
        sf_extend(&phrase, " (odds x%s)", ratio_of(column, "odds_ratio").text);
    }
    return phrase;
}

static sf_phrase direction_heading(const json_t *report, const json_t *first) {
    if (has(first, "class")) {
        return sf_phrase_of("favours");
    }
    return has(report, "positive")
               ? sf_phrase_of("favours %s when",
                              sf_excerpt_of_string(text_at(report, "positive")).text)
               : sf_phrase_of("predicts more when");
}

static sf_phrase trust_in(const json_t *column) {
    if (true_at(column, "could_be_chance")) {
        return sf_phrase_of("could be chance");
    }
    return has(column, "sign_stability")
               ? sf_phrase_of("%.0f%%", floor(100 * number_at(column, "sign_stability") + 1e-9))
               : sf_phrase_of("%s", "");
}

static void say_support(sf_summary *summary, const json_t *report, const char *heading) {
    if (has(report, "support")) {
        SF_SAY(summary, heading, "the lasso keeps %s of the %s features",
               sf_grouped(number_at(report, "support")).text,
               sf_grouped(number_at(report, "columns")).text);
    }
}

void sf_say_columns(sf_summary *summary, const json_t *report) {
    const json_t *columns = json_object_get(report, "leading_columns");
    const json_t *first = json_array_get(columns, 0);
    if (first == NULL) {
        if (columns != NULL) {
            SF_WARN(summary, "Columns", "none has any effect: the model is a constant");
        } else {
            say_support(summary, report, "Columns");
        }
        return;
    }
    SF_SAY(summary, "Columns", "%s", "");
    sf_add_column(summary, "strongest", false);
    sf_add_column(summary, "effect", true);
    sf_add_column(summary, direction_heading(report, first).text, false);
    const bool has_ratios = json_object_get(first, "rate_ratio") != NULL;
    if (has_ratios) {
        sf_add_column(summary, "rate ratio", true);
    }
    const bool resampled = number_at(json_object_get(report, "bootstrap"), "resamples") > 0;
    const size_t shown = (size_t)fmin((double)json_array_size(columns), SF_COLUMNS_IN_A_SUMMARY);
    size_t doubted = 0;
    for (size_t k = 0; k < shown; k++) {
        doubted += true_at(json_array_get(columns, k), "could_be_chance");
    }
    if (resampled || doubted > 0) {
        sf_add_column(summary, resampled ? "resamples agree" : "", resampled);
    }
    for (size_t k = 0; k < shown; k++) {
        const json_t *column = json_array_get(columns, k);
        sf_add_cell(summary, sf_plain_cell(column, "column").text);
        sf_add_cell(summary,
                    sf_aligned(number_at(column, "effect"), number_at(first, "effect")).text);
        sf_add_cell(summary, direction_of(column).text);
        if (has_ratios) {
            sf_add_cell(summary, ratio_of(column, "rate_ratio").text);
        }
        if (resampled || doubted > 0) {
            sf_add_cell(summary, trust_in(column).text);
        }
    }
    if (sf_lacks_skill(report) && doubted < shown) {
        SF_ASIDE(summary, "", "with no skill, any of these may be chance");
    }
    say_support(summary, report, "");
}
