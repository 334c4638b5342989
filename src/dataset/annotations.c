/* Checking and setting what each row carries: its target, its weight and its group. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "base/number.h"
#include "base/text.h"
#include "dataset/dataset.h"

/* Copies a number for each row. Later calls reuse the buffer, so they cannot fail or move it. */
static const double *copy_rows(const steadfit_data *data, const double *numbers,
                               sf_buffer *buffer) {
    buffer->size = 0;
    const bool copied = sf_buffer_append(buffer, numbers, (size_t)data->x.rows * sizeof *numbers);
    return copied ? buffer->start : NULL;
}

steadfit_status steadfit_data_set_targets(steadfit_data *data, const double *targets,
                                          steadfit_error *error) {
    if (data == NULL || targets == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` or `targets` is NULL");
    }
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (!isfinite(targets[row])) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, row %lld: the target is %s", data->name,
                           sf_data_row_number(data, row),
                           isnan(targets[row]) ? "NaN" : "infinite (inf)");
        }
    }
    data->targets = copy_rows(data, targets, &data->storage.targets);
    data->class_names = NULL;
    data->class_name_count = 0;
    return data->targets == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static steadfit_status check_classes(const steadfit_data *data, const int32_t *codes,
                                     int32_t name_count, const char *const *names,
                                     steadfit_error *error) {
    if (data == NULL || codes == NULL || names == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data`, `codes` or `names` is NULL");
    }
    for (int32_t k = 0; k < name_count; k++) {
        if (names[k] == NULL || !sf_is_utf8(names[k], strlen(names[k]))) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "names[%d] is NULL or is not UTF-8", k);
        }
    }
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (codes[row] < 0 || codes[row] >= name_count) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "%s, row %lld: the class code %d is outside the %d names", data->name,
                           sf_data_row_number(data, row), codes[row], name_count);
        }
    }
    return STEADFIT_OK;
}

steadfit_status steadfit_data_set_classes(steadfit_data *data, const int32_t *codes,
                                          int32_t name_count, const char *const *names,
                                          steadfit_error *error) {
    SF_TRY(check_classes(data, codes, name_count, names, error));
    const char **copies = SF_NEW(&data->memory, const char *, name_count);
    for (int32_t k = 0; copies != NULL && k < name_count; k++) {
        copies[k] = sf_arena_copy_text(&data->memory, names[k]);
    }
    sf_buffer *buffer = &data->storage.targets;
    if (data->memory.failed || !sf_buffer_reserve(buffer, (size_t)data->x.rows * sizeof(double))) {
        return SF_OUT_OF_MEMORY(error);
    }
    double *targets = buffer->start;
    for (int64_t row = 0; row < data->x.rows; row++) {
        targets[row] = codes[row];
    }
    data->targets = targets;
    data->class_names = copies;
    data->class_name_count = name_count;
    return STEADFIT_OK;
}

const char *sf_weight_fault(double weight, bool is_count) {
    if (!isfinite(weight)) {
        return "is not finite";
    }
    if (weight < 0) {
        return "is negative";
    }
    return is_count && weight != trunc(weight) ? "is not a whole number" : NULL;
}

static steadfit_status check_weights(const steadfit_data *data, const double *weights,
                                     bool are_counts, steadfit_error *error) {
    const char *noun = are_counts ? "count" : "weight";
    double total = 0;
    for (int64_t row = 0; row < data->x.rows; row++) {
        const char *fault = sf_weight_fault(weights[row], are_counts);
        if (fault != NULL) {
            char number[SF_NUMBER_BYTES];
            sf_format_number(weights[row], number);
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, row %lld: the %s %s %s", data->name,
                           sf_data_row_number(data, row), noun, number, fault);
        }
        total += weights[row];
    }
    total = sf_total(data->cluster, total);
    if (total == 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: every %s is zero", data->name, noun);
    }
    if (!isnormal(total)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: the sum of the %ss is too %s", data->name,
                       noun, total < 1 ? "small" : "large");
    }
    return STEADFIT_OK;
}

steadfit_status sf_data_adopt_weights(steadfit_data *data, const double *weights, bool are_counts,
                                      steadfit_error *error) {
    SF_TRY(check_weights(data, weights, are_counts, error));
    data->weights = weights;
    data->weights_are_counts = are_counts;
    return STEADFIT_OK;
}

steadfit_status steadfit_data_set_weights(steadfit_data *data, const double *weights,
                                          bool are_counts, steadfit_error *error) {
    if (data == NULL || weights == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` or `weights` is NULL");
    }
    SF_TRY(check_weights(data, weights, are_counts, error));
    data->weights = copy_rows(data, weights, &data->storage.weights);
    data->weights_are_counts = are_counts;
    return data->weights == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status steadfit_data_set_groups(steadfit_data *data, const int64_t *keys,
                                         steadfit_error *error) {
    if (data == NULL || keys == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` or `keys` is NULL");
    }
    int32_t *groups = SF_NEW(&data->memory, int32_t, data->x.rows);
    sf_names seen = {0};
    bool numbered = groups != NULL;
    for (int64_t row = 0; numbered && row < data->x.rows; row++) {
        groups[row] = sf_names_add(&seen, (const char *)&keys[row], sizeof *keys);
        numbered = groups[row] >= 0;
    }
    if (numbered) {
        data->groups = groups;
        data->group_count = seen.count;
    }
    sf_names_release(&seen);
    return numbered ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
