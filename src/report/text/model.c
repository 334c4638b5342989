/* A saved model: its fit's summary, its options and its coefficients. */
#include "model/model.h"
#include "base/number.h"
#include "base/ranking.h"
#include "dataset/schema.h"
#include "model/ratios.h"
#include "report/json/several.h"
#include "report/text/several.h"
#include "report/text/terms.h"

enum { MOST_LISTED_WHOLE = 1000, LARGEST_LISTED = 30 };

static void say_settings(sf_summary *summary, json_t *settings) {
    sf_phrase line = {""};
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(settings, name, value) {
        if (json_is_boolean(value)) {
            sf_extend(&line, " --%s%s", name, json_is_true(value) ? "" : "=false");
        } else if (json_is_integer(value)) {
            sf_extend(&line, " --%s=%" JSON_INTEGER_FORMAT, name, json_integer_value(value));
        } else if (json_is_real(value)) {
            char number[SF_NUMBER_BYTES];
            sf_format_number(json_real_value(value), number);
            sf_extend(&line, " --%s=%s", name, number);
        } else {
            sf_extend(&line, " --%s=%s", name, text_of(value));
        }
    }
    if (line.text[0] != '\0') {
        SF_SAY(summary, "Options", "%s", line.text + 1);
    }
}

/* Picks the features to list, and returns how many. */
static int choose_features(sf_summary *summary, const steadfit_model *model, sf_ranked *listed) {
    if (model->columns <= MOST_LISTED_WHOLE) {
        for (int64_t j = 0; j < model->columns; j++) {
            listed[j].position = j;
        }
        SF_SAY(summary, "Weights", "in the data's own units");
        return (int)model->columns;
    }
    SF_SCOPED_ARENA(memory);
    double *sizes = SF_NEW(&memory, double, model->columns);
    if (sizes == NULL) {
        summary->failed = true;
        return 0;
    }
    const int32_t outputs = sf_task_outputs(&model->task);
    int64_t used = 0;
    for (int64_t j = 0; j < model->columns; j++) {
        for (int32_t k = 0; k < outputs; k++) {
            sizes[j] += fabs(model->weights[k * model->columns + j]);
        }
        sizes[j] *= model->spreads != NULL ? model->spreads[j] : 1;
        used += sizes[j] > 0;
    }
    const int count = sf_largest(model->columns, sizes, 0, LARGEST_LISTED, listed);
    const sf_phrase part = sf_phrase_of("the largest %d of ", count);
    SF_SAY(summary, "Weights", "%sthe %s that are not 0; --json lists all",
           count < used ? part.text : "", sf_grouped((double)used).text);
    return count;
}

static void say_coefficients(sf_summary *summary, const steadfit_model *model) {
    const int32_t outputs = sf_task_outputs(&model->task);
    sf_ranked listed[MOST_LISTED_WHOLE];
    const int count = choose_features(summary, model, listed);
    sf_add_column(summary, "feature", false);
    for (int32_t k = 0; k < outputs; k++) {
        sf_add_column(summary, outputs > 1 ? model->task.classes.names[k] : "coefficient", true);
    }
    SF_SCOPED_ARENA(memory);
    const sf_ratio *ratios = sf_model_ratios(model, &memory);
    summary->failed |= memory.failed;
    if (ratios != NULL) {
        const bool are_rates = sf_ratio_kind_of(&model->task) == SF_RATE_RATIOS;
        sf_add_column(summary, are_rates ? "rate ratio" : "odds ratio", true);
    }
    sf_add_cell(summary, "(intercept)");
    for (int32_t k = 0; k < outputs; k++) {
        sf_add_cell(summary, sf_phrase_of("%.6g", model->intercepts[k]).text);
    }
    if (ratios != NULL) {
        sf_add_cell(summary, "");
    }
    const bool is_table = model->schema != NULL && model->schema->origin == SF_FROM_TABLE;
    json_auto_t *names = is_table ? sf_schema_feature_names(model->schema, model->columns) : NULL;
    summary->failed |= is_table && names == NULL;
    for (int line = 0; line < count; line++) {
        const int64_t j = listed[line].position;
        const long long index = j + (model->schema != NULL ? model->schema->first_index : 0);
        sf_add_cell(summary, is_table ? text_of(json_array_get(names, (size_t)j))
                                      : sf_phrase_of("%lld", index).text);
        const bool bends = sf_curve_of(&model->terms, j, SF_AXIS_VALUE) != NULL;
        for (int32_t k = 0; k < outputs; k++) {
            sf_add_cell(summary,
                        bends ? "curve"
                              : sf_phrase_of("%.6g", model->weights[k * model->columns + j]).text);
        }
        if (ratios != NULL) {
            sf_add_cell(summary, bends               ? ""
                                 : ratios[j].is_base ? "base"
                                                     : sf_ratio_figure(ratios[j].value).text);
        }
    }
}

static void say_fitted(sf_summary *summary, const steadfit_model *model) {
    say_coefficients(summary, model);
    json_auto_t *terms = sf_terms_json(model);
    summary->failed |= terms == NULL;
    sf_say_terms(summary, terms);
}

static void say_targets(sf_summary *summary, const steadfit_model *model) {
    json_auto_t *trainings = sf_several_trainings_json(model);
    summary->failed |= trainings == NULL;
    sf_say_several(summary, trainings);
    say_settings(summary, model->targets[0]->settings);
    for (int32_t k = 0; k < model->target_count; k++) {
        SF_SAY(summary, "Target", "%s", steadfit_model_target_name(model, k));
        say_fitted(summary, model->targets[k]);
    }
}

void sf_say_model(sf_summary *summary, const steadfit_model *model) {
    if (model->target_count > 0) {
        say_targets(summary, model);
        return;
    }
    if (has(model->training, "train")) {
        sf_say_fit(summary, model->training);
    }
    summary->level = "summary";
    say_settings(summary, model->settings);
    say_fitted(summary, model);
}
