/* Curves and pairs, by the names of their columns. */
#include <math.h>

#include "base/format.h"
#include "base/ranking.h"
#include "dataset/schema.h"
#include "fit/terms/terms.h"
#include "report/json/json.h"

static json_t *name_of(const sf_schema *schema, const sf_term_axis *axis) {
    return schema != NULL && schema->origin == SF_FROM_TABLE
               ? json_string(schema->columns[axis->input].name)
               : json_sprintf("%lld", (long long)axis->input + (schema ? schema->first_index : 0));
}

static json_t *levels_of(const sf_column *column, const sf_term_axis *axis) {
    json_t *levels = json_array();
    for (int32_t k = 0; k < axis->count; k++) {
        const int64_t level = (int64_t)axis->knots[k] - axis->feature;
        const bool is_missing = column->marks_missing && level == sf_column_features(column) - 1;
        sf_json_append(&levels, json_string(level < 0                     ? "(the rest)"
                                            : level < column->level_count ? column->levels[level]
                                            : is_missing                  ? "(missing)"
                                                                          : "(other)"));
    }
    return levels;
}

static json_t *axis_json(const sf_schema *schema, const sf_term_axis *axis) {
    json_auto_t *column = name_of(schema, axis);
    const bool has_levels = axis->kind == SF_AXIS_LEVELS;
    const bool is_part = !has_levels && axis->kind != SF_AXIS_VALUE;
    const bool is_date = schema != NULL && schema->origin == SF_FROM_TABLE &&
                         schema->columns[axis->input].kind == SF_COLUMN_DATE;
    const char *unit = is_part ? sf_axis_names[axis->kind] : is_date ? "date" : NULL;
    return json_pack("{so ss* so so}", "name",
                     is_part && column != NULL ? json_sprintf("%s:%s", json_string_value(column),
                                                              sf_axis_names[axis->kind])
                                               : json_incref(column),
                     "unit", unit, has_levels ? "levels" : "knots",
                     has_levels ? levels_of(&schema->columns[axis->input], axis)
                                : sf_json_numbers(axis->knots, axis->count),
                     "density", sf_json_numbers(axis->density, axis->count));
}

static json_t *of_output(const sf_term *term, const double *values, int32_t outputs, int32_t k) {
    json_t *list = json_array();
    for (int64_t cell = 0; cell < sf_term_size(term); cell++) {
        sf_json_append(&list, sf_json_number(values[cell * outputs + k]));
    }
    return list;
}

static json_t *term_json(const steadfit_model *model, const sf_term *term, int32_t output) {
    const int32_t outputs = sf_task_outputs(&model->task);
    json_t *columns = json_array();
    json_t *axes = json_array();
    for (const sf_term_axis *axis = term->axes; axis < term->axes + term->axis_count; axis++) {
        sf_json_append(&columns, name_of(model->schema, axis));
        sf_json_append(&axes, axis_json(model->schema, axis));
    }
    json_t *entry = json_pack("{so ss* sf sf so so}", "columns", columns, "class",
                              outputs > 1 ? model->task.classes.names[output] : NULL, "edf",
                              term->edf / outputs, "spread", term->spread / sqrt(outputs), "axes",
                              axes, "values", of_output(term, term->values, outputs, output));
    if (term->errors != NULL) {
        sf_json_set(&entry, "standard_errors", of_output(term, term->errors, outputs, output));
    }
    return entry;
}

json_t *sf_terms_json(const steadfit_model *model) {
    SF_SCOPED_ARENA(memory);
    const sf_terms *terms = &model->terms;
    double *keys = SF_NEW(&memory, double, terms->count);
    for (int64_t t = 0; t < terms->count && keys != NULL; t++) {
        keys[t] = -terms->list[t].spread;
    }
    const sf_ranked *order = keys != NULL ? sf_rank(terms->count, keys, &memory) : NULL;
    json_t *list = order != NULL ? json_array() : NULL;
    for (int64_t t = 0; t < terms->count && order != NULL; t++) {
        for (int32_t k = 0; k < sf_task_outputs(&model->task); k++) {
            sf_json_append(&list, term_json(model, &terms->list[order[t].position], k));
        }
    }
    return list;
}

