#include "model/terms.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "linalg/submatrix.h"
#include "model/model.h"

const char *const sf_axis_names[] = {"value", "weekday", "hour", "season", "levels"};

static int32_t listed_levels(const sf_term_axis *axis) {
    return axis->count - (axis->knots[axis->count - 1] < 0);
}

static double read_level(const sf_term_axis *axis, const sf_matrix *x, int64_t row) {
    const int64_t last = (int64_t)axis->knots[listed_levels(axis) - 1];
    for (int64_t entry = sf_entry_from(x, row, (int64_t)axis->knots[0]);
         entry < sf_matrix_start(x, row + 1) && sf_entry_column(x, row, entry) <= last; entry++) {
        if (sf_matrix_value(x, entry) != 0) {
            return (double)sf_entry_column(x, row, entry);
        }
    }
    return -1;
}

static double cycle(double value, double period) {
    return value - period * floor(value / period);
}

double sf_axis_read(const sf_term_axis *axis, const sf_matrix *x, int64_t row) {
    if (axis->kind == SF_AXIS_LEVELS) {
        return read_level(axis, x, row);
    }
    const double value = sf_matrix_at(x, row, axis->feature);
    switch (axis->kind) {
    case SF_AXIS_WEEKDAY:
        return cycle(floor(value) + 3, 7);
    case SF_AXIS_HOUR:
        return round(cycle(value, 1) * 86400) / 3600;
    case SF_AXIS_SEASON:
        return cycle(value, SF_DAYS_IN_YEAR);
    default:
        return value;
    }
}

double sf_axis_locate(const sf_term_axis *axis, double value) {
    const double *knots = axis->knots;
    const int32_t count = axis->kind == SF_AXIS_LEVELS ? listed_levels(axis) : axis->count;
    int32_t k = 0;
    for (int32_t left = count; left > 1; left -= left / 2) {
        k += knots[k + left / 2] <= value ? left / 2 : 0;
    }
    if (axis->kind == SF_AXIS_LEVELS) {
        return knots[k] == value ? k : count < axis->count ? count : -1;
    }
    const bool between = k + 1 < count && value > knots[0];
    return between ? k + (value - knots[k]) / (knots[k + 1] - knots[k]) : k;
}

int sf_term_cells(const sf_term *term, const sf_matrix *x, int64_t row, int32_t cells[4],
                  double shares[4]) {
    int count = 1;
    cells[0] = 0;
    shares[0] = 1;
    for (const sf_term_axis *axis = term->axes; axis < term->axes + term->axis_count; axis++) {
        const double place = sf_axis_locate(axis, sf_axis_read(axis, x, row));
        if (place < 0) {
            return 0;
        }
        const int32_t knot = (int32_t)place;
        const double beyond = place - knot;
        const int step = beyond > 0 ? 2 : 1;
        for (int k = count - 1, at = k * step; k >= 0; k--, at -= step) {
            const int32_t cell = cells[k] * axis->count + knot;
            const double share = shares[k];
            cells[at + step - 1] = cell + 1;
            shares[at + step - 1] = share * beyond;
            cells[at] = cell;
            shares[at] = share * (1 - beyond);
        }
        count *= step;
    }
    return count;
}

void sf_terms_add(const sf_terms *terms, const sf_matrix *x, int64_t row, int32_t outputs,
                  int64_t width, double *parts) {
    for (int64_t t = 0; t < terms->count; t++) {
        const sf_term *term = &terms->list[t];
        int32_t cells[4];
        double shares[4];
        const int count = sf_term_cells(term, x, row, cells, shares);
        for (int32_t k = 0; k < outputs; k++) {
            double value = 0;
            for (int c = 0; c < count; c++) {
                value += shares[c] * term->values[(int64_t)cells[c] * outputs + k];
            }
            for (int32_t a = 0; a < term->axis_count; a++) {
                parts[term->axes[a].input * width + k] += value / term->axis_count;
            }
        }
    }
}

const sf_term *sf_curve_of(const sf_terms *terms, int64_t feature, sf_reading kind) {
    for (int64_t t = 0; t < terms->count; t++) {
        const sf_term *term = &terms->list[t];
        if (term->axis_count == 1 && term->axes[0].feature == feature &&
            term->axes[0].kind == kind) {
            return term;
        }
    }
    return NULL;
}

/* ---- In a model file --------------------------------------------------------------------- */

json_t *sf_terms_to_json(const steadfit_model *model) {
    json_t *list = json_array();
    for (int64_t t = 0; t < model->terms.count; t++) {
        const sf_term *term = &model->terms.list[t];
        const int64_t size = (int64_t)sf_term_size(term) * sf_task_outputs(&model->task);
        json_t *axes = json_array();
        for (const sf_term_axis *axis = term->axes; axis < term->axes + term->axis_count; axis++) {
            sf_json_append(&axes, json_pack("{sI ss so so}", "input", (json_int_t)axis->input,
                                            "kind", sf_axis_names[axis->kind], "knots",
                                            sf_json_numbers(axis->knots, axis->count), "density",
                                            sf_json_numbers(axis->density, axis->count)));
        }
        json_t *entry =
            json_pack("{so so sf sf}", "axes", axes, "values", sf_json_numbers(term->values, size),
                      "edf", term->edf, "spread", term->spread);
        if (term->errors != NULL) {
            sf_json_set(&entry, "standard_errors", sf_json_numbers(term->errors, size));
        }
        sf_json_append(&list, entry);
    }
    return list;
}

