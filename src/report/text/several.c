/* Several targets: a line for each, whatever any of them warns of, and their own summaries as the
 * details. */
#include "report/text/several.h"
#include "base/report.h"

enum { MOST_LINES = 12, MOST_NAMED = 4, MOST_SENTENCES = 6 };

/* ---- The table ------------------------------------------------------------------------- */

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
    if (has(figures, "deviance")) {
        return estimate_of(figures, "deviance", "deviance ", "", sf_rounded);
    }
    if (has(json_object_get(report, "train"), "expected")) {
        return estimate_of(figures, "loss", "deviance ", "", sf_deviance);
    }
    if (has(figures, "rmse")) {
        return estimate_of(figures, "rmse", "RMSE ", "", sf_rounded);
    }
    return strcmp(text_at(report, "loss"), "squared") == 0
               ? estimate_of(figures, "loss", "RMSE ", "", sf_root_mean_square)
               : estimate_of(figures, "loss", "loss ", "", sf_rounded);
}

static sf_phrase held_out_cell(const json_t *report, const char *key) {
    return headline(report, json_object_get(report, key));
}

/* A line has room for one interval. With --time, new rows are the later ones. */
static sf_phrase stricter_cell(const json_t *report, const char *key) {
    if (strcmp(text_at(json_object_get(report, "loo"), "estimator"), "forward") == 0 &&
        strcmp(key, "later_rows") == 0) {
        return sf_phrase_of("%s", "");
    }
    const sf_phrase whole = held_out_cell(report, key);
    const char *interval = strstr(whole.text, " (");
    return interval != NULL ? sf_phrase_of("%.*s", (int)(interval - whole.text), whole.text)
                            : whole;
}

static sf_phrase measured_cell(const json_t *report, const char *key) {
    return headline(report, has(report, key) ? report : NULL);
}

static const json_t *figures_of(const json_t *report) {
    return has(report, "train") ? json_object_get(report, "loo") : report;
}

static sf_phrase explained_cell(const json_t *report, const char *key) {
    return sf_percent_cell(figures_of(report), key);
}

static sf_phrase score_cell(const json_t *report, const char *key) {
    const json_t *figures = figures_of(report);
    return has(figures, key) && !has(figures, "deviance")
               ? sf_phrase_of("%.2f", number_at(figures, key))
               : sf_phrase_of("%s", "");
}