/* Where a curve is high for one output: at an end, if it mostly rises or falls. */
static json_t *shape_of(const sf_term_axis *axis, const double *values, int32_t outputs,
                        bool is_date) {
    const double MOSTLY = 0.85; /* as a correlation with the rank */
    const double SLIGHT = 0.2;  /* a rise at the other end, as a share of the whole */
    double below = 0;
    double rise = 0;
    double square = 0;
    int64_t peak = 0;
    int64_t trough = 0;
    for (int64_t k = 0; k < axis->count; k++) {
        const double value = values[k * outputs];
        rise += axis->density[k] * value * (below + axis->density[k] / 2);
        square += axis->density[k] * value * value;
        peak = value > values[peak * outputs] ? k : peak;
        trough = value < values[trough * outputs] ? k : trough;
        below += axis->density[k];
    }
    if (axis->kind != SF_AXIS_VALUE) {
        return json_sprintf("depends on the %s", sf_axis_names[axis->kind]);
    }
    const int64_t last = axis->count - 1;
    const bool peaks_inside = peak > 0 && peak < last;
    const double climb = values[peak * outputs] - values[trough * outputs];
    const double other_climb = values[(last - peak) * outputs] - values[trough * outputs];
    const bool is_monotone = !peaks_inside && other_climb < SLIGHT * climb;
    if (is_monotone || fabs(rise) > MOSTLY * sqrt(square / 12)) {
        static const char *const DIRECTIONS[2][2] = {{"lower", "higher"}, {"earlier", "later"}};
        return json_sprintf("%s, on a curve",
                            DIRECTIONS[is_date][is_monotone ? peak > 0 : rise > 0]);
    }
    return is_date ? json_string("depends on the date")
                   : sf_json_format("%s %.4g, on a curve", peaks_inside ? "near" : "far from",
                                    axis->knots[peaks_inside ? peak : trough]);
}

json_t *sf_bent_column_json(const steadfit_model *model, const sf_leading_column *leader,
                            json_t *name) {
    const sf_term *term = leader->term;
    const int32_t outputs = sf_task_outputs(&model->task);
    json_t *entry = json_pack("{so so}", "column", name, "effect", sf_json_number(leader->effect));
    int32_t output = 0;
    double most = 0;
    for (int32_t k = 0; k < outputs; k++) {
        double square = 0;
        for (int64_t cell = 0; cell < sf_term_size(term); cell++) {
            square += pow(term->values[cell * outputs + k], 2);
        }
        output = square > most ? k : output;
        most = fmax(most, square);
    }
    if (term->axis_count == 2) {
        json_auto_t *other =
            name_of(model->schema, &term->axes[term->axes[0].feature <= leader->feature &&
                                               leader->feature < term->axes[1].feature]);
        sf_json_set(&entry, "raised_by",
                    other ? json_sprintf("depends on %s", json_string_value(other)) : NULL);
    } else {
        const bool is_date = leader->column != NULL && leader->column->kind == SF_COLUMN_DATE;
        sf_json_set(&entry, "raised_by",
                    shape_of(&term->axes[0], term->values + output, outputs, is_date));
    }
    if (outputs > 1) {
        sf_json_set(&entry, "class", json_string(model->task.classes.names[output]));
    }
    return entry;
}

void sf_describe_basis(const sf_fit *fit, json_t **report) {
    if (fit->beaten_terms_loss > 0) {
        sf_add_note(report,
                    sf_json_format("the model is linear, as curves and pairs did no better: their "
                                   "held-out loss was %.4g, against %.4g",
                                   fit->beaten_terms_loss, fit->held_out->loss.value));
    }
    if (fit->basis == NULL) {
        return;
    }
    json_int_t counts[2] = {0};
    for (int64_t t = 0; t < fit->basis->terms.count; t++) {
        counts[fit->basis->terms.list[t].axis_count - 1]++;
    }
    sf_json_set(report, "smoothing",
                json_pack("{sI sI sI sf sf}", "curves", counts[0], "pairs", counts[1],
                          "coefficients", (json_int_t)sf_problem_size(&fit->problem), "edf",
                          fit->basis->freedom, "edf_of_choices", fit->basis->flattery));
}
