/* The terminal's summary, laid out as HTML, and what reproduces it. */
#include "report/html/document.h"

enum { MOST_ENTRIES = 50, MOST_LINES = 20, LONGEST_COMMAND = 50000 };

static void show_cells(FILE *out, const json_t *cells, const json_t *numeric, bool are_headings) {
    static const char *const TAGS[2][2] = {{"td", "td class='number'"},
                                           {"th", "th class='number'"}};
    sf_markup(out, "<tr>");
    for (size_t k = 0; k < json_array_size(cells); k++) {
        sf_element(out, TAGS[are_headings][json_is_true(json_array_get(numeric, k))], "%s",
                   sf_shortened(text_of(json_array_get(cells, k))).text);
    }
}

static void show_table(FILE *out, const json_t *table) {
    const json_t *numeric = json_object_get(table, "numeric");
    const json_t *lines = json_object_get(table, "rows");
    const size_t count = json_array_size(lines);
    sf_markup(out, "<div class='scrolls'><table><thead>");
    show_cells(out, json_object_get(table, "headings"), numeric, true);
    sf_markup(out, "<tbody>");
    for (size_t k = 0; k < count && k < MOST_LINES; k++) {
        const size_t line = count > MOST_LINES ? k * (count - 1) / (MOST_LINES - 1) : k;
        show_cells(out, json_array_get(lines, line), numeric, false);
    }
    sf_markup(out, "</table></div>");
    if (count > MOST_LINES) {
        sf_element(out, "p class='note'", "%d evenly spaced lines of %zu", MOST_LINES, count);
    }
}

static void show_entry(FILE *out, const json_t *entry) {
    if (text_at(entry, "heading")[0] != '\0') {
        sf_element(out, "dt", "%s", text_at(entry, "heading"));
    }
    sf_markup(out, "<dd>");
    if (text_at(entry, "text")[0] != '\0') {
        sf_element(out, sf_phrase_of("p class='%s'", text_at(entry, "tone")).text, "%s",
                   text_at(entry, "text"));
    }
    if (has(entry, "table")) {
        show_table(out, json_object_get(entry, "table"));
    }
    sf_markup(out, "</dd>");
}

static void show_level(const sf_document *document, const char *level) {
    sf_markup(document->out, "<dl>");
    for (size_t k = 0; k < json_array_size(document->entries); k++) {
        const json_t *entry = json_array_get(document->entries, k);
        if (strcmp(text_at(entry, "level"), level) == 0) {
            show_entry(document->out, entry);
        }
    }
    sf_markup(document->out, "</dl>");
}

void sf_show_summary(const sf_document *document) {
    show_level(document, "summary");
}

void sf_show_reading(const sf_document *document) {
    FILE *out = document->out;
    const json_t *notes = sf_part(document, "notes");
    const double rows = number_at(document->tree, "rows");
    const double columns = number_at(document->tree, "columns");
    const bool scaled = strcmp(text_at(document->tree, "scale"), "standard") == 0;
    if (sf_is_evaluation(document)) {
        sf_element(out, "p",
                   "The model was measured on %s row%s. The figures hold for new rows only if "
                   "these took no part in its fit.",
                   sf_grouped(rows).text, sf_plural(rows));
    } else {
        sf_element(out, "p", "The model saw %s row%s and %s feature%s, %s.", sf_grouped(rows).text,
                   sf_plural(rows), sf_grouped(columns).text, sf_plural(columns),
                   scaled ? "standardised for the penalty" : "in their own units");
    }
    sf_markup(out, "<ul>");
    for (size_t k = 0; k < json_array_size(notes) && k < MOST_ENTRIES; k++) {
        sf_element(out, "li", "%s", text_of(json_array_get(notes, k)));
    }
    if (json_array_size(notes) > MOST_ENTRIES) {
        sf_element(out, "li", "and %zu more notes", json_array_size(notes) - MOST_ENTRIES);
    }
    sf_markup(out, "</ul>");
}

void sf_show_provenance(const sf_document *document) {
    FILE *out = document->out;
    const json_t *solver = sf_part(document, "solver");
    const double threads = number_at(solver, "threads");
    sf_markup(out, "<dl>");
    if (document->command != NULL) {
        sf_markup(out, "<dt>Command</dt><dd><pre id='command'>");
        sf_escape(out, document->command, LONGEST_COMMAND);
        sf_markup(out, "</pre></dd>");
    }
    sf_markup(out, "<dt>Version</dt>");
    if (sf_is_evaluation(document)) {
        sf_element(out, "dd", "steadfit %s", steadfit_version());
        sf_markup(out, "</dl>");
        return;
    }
    sf_element(out, "dd", "steadfit %s, with %s kernels on %g thread%s", steadfit_version(),
               text_at(solver, "kernels"), threads, sf_plural(threads));
    sf_markup(out, "<dt>Seed</dt>");
    sf_element(out, "dd id='seed'", "%" JSON_INTEGER_FORMAT,
               json_integer_value(sf_part(document, "seed")));
    sf_markup(out, "<dt>Data checksum</dt><dd>");
    if (sf_is_full(document)) {
        sf_element(out, "span id='checksum' class='command'", "%s",
                   text_at(document->tree, "checksum"));
        sf_element(out, "p class='note'",
                   "Of the rows as they were read and encoded, with their targets, weights and "
                   "groups. A rerun on the same data%s shows the same.",
                   has(document->tree, "cluster") ? " and as many ranks" : "");
    } else {
        sf_element(out, "span", "none: " SF_NOT_FULL);
    }
    sf_markup(out, "</dd></dl><details><summary>The fit in detail</summary>");
    show_level(document, "detail");
    sf_markup(out, "</details>");
}