static sf_phrase coverage_cell(const json_t *report, const char *key) {
    const json_t *interval = json_object_get(report, "interval");
    return has(interval, key)
               ? sf_phrase_of("%s at %.10g%%", sf_percent(number_at(interval, key)).text,
                              100 * number_at(interval, "level"))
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
                                      {"explained", "deviance_explained", explained_cell, true},
                                      {"R2", "r2", score_cell, true},
                                      {"AUC", "auc", score_cell, true},
                                      {"covered", "coverage", coverage_cell, true},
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

static void say_whole(sf_summary *summary, const json_t *report) {
    (has(report, "train") ? sf_say_fit : sf_say_evaluation)(summary, report);
}

static void say_typical_error(sf_summary *summary, const json_t *report) {
    sf_say_typical_error(summary, figures_of(report));
}

/* Only where a proof was asked for. */
static void say_proven(sf_summary *summary, const json_t *report) {
    if (has(report, "certify") || sf_has_held_back(report)) {
        sf_say_proven(summary, report);
    }
}

/* What is said below the table, once for all the targets that say it. */
typedef struct topic {
    const char *heading;
    const char *tone;
    sf_section *say;
} topic;

/* With its heading, if that says what it is about. */
static sf_phrase sentence_of(const json_t *entry, const topic *about) {
    const char *heading = text_at(entry, "heading");
    const bool is_bare = heading[0] == '\0' || strcmp(heading, about->heading) == 0 ||
                         strcmp(heading, "Warning") == 0;
    return sf_phrase_of("%s%s%s", is_bare ? "" : heading, is_bare ? "" : " ",
                        text_at(entry, "text"));
}

/* Adds the target's name to the list of each sentence that it says. */
static void gather(const topic *about, const json_t *report, json_t **sentences) {
    json_auto_t *entries = json_array();
    sf_summary own = {.entries = entries, .level = "summary"};
    about->say(&own, report);
    for (size_t k = 0; k < json_array_size(entries); k++) {
        const json_t *entry = json_array_get(entries, k);
        const bool warns = strcmp(text_at(entry, "tone"), "warning") == 0;
        if (strcmp(text_at(entry, "level"), "summary") == 0 &&
            warns == (strcmp(about->tone, "warning") == 0)) {
            const sf_phrase said = sentence_of(entry, about);
            json_t *names = json_incref(json_object_get(*sentences, said.text));
            names = names != NULL ? names : json_array();
            sf_json_append(&names, json_string(text_at(report, "target")));
            /* It moves to the end, so what all say follows what each says. */
            (void)json_object_del(*sentences, said.text);
            sf_json_set(sentences, said.text, names);
        }
    }
    if (own.failed) {
        json_decref(*sentences);
        *sentences = NULL;
    }
}

static void say_topic(sf_summary *summary, const topic *about, const json_t *targets) {
    json_auto_t *sentences = json_object();
    for (size_t k = 0; k < json_array_size(targets); k++) {
        gather(about, json_array_get(targets, k), &sentences);
    }
    summary->failed |= sentences == NULL;
    size_t said = 0;
    const char *sentence = NULL;
    const json_t *names = NULL;
    json_object_foreach(sentences, sentence, names) {
        const bool is_of_all = json_array_size(names) == json_array_size(targets);
        if (is_of_all || said < MOST_SENTENCES) {
            sf_say_in(summary, about->tone, said++ == 0 ? about->heading : "", "%s: %s",
                      is_of_all ? "every target" : sf_joined(names, ", ", MOST_NAMED).text,
                      sentence);
        }
    }
    if (said < json_object_size(sentences)) {
        sf_say_in(summary, about->tone, "", "and %s more; --json has all",
                  sf_grouped((double)(json_object_size(sentences) - said)).text);
    }
}

/* Its own summary becomes details, and its guarantees follow its name. */
static void say_alone(sf_summary *summary, const json_t *report) {
    json_auto_t *entries = json_array();
    sf_summary own = {.entries = entries, .level = "summary"};
    say_whole(&own, report);
    summary->failed |= own.failed;
    summary->level = "summary";
    for (size_t k = 0; k < json_array_size(entries); k++) {
        json_t *entry = json_array_get(entries, k);
        const char *level =
            strcmp(text_at(entry, "level"), "guarantee") == 0 ? "guarantee" : "detail";
        if (strcmp(level, summary->level) != 0) {
            summary->level = level;
            SF_SAY(summary, "Target", "%s", text_at(report, "target"));
        }
        summary->failed |= json_object_set_new(entry, "level", json_string(level)) != 0 ||
                           json_array_append(summary->entries, entry) != 0;
    }
}

void sf_say_several(sf_summary *summary, const json_t *report) {
    static const topic TOPICS[] = {{"Caution", "warning", say_whole},
                                   {"", "plain", say_typical_error},
                                   {"Proven", "plain", say_proven}};
    const json_t *targets = json_object_get(report, "targets");
    const json_t *seconds = json_object_get(report, "seconds");
    say_table(summary, targets);
    for (size_t k = 0; k < sizeof TOPICS / sizeof *TOPICS; k++) {
        say_topic(summary, &TOPICS[k], targets);
    }
    sf_say_notes(summary, report);
    if (seconds != NULL) {
        SF_ASIDE(summary, "Time", "%s; -v gives each target's summary",
                 sf_duration(number_at(seconds, "read") + number_at(seconds, "fit")).text);
    }
    for (size_t k = 0; k < json_array_size(targets); k++) {
        say_alone(summary, json_array_get(targets, k));
    }
}
