/* Each theorem that applies, with its assumptions; then the others, by reason. */
#include "report/html/document.h"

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
