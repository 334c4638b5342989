/* The terminal's summary, laid out as HTML, and what reproduces it. */
#include "report/html/document.h"

enum { MOST_ENTRIES = 50, MOST_LINES = 20, LONGEST_COMMAND = 50000 };

static const char NOTES[] = "Notes";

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

/* The notes are left to a section of their own. */
static void show_level(const sf_document *document, const char *level) {
    const char *heading = "";
    sf_markup(document->out, "<dl>");
    for (size_t k = 0; k < json_array_size(document->entries); k++) {
        const json_t *entry = json_array_get(document->entries, k);
        heading = text_at(entry, "heading")[0] != '\0' ? text_at(entry, "heading") : heading;
        if (strcmp(text_at(entry, "level"), level) == 0 && strcmp(heading, NOTES) != 0) {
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
    sf_element(out, "p", "The model saw %s row%s and %s feature%s, %s.", sf_grouped(rows).text,
               sf_plural(rows), sf_grouped(columns).text, sf_plural(columns),
               scaled ? "standardised for the penalty" : "in their own units");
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
