/* steadfit_report_html: the page's head, and its sections in order. */
#include <stdlib.h>

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "report/html/assets.h"
#include "report/html/document.h"
#include "report/text/sections.h"

static void show_predictions(const sf_document *document) {
    (sf_class_count(document) > 0 ? sf_show_classification : sf_show_residuals)(document);
}

typedef enum shown_for { ANY_REPORT, AN_AUDIT, A_FOCUS, CURVES, GRADIENT_METHODS } shown_for;

static const struct section {
    const char *id;
    const char *link;
    const char *heading;
    sf_html_section *show;
    shown_for is_for;
} SECTIONS[] = {
    {"summary", "Summary", "Summary", sf_show_summary, ANY_REPORT},
    {"reading", "Data", "How the data was read", sf_show_reading, ANY_REPORT},
    {"predictions", "Predictions", "How well does it predict rows that it has not seen?",
     show_predictions, ANY_REPORT},
    {"penalty", "Penalty", "Is the penalty right?", sf_show_penalty, AN_AUDIT},
    {"training", "Training", "How did training go?", sf_show_gradient_run, GRADIENT_METHODS},
    {"columns", "Columns", "Which columns matter?", sf_show_coefficients, AN_AUDIT},
    {"curves", "Curves", "How do the columns act?", sf_show_terms, CURVES},
    {"focus", "Focus", "How few rows overturn the coefficient?", sf_show_focus, A_FOCUS},
    {"rows", "Rows", "Which rows should be checked?", sf_show_rows, AN_AUDIT},
    {"resampling", "Stability", "Would another sample give the same predictions?",
     sf_show_instability, AN_AUDIT},
    {"guarantees", "Guarantees", "What is proven?", sf_show_guarantees, AN_AUDIT},
    {"provenance", "Reproduce", "How to reproduce this report", sf_show_provenance, ANY_REPORT},
    {0},
};

static bool applies(const struct section *section, const sf_document *document) {
    if (sf_is_evaluation(document)) {
        return section->is_for == ANY_REPORT;
    }
    if (section->is_for == CURVES) {
        return has(document->tree, "terms");
    }
    if (section->is_for == A_FOCUS) {
        return has(document->tree, "focus");
    }
    return section->is_for != GRADIENT_METHODS ||
           strcmp(text_at(sf_part(document, "solver"), "name"), "exact") != 0;
}

static void show_head(const sf_document *document) {
    FILE *out = document->out;
    const char *kind = sf_is_evaluation(document) ? "Evaluation" : "Audit";
    const sf_phrase title =
        has(document->tree, "target")
            ? sf_phrase_of("%s of a model that predicts %s", kind,
                           sf_shortened(text_at(document->tree, "target")).text)
            : sf_phrase_of("%s of a %s model", kind,
                           sf_class_count(document) > 0 ? "classification" : "regression");
    sf_markup(out,
              "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
              "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
              "base-uri 'none'; form-action 'none'; style-src '%s'; script-src '%s'\">\n"
              "<meta name='viewport' content='width=device-width, initial-scale=1'>\n",
              sf_page_css.digest, sf_page_js.digest);
    sf_element(out, "title", "%s", title.text);
    sf_markup(out, "<style>%s</style></head>\n<body><header><p class='brand'>steadfit</p>",
              sf_page_css.text);
    sf_element(out, "h1", "%s", title.text);
    sf_markup(out, "<nav>");
    for (const struct section *section = SECTIONS; section->id != NULL; section++) {
        if (applies(section, document)) {
            sf_markup(out, "<a href='#%s'>%s</a>", section->id, section->link);
        }
    }
    sf_markup(out, "</nav></header>\n");
}

/* False when memory runs out. */
static bool show_document(sf_document document) {
    SF_SCOPED_C_LOCALE(locale);
    show_head(&document);
    sf_markup(document.out, "<main>");
    bool complete = true;
    for (const struct section *section = SECTIONS; section->id != NULL; section++) {
        SF_SCOPED_ARENA(memory);
        if (applies(section, &document)) {
            sf_document own = document;
            own.memory = &memory;
            sf_markup(own.out, "<section id='%s'><h2>%s</h2>\n", section->id, section->heading);
            section->show(&own);
            sf_markup(own.out, "</section>\n");
        }
        complete &= !memory.failed;
    }
    sf_markup(document.out, "</main><script>%s</script></body></html>\n", sf_page_js.text);
    return complete && !ferror(document.out);
}

steadfit_status steadfit_report_html(const steadfit_report *report, const char *command,
                                     char **text, steadfit_error *error) {
    const int64_t rows = steadfit_report_table_length(report, "rows");
    if (text == NULL || rows == 0) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT,
            "a page needs `text`, and the report of an audit, or of an evaluation with --full");
    }
    *text = NULL;
    size_t size = 0;
    const json_t *tree = sf_report_tree(report);
    json_auto_t *entries = sf_summary_entries(tree);
    FILE *out = entries != NULL ? open_memstream(text, &size) : NULL;
    if (out == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const bool complete =
        show_document((sf_document){out, report, tree, entries, command, rows, NULL});
    if (fclose(out) != 0 || !complete || *text == NULL) {
        free(*text);
        *text = NULL;
        return SF_OUT_OF_MEMORY(error);
    }
    return STEADFIT_OK;
}
