/* Standard errors, and the study of one coefficient. */
#include "base/text.h"
#include "report/text/sections.h"

const char *sf_error_name(const json_t *section) {
    return true_at(section, "penalised") ? "variability" : "standard error";
}

sf_phrase sf_error_method(const json_t *section) {
    return has(section, "clusters") ? sf_phrase_of("jackknife of %s clusters",
                                                   sf_grouped(number_at(section, "clusters")).text)
                                    : sf_phrase_of("%s", text_at(section, "method"));
}

/* "lines 4, 17 and 108 more". A group goes by its first row. */
static sf_phrase name_first(const json_t *focus, const json_t *overturning) {
    enum { NAMED = 3 };
    const json_t *first = json_object_get(overturning, "first");
    const json_t *row = json_array_get(first, 0);
    const char *key = has(row, "id") ? "id" : has(row, "line") ? "line" : "row";
    const bool grouped = strcmp(text_at(focus, "unit"), "groups") == 0;
    const double count = grouped ? number_at(overturning, "found")
                                 : (double)json_array_size(json_object_get(overturning, "rows"));
    sf_phrase names = sf_phrase_of("%s%s%s",
                                   !grouped    ? ""
                                   : count > 1 ? "those of "
                                               : "that of ",
                                   key, sf_plural(count));
    size_t named = 0;
    for (; named < json_array_size(first) && named < NAMED; named++) {
        row = json_array_get(first, named);
        sf_extend(&names, "%s %s", named > 0 ? "," : "",
                  has(row, "id") ? sf_excerpt_of_string(text_at(row, "id")).text
                                 : sf_phrase_of("%.0f", number_at(row, key)).text);
    }
    if (count > (double)named) {
        sf_extend(&names, " and %s more", sf_grouped(count - (double)named).text);
    }
    return names;
}

sf_phrase sf_overturning_phrase(const json_t *focus, const json_t *overturning) {
    const bool is_sign = overturning == json_object_get(focus, "sign");
    const bool was = true_at(focus, "significant");
    const json_t *path = json_object_get(overturning, "path");
    const json_t *last = json_array_get(path, json_array_size(path) - 1);
    const double value = number_at(focus, "coefficient");
    const bool crosses =
        value * number_at(last, "interval_low") < 0 && value * number_at(last, "interval_high") < 0;
    const char *outcome = is_sign   ? "flips its sign"
                          : crosses ? "takes its whole interval across 0"
                          : true_at(focus, "penalised")
                              ? was ? "brings 0 into its interval" : "takes 0 out of its interval"
                          : was ? "ends its significance"
                                : "makes it significant";
    const char *unit = strcmp(text_at(focus, "unit"), "groups") == 0 ? "groups" : "rows";
    const double found = number_at(overturning, "found");
    const double too_few = number_at(overturning, "at_least") - 1;
    sf_phrase phrase =
        has(overturning, "found")
            ? sf_phrase_of("dropping %s of %s %s %s (%s)", sf_grouped(found).text,
                           sf_grouped(number_at(focus, "units")).text, unit, outcome,
                           name_first(focus, overturning).text)
            : sf_phrase_of("no set of up to half of the %s was found that %s", unit, outcome);
    if (too_few >= 1) {
        sf_extend(&phrase, "; no %s can", too_few > 1 ? sf_grouped(too_few).text : "single one");
    } else if (!has(overturning, "found")) {
        sf_extend(&phrase, ", which proves nothing");
    }
    return phrase;
}

void sf_say_focus(sf_summary *summary, const json_t *report) {
    const json_t *focus = json_object_get(report, "focus");
    if (focus == NULL) {
        return;
    }
    sf_phrase text = sf_phrase_of("%s is %s", sf_excerpt_of_string(text_at(focus, "feature")).text,
                                  sf_rounded(number_at(focus, "coefficient")).text);
    if (has(focus, "standard_error")) {
        sf_extend(&text, " (95%% interval %s to %s)",
                  sf_rounded(number_at(focus, "interval_low")).text,
                  sf_rounded(number_at(focus, "interval_high")).text);
    }
    if (true_at(focus, "penalised")) {
        sf_extend(&text, " without its own penalty, and %s in the model",
                  sf_rounded(number_at(focus, "in_model")).text);
    }
    SF_SAY(summary, "Focus", "%s", text.text);
    if (has(focus, "standard_error")) {
        text = sf_phrase_of("%s %s (%s)", sf_error_name(focus),
                            sf_rounded(number_at(focus, "standard_error")).text,
                            sf_error_method(focus).text);
        if (has(focus, "p_value")) {
            sf_extend(&text, "; %s", sf_p_value_phrase(number_at(focus, "p_value"), "p ").text);
        }
        SF_SAY(summary, "", "%s", text.text);
    } else {
        SF_WARN(summary, "", "it has no standard error, as one row or cluster alone settles it");
    }
    SF_SAY(summary, "", "%s", sf_overturning_phrase(focus, json_object_get(focus, "sign")).text);
    if (has(focus, "standard_error")) {
        SF_SAY(summary, "", "%s",
               sf_overturning_phrase(focus, json_object_get(focus, "significance")).text);
    }
}

sf_phrase sf_p_value_phrase(double p, const char *name) {
    return p < 1e-4 ? sf_phrase_of("%s< 0.0001", name)
                    : sf_phrase_of("%s%s%.4f", name, name[0] != '\0' ? "= " : "", p);
}
