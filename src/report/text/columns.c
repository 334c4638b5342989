/* Which columns matter. */
#include "base/text.h"
#include "report/text/sections.h"

enum { COLUMNS_SHOWN = 5 };

static sf_phrase direction_of(const json_t *column) {
    sf_phrase phrase = {""};
    if (has(column, "class")) {
        sf_extend(&phrase, "%s when ", sf_excerpt_of_string(text_at(column, "class")).text);
    }
    sf_extend(&phrase, "%s", sf_excerpt_of_string(text_at(column, "raised_by")).text);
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

static sf_phrase agreement_of(const json_t *column) {
    return has(column, "sign_stability")
               ? sf_phrase_of("%.0f%%", floor(100 * number_at(column, "sign_stability") + 1e-9))
               : sf_phrase_of("%s", "");
}

static void say_support(sf_page *page, const json_t *report, const char *heading) {
    if (has(report, "support")) {
        SF_SAY(page, heading, "the lasso keeps %s of the %s features",
               sf_grouped(number_at(report, "support")).text,
               sf_grouped(number_at(report, "columns")).text);
    }
}

void sf_say_columns(sf_page *page, const json_t *report) {
    const json_t *columns = json_object_get(report, "leading_columns");
    const json_t *first = json_array_get(columns, 0);
    if (first == NULL) {
        if (columns != NULL) {
            SF_WARN(page, "Columns", "none has any effect: the model is a constant");
        } else {
            say_support(page, report, "Columns");
        }
        return;
    }
    SF_SAY(page, "Columns", "%s", "");
    sf_add_column(page, "strongest", false);
    sf_add_column(page, "effect", true);
    sf_add_column(page, direction_heading(report, first).text, false);
    const bool resampled = number_at(json_object_get(report, "bootstrap"), "resamples") > 0;
    if (resampled) {
        sf_add_column(page, "resamples agree", true);
    }
    for (size_t k = 0; k < json_array_size(columns) && k < COLUMNS_SHOWN; k++) {
        const json_t *column = json_array_get(columns, k);
        sf_add_cell(page, sf_plain_cell(column, "column").text);
        sf_add_cell(page, sf_aligned(number_at(column, "effect"), number_at(first, "effect")).text);
        sf_add_cell(page, direction_of(column).text);
        if (resampled) {
            sf_add_cell(page, agreement_of(column).text);
        }
    }
    if (sf_lacks_skill(report)) {
        SF_ASIDE(page, "", "with no skill, these may be chance");
    }
    say_support(page, report, "");
}
