/* Several targets: a line for each, whatever any of them warns of, and their own summaries as the
 * details. */
#include "report/text/several.h"
#include "base/report.h"

enum { MOST_LINES = 12, MOST_NAMED = 4, MOST_WARNINGS = 6 };

/* ---- The table ------------------------------------------------------------------------- */

static sf_figure root_of_twice(double squared_loss) {
    return sf_rounded(squared_loss < 0 ? 0 : sqrt(2 * squared_loss));
}

static sf_phrase estimate_of(const json_t *figures, const char *key, const char *before,
                             const char *after, sf_figure (*format)(double value)) {
    const json_t *ends = json_object_get(json_object_get(figures, "intervals"), key);
    sf_phrase phrase = sf_phrase_of("%s%s%s", before, format(number_at(figures, key)).text, after);
    if (json_is_array(ends)) {
        const double high = number_of(json_array_get(ends, 1));
        sf_extend(&phrase, " (%s %s%s)", format(number_of(json_array_get(ends, 0))).text,
                  isnan(high) ? "or more" : "to ", isnan(high) ? "" : format(high).text);
    }
    return phrase;
}

/* The one figure that says most, of a fit or an evaluation. */
static sf_phrase headline(const json_t *report, const json_t *figures) {
    if (figures == NULL) {
        return sf_phrase_of("%s", "");
    }
    if (has(report, "classes")) {
        return estimate_of(figures, "error", "", " wrong", sf_percent);
    }
    if (has(figures, "rmse")) {
        return estimate_of(figures, "rmse", "RMSE ", "", sf_rounded);
    }
    return strcmp(text_at(report, "loss"), "squared") == 0
               ? estimate_of(figures, "loss", "RMSE ", "", root_of_twice)
               : estimate_of(figures, "loss", "loss ", "", sf_rounded);
}

static sf_phrase held_out_cell(const json_t *report, const char *key) {
    return headline(report, json_object_get(report, key));
}

/* A line has room for one interval. */
static sf_phrase stricter_cell(const json_t *report, const char *key) {
    const sf_phrase whole = held_out_cell(report, key);
    const char *interval = strstr(whole.text, " (");
    return interval != NULL ? sf_phrase_of("%.*s", (int)(interval - whole.text), whole.text)
                            : whole;
}

static sf_phrase measured_cell(const json_t *report, const char *key) {
    return headline(report, has(report, key) ? report : NULL);
}

static sf_phrase score_cell(const json_t *report, const char *key) {
    const json_t *figures = has(report, "train") ? json_object_get(report, "loo") : report;
    return has(figures, key) ? sf_phrase_of("%.2f", number_at(figures, key))
                             : sf_phrase_of("%s", "");
}

static sf_phrase penalty_cell(const json_t *report, const char *key) {
    return sf_phrase_of("%s", number_at(report, key) > 0 ? sf_digits(number_at(report, key), 3).text
                                                         : "");
}

static void say_table(sf_summary *summary, const json_t *targets) {
    const json_t *first = json_array_get(targets, 0);
    const sf_list_column columns[] = {{"target", "target", sf_plain_cell, false},
                                      {"rows", "rows", sf_count_cell, true},
                                      {"new rows", "loo", held_out_cell, false},
                                      {"new groups", "new_groups", stricter_cell, false},
                                      {"later rows", "later_rows", stricter_cell, false},
                                      {"these rows", "loss_name", measured_cell, false},
                                      {"R2", "r2", score_cell, true},
                                      {"AUC", "auc", score_cell, true},
                                      {"lambda", "lambda", penalty_cell, true},
                                      {"l1", "l1", penalty_cell, true},
                                      {0}};
    const size_t count = json_array_size(targets);
    const bool is_measured = has(first, "loo") || has(first, "loss_name");
    SF_SAY(summary, "Targets", "%s, each with its own model; %s", sf_grouped((double)count).text,
           is_measured ? "95% intervals in brackets"
                       : "new rows are measured only where a penalty is tuned");
    sf_add_list(summary, targets, MOST_LINES, columns);
    if (count > MOST_LINES) {
        SF_SAY(summary, "", "and %s more; --json has all",
               sf_grouped((double)(count - MOST_LINES)).text);
    }
}

/* ---- Each target's own summary --------------------------------------------------------- */

/* With its heading, if that says what it is about. */
static sf_phrase warning_of(const json_t *entry) {
    const char *heading = text_at(entry, "heading");
    const bool is_bare =
        heading[0] == '\0' || strcmp(heading, "Caution") == 0 || strcmp(heading, "Warning") == 0;
    return sf_phrase_of("%s%s%s", is_bare ? "" : heading, is_bare ? "" : " ",
                        text_at(entry, "text"));
}

/* Adds it to `details`, and its name to the list of each sentence that it warns with. */
static void say_alone(sf_summary *details, const json_t *report, json_t **warnings) {
    const size_t first = json_array_size(details->entries);
    details->level = "summary";
    SF_SAY(details, "Target", "%s", text_at(report, "target"));
    (has(report, "train") ? sf_say_fit : sf_say_evaluation)(details, report);
    for (size_t k = first; k < json_array_size(details->entries); k++) {
        json_t *entry = json_array_get(details->entries, k);
        if (strcmp(text_at(entry, "level"), "summary") != 0) {
            continue;
        }
        details->failed |= json_object_set_new(entry, "level", json_string("detail")) != 0;
        if (strcmp(text_at(entry, "tone"), "warning") == 0) {
            const sf_phrase said = warning_of(entry);
            const char *sentence = said.text;
            json_t *names = json_incref(json_object_get(*warnings, sentence));
            names = names != NULL ? names : json_array();
            sf_json_append(&names, json_string(text_at(report, "target")));
            sf_json_set(warnings, sentence, names);
        }
    }
}

static void say_warnings(sf_summary *summary, json_t *warnings, size_t targets) {
    size_t said = 0;
    const char *sentence = NULL;
    const json_t *names = NULL;
    json_object_foreach(warnings, sentence, names) {
        if (said++ < MOST_WARNINGS) {
            SF_WARN(summary, said == 1 ? "Caution" : "", "%s: %s",
                    json_array_size(names) == targets ? "every target"
                                                      : sf_joined(names, ", ", MOST_NAMED).text,
                    sentence);
        }
    }
    if (said > MOST_WARNINGS) {
        SF_WARN(summary, "", "and %s more; --json has all",
                sf_grouped((double)(said - MOST_WARNINGS)).text);
    }
}

void sf_say_several(sf_summary *summary, const json_t *report) {
    const json_t *targets = json_object_get(report, "targets");
    const json_t *seconds = json_object_get(report, "seconds");
    json_auto_t *warnings = json_object();
    json_auto_t *entries = json_array();
    sf_summary details = {.entries = entries};
    for (size_t k = 0; k < json_array_size(targets); k++) {
        say_alone(&details, json_array_get(targets, k), &warnings);
    }
    say_table(summary, targets);
    say_warnings(summary, warnings, json_array_size(targets));
    sf_say_notes(summary, report);
    if (seconds != NULL) {
        SF_ASIDE(summary, "Time", "%s; -v gives each target's summary",
                 sf_duration(number_at(seconds, "read") + number_at(seconds, "fit")).text);
    }
    summary->failed |=
        details.failed || warnings == NULL || json_array_extend(summary->entries, entries) != 0;
}
