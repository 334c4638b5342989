/* The caution "out-of-range". */
#include <math.h>

#include "base/format.h"
#include "base/tree.h"
#include "report/json/json.h"
#include "report/text/summary.h"

enum { MOST_NAMED = 8, MOST_EXPLAINED = 3 };

static sf_phrase name_of(const steadfit_model *model, const sf_stray *stray) {
    if (stray->column != NULL) {
        return sf_phrase_of("'%s'", sf_excerpt_of_string(stray->column->name).text);
    }
    const long long first_index = model->schema != NULL ? model->schema->first_index : 0;
    return stray->feature < 0 ? sf_phrase_of("the rows' length")
                              : sf_phrase_of("column %lld", stray->feature + first_index);
}

static sf_phrase far_rows(const steadfit_data *data, const sf_stray *stray) {
    const sf_row_name row = sf_data_name_row(data, stray->farthest_row);
    const sf_phrase count = sf_phrase_of("%s rows, as ", sf_grouped((double)stray->far_rows).text);
    const char *lead = stray->far_rows > 1 ? count.text : "";
    if (stray->column != NULL && stray->column->kind == SF_COLUMN_DATE) {
        return sf_phrase_of("%sthe date in %s", lead, row.text);
    }
    return sf_phrase_of("%s%s in %s; training had about %s +- %s", lead,
                        sf_digits(stray->value, 4).text, row.text, sf_digits(stray->center, 3).text,
                        sf_digits(stray->spread, 2).text);
}

static sf_phrase move(const sf_stray *stray, const json_t *features) {
    /* An indicator is 1 above any cut that its share can cross. */
    const bool rose = stray->is_indicator || stray->share > stray->training_share;
    const char *feature = text_of(json_array_get(features, (size_t)stray->feature));
    const sf_phrase where =
        stray->is_indicator
            ? sf_phrase_of("%s", sf_excerpt_of_string(feature).text)
            : sf_phrase_of("%s %s", rose ? "above" : "at most", sf_digits(stray->value, 3).text);
    return sf_phrase_of("%.0f%% are %s, against %.0f%% in training",
                        100 * (rose ? stray->share : 1 - stray->share), where.text,
                        100 * (rose ? stray->training_share : 1 - stray->training_share));
}

void sf_describe_strays(const steadfit_model *model, const steadfit_data *data,
                        const sf_strays *strays, json_t **report) {
    if (strays->count == 0) {
        return;
    }
    SF_SCOPED_C_LOCALE(locale);
    json_auto_t *features =
        sf_model_has_table(model) ? sf_schema_feature_names(model->schema, model->columns) : NULL;
    for (int is_far = 1; is_far >= 0; is_far--) {
        sf_phrase list = {""};
        int count = 0;
        for (const sf_stray *stray = strays->each; stray < strays->each + strays->count; stray++) {
            if ((stray->far_rows > 0) != is_far || ++count > MOST_NAMED) {
                continue;
            }
            sf_extend(&list, "%s%s", count > 1 ? ", " : "", name_of(model, stray).text);
            if (count <= MOST_EXPLAINED) {
                sf_extend(&list, " (%s)",
                          (is_far ? far_rows(data, stray) : move(stray, features)).text);
            }
        }
        if (count > MOST_NAMED) {
            sf_extend(&list, " and %d more", count - MOST_NAMED);
        }
        if (count > 0) {
            sf_add_caution(report, "out-of-range",
                           json_sprintf(is_far ? "values lie far outside what was trained on, in "
                                                 "%s; check their units, and codes for missing"
                                               : "these rows are unlike those that were trained "
                                                 "on, in %s",
                                        list.text));
        }
    }
}
