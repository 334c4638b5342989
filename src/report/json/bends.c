/* The caution "curves", and a report's "curves_would_cut". */
#include <math.h>

#include "dataset/schema.h"
#include "report/json/json.h"

static json_t *where_it_bends(const steadfit_data *data, const sf_bends *bends) {
    const bool is_table = data->origin == SF_FROM_TABLE;
    const bool one = bends->curve_count == 1;
    sf_column_list curves = {0};
    for (int k = 0; k < bends->curve_count; k++) {
        sf_list_column_name(&curves, sf_column_name(data, bends->curves[k]).text, "");
    }
    const char *noun = is_table ? "" : bends->curve_count > 1 ? "columns " : "column ";
    const char *verb = one ? "bends" : "bend";
    if (!bends->has_pair) {
        return json_sprintf("%s%s %s", noun, curves.text, verb);
    }
    const sf_excerpt a = sf_column_name(data, bends->pair[0]);
    const sf_excerpt b = sf_column_name(data, bends->pair[1]);
    return bends->curve_count == 0
               ? json_sprintf("%s'%s' interacts with '%s'", noun, a.text, b.text)
               : json_sprintf("%s%s %s, and '%s' interacts with '%s'", noun, curves.text, verb,
                              a.text, b.text);
}

void sf_describe_bends(const sf_fit *fit, const sf_bends *bends, json_t **report) {
    if (bends->is_estimated) {
        sf_json_set(report, "curves_would_cut", json_real(bends->cut));
    }
    if (bends->curve_count == 0 && !bends->has_pair) {
        return;
    }
    json_t *where = where_it_bends(fit->data, bends);
    sf_add_caution(report, "curves",
                   where == NULL
                       ? NULL
                       : json_sprintf("--curves auto --pairs auto would cut the %s by about %.0f%% "
                                      "or more: %s",
                                      fit->problem.loss.kind->quadratic ? "error" : "loss",
                                      5 * floor(20 * bends->cut), json_string_value(where)));
    json_decref(where);
}
