#include "render/columns.h"
#include "render/layout.h"
#include "render/render.h"
#include "tree.h"

enum { COEFFICIENTS_SHOWN = 8, ROWS_SHOWN = 5 };

static cell_text feature_cell(const json_t *entry, const char *key) {
    return has(entry, "class") ? cell_of("%s for %s", text_at(entry, key), text_at(entry, "class"))
                               : plain_cell(entry, key);
}

static cell_text interval_cell(const json_t *entry, const char *key) {
    return has(entry, key) ? cell_of("%s to %s", digits(number_at(entry, "low"), 3).text,
                                     digits(number_at(entry, "high"), 3).text)
                           : cell_of("%s", "");
}

static void render_coefficients(const json_t *report) {
    const list_column columns[] = {
        {"feature", "feature", feature_cell, true},
        {"coefficient", "coefficient", plain_cell, false},
        {"per sd", "effect", plain_cell, false},
        {"95% of resamples", "low", interval_cell, false},
        {"same sign", "sign_stability", percent_cell, false},
        {has(json_object_get(report, "bootstrap"), "l1") ? "selected" : NULL, "selected",
         percent_cell, false},
        {0}};
    print_list("Columns that matter most", json_object_get(report, "coefficients"),
               COEFFICIENTS_SHOWN, columns);
}

static cell_text line_cell(const json_t *entry, const char *key) {
    return has(entry, "id") ? cell_of("%s", "") : cell_of("%.0f", number_at(entry, key));
}

static cell_text move_cell(const json_t *entry, const char *key) {
    const json_t *move = json_object_get(entry, key);
    if (!has(entry, key)) {
        return cell_of("%s", "nothing");
    }
    return cell_of("%s: %s to %s", feature_cell(move, "feature").text,
                   digits(number_at(move, "coefficient"), 3).text,
                   digits(number_at(move, "without"), 3).text);
}

static void render_rows(const json_t *report, const char *key, const char *title,
                        list_column measure) {
    const list_column columns[] = {{"id", "id", plain_cell, true},
                                   {"line", "line", line_cell, false},
                                   {"target", "target", plain_cell, true},
                                   {"held out", "loo_prediction", plain_cell, true},
                                   measure,
                                   {"leaving it out moves", "moves", move_cell, true},
                                   {0}};
    print_list(title, json_object_get(report, key), ROWS_SHOWN, columns);
}

void render_audit(const json_t *report) {
    render_fit(report);
    render_coefficients(report);
    const bool grouped = strcmp(text_at(json_object_get(report, "loo"), "unit"), "group") == 0;
    render_rows(report, "influential",
                grouped ? "Most influential groups, each by its first row"
                        : "Most influential rows",
                (list_column){"influence", "influence", plain_cell, false});
    render_rows(report, "suspects",
                has(json_object_get(report, "train"), "error") ? "Most probably mislabelled rows"
                                                               : "Worst predicted rows",
                (list_column){"loss", "loo_loss", plain_cell, false});
    render_bootstrap(report);
    render_replace(report);
}