/* ---- Guarantees ------------------------------------------------------------------------ */

/* Each theorem that applies, with its assumptions; then the others, by reason. */

static bool has_status(const json_t *guarantee, const char *status) {
    return strcmp(text_at(guarantee, "status"), status) == 0;
}

static bool shares(const json_t *guarantee, const json_t *other, const char *key) {
    return json_equal(json_object_get(guarantee, key), json_object_get(other, key));
}

/* `earlier` is the last one whose assumptions were listed, or NULL; so is the result. */
static const json_t *show_guarantee(FILE *out, const json_t *guarantee, const json_t *earlier) {
    const json_t *assumptions = json_object_get(guarantee, "assumptions");
    const json_t *remedies = json_object_get(guarantee, "remedies");
    const bool vacuous = true_at(guarantee, "vacuous");
    const bool strong = has_status(guarantee, "proven") && !vacuous;
    sf_element(out, "dt", "%s", text_at(guarantee, "name"));
    sf_markup(out, "<dd>");
    sf_element(out, strong ? "span class='status strong'" : "span class='status'", "%s%s",
               text_at(guarantee, "status"), vacuous ? ", vacuous" : "");
    sf_element(out, "span", "%s", text_at(guarantee, "statement"));
    sf_markup(out, "<ul>");
    if (json_array_size(assumptions) > 1 && shares(guarantee, earlier, "assumptions")) {
        sf_element(out, "li", "assumes the same as %s", text_at(earlier, "name"));
    } else {
        for (size_t k = 0; k < json_array_size(assumptions); k++) {
            sf_element(out, "li", "assumes: %s", text_of(json_array_get(assumptions, k)));
        }
        if (json_array_size(remedies) > 0) {
            sf_element(out, "li", "to prove it: %s", sf_joined(remedies, "; ", SIZE_MAX).text);
        }
        earlier = guarantee;
    }
    sf_markup(out, "</ul></dd>");
    return earlier;
}

/* The names of those that fail for the same reason as this one; empty unless it is their first. */
static sf_phrase sharing_reason(const json_t *guarantees, size_t position) {
    const json_t *guarantee = json_array_get(guarantees, position);
    sf_phrase names = {""};
    for (size_t k = 0; k < json_array_size(guarantees); k++) {
        const json_t *other = json_array_get(guarantees, k);
        if (has_status(other, "none") && shares(guarantee, other, "reason")) {
            if (k < position) {
                break;
            }
            sf_extend(&names, "%s%s", k > position ? ", " : "", text_at(other, "name"));
        }
    }
    return names;
}

void sf_show_guarantees(const sf_document *document) {
    FILE *out = document->out;
    const json_t *guarantees = sf_part(document, "guarantees");
    sf_element(out, "p class='aside'",
               "The charts above are measurements; these are worst-case theorems. One is proven "
               "if the run enforced all that it assumes beyond independent rows, conditional if "
               "it assumes more, and vacuous if its bound is too loose to say anything. A vacuous "
               "bound is no evidence against the model.");
    sf_markup(out, "<dl>");
    const json_t *earlier = NULL;
    for (int vacuous = 0; vacuous < 2; vacuous++) {
        for (size_t k = 0; k < json_array_size(guarantees); k++) {
            const json_t *guarantee = json_array_get(guarantees, k);
            if (!has_status(guarantee, "none") && true_at(guarantee, "vacuous") == vacuous) {
                earlier = show_guarantee(out, guarantee, earlier);
            }
        }
    }
    const char *heading = "<dt>Do not apply</dt>";
    for (size_t k = 0; k < json_array_size(guarantees); k++) {
        const json_t *guarantee = json_array_get(guarantees, k);
        const sf_phrase names = sharing_reason(guarantees, k);
        if (has_status(guarantee, "none") && names.text[0] != '\0') {
            sf_markup(out, "%s", heading);
            sf_element(out, "dd", "%s: %s", names.text, text_at(guarantee, "reason"));
            heading = "";
        }
    }
    sf_markup(out, "</dl>");
}