static bool read_numbers(const json_t *list, int64_t count, double *numbers) {
    bool valid = numbers != NULL && (int64_t)json_array_size(list) == count;
    for (int64_t k = 0; valid && k < count; k++) {
        valid = json_is_number(json_array_get(list, (size_t)k));
        numbers[k] = json_number_value(json_array_get(list, (size_t)k));
    }
    return valid;
}

static bool suits_column(const steadfit_model *model, sf_term_axis *axis) {
    if (!sf_model_has_table(model)) {
        axis->feature = axis->input;
        return axis->kind == SF_AXIS_VALUE;
    }
    const sf_column *column = model->schema->columns;
    for (; column < model->schema->columns + axis->input; column++) {
        axis->feature += sf_column_features(column);
    }
    if (axis->kind != SF_AXIS_LEVELS) {
        return axis->kind == SF_AXIS_VALUE ? sf_column_is_numeric(column)
                                           : column->kind == SF_COLUMN_DATE;
    }
    bool valid = column->kind == SF_COLUMN_CATEGORY && listed_levels(axis) > 0;
    for (int32_t k = 0; k < listed_levels(axis); k++) {
        const double level = axis->knots[k] - (double)axis->feature;
        valid &= level == floor(level) && level >= 0 && level < (double)sf_column_features(column);
    }
    return valid;
}

static bool read_axis(json_t *json, const steadfit_model *model, sf_term_axis *axis) {
    json_int_t input = 0;
    const char *kind = NULL;
    json_t *knots = NULL;
    json_t *density = NULL;
    if (json_unpack(json, "{sI ss so so}", "input", &input, "kind", &kind, "knots", &knots,
                    "density", &density) != 0 ||
        input < 0 || input >= steadfit_model_input_count(model) || json_array_size(knots) < 1 ||
        json_array_size(knots) > SF_AXIS_KNOTS) {
        return false;
    }
    *axis = (sf_term_axis){.input = input, .count = (int32_t)json_array_size(knots)};
    while (axis->kind < SF_AXIS_KINDS && strcmp(kind, sf_axis_names[axis->kind]) != 0) {
        axis->kind++;
    }
    bool valid = axis->kind < SF_AXIS_KINDS && read_numbers(knots, axis->count, axis->knots) &&
                 read_numbers(density, axis->count, axis->density);
    const int32_t rising = axis->kind == SF_AXIS_LEVELS ? listed_levels(axis) : axis->count;
    for (int32_t k = 1; k < rising; k++) {
        valid &= axis->knots[k] > axis->knots[k - 1] && isfinite(axis->knots[k] - axis->knots[0]);
    }
    return valid && suits_column(model, axis);
}

static bool read_term(json_t *json, steadfit_model *model, sf_term *term) {
    json_t *axes = NULL;
    json_t *values = NULL;
    json_t *errors = NULL;
    bool valid =
        json_unpack(json, "{so so s?o sF sF}", "axes", &axes, "values", &values, "standard_errors",
                    &errors, "edf", &term->edf, "spread", &term->spread) == 0 &&
        json_array_size(axes) >= 1 && json_array_size(axes) <= 2;
    for (; valid && term->axis_count < (int32_t)json_array_size(axes); term->axis_count++) {
        valid = read_axis(json_array_get(axes, (size_t)term->axis_count), model,
                          &term->axes[term->axis_count]);
    }
    const int64_t size = (int64_t)sf_term_size(term) * sf_task_outputs(&model->task);
    if (!valid || (int64_t)json_array_size(values) != size) {
        return false;
    }
    term->values = SF_NEW(&model->memory, double, size);
    term->errors = errors != NULL ? SF_NEW(&model->memory, double, size) : NULL;
    return read_numbers(values, size, term->values) &&
           (errors == NULL || read_numbers(errors, size, term->errors));
}

steadfit_status sf_terms_from_json(json_t *json, steadfit_model *model, steadfit_error *error) {
    if (json == NULL) {
        return STEADFIT_OK;
    }
    sf_terms *terms = &model->terms;
    terms->list = SF_NEW(&model->memory, sf_term, (int64_t)json_array_size(json));
    bool valid = json_is_array(json) && !model->memory.failed;
    for (; valid && terms->count < (int64_t)json_array_size(json); terms->count++) {
        valid = read_term(json_array_get(json, (size_t)terms->count), model,
                          &terms->list[terms->count]);
    }
    if (model->memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    return valid ? STEADFIT_OK
                 : SF_FAIL(error, STEADFIT_BAD_DATA,
                           "\"terms\" must list curves and pairs of its "
                           "columns, with rising knots and their values");
}
