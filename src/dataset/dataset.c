#include "dataset/dataset.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/names.h"
#include "base/number.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "dataset/several.h"
#include "dataset/survey.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include <string.h>

steadfit_data *sf_data_create(const char *name) {
    steadfit_data *data = calloc(1, sizeof *data);
    if (data == NULL) {
        return NULL;
    }
    data->name = sf_arena_copy_text(&data->memory, name);
    if (data->name == NULL) {
        steadfit_data_free(data);
        return NULL;
    }
    return data;
}

void steadfit_data_free(steadfit_data *data) {
    if (data == NULL) {
        return;
    }
    sf_data_release_targets(data);
    sf_storage_release(&data->storage);
    sf_schema_free(data->schema);
    sf_buffer_release(&data->mapping);
    json_decref(data->notes);
    json_decref(data->redactions);
    json_decref(data->settings);
    sf_arena_release(&data->memory);
    free(data);
}

steadfit_status sf_data_note(steadfit_data *data, steadfit_error *error, const char *format, ...) {
    if (data->notes == NULL) {
        data->notes = json_array();
    }
    va_list arguments;
    va_start(arguments, format);
    json_t *note = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_array_append_new(data->notes, note) == 0 ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

steadfit_status sf_data_redact_note(steadfit_data *data, steadfit_error *error, const char *format,
                                    ...) {
    if (data->redactions == NULL) {
        data->redactions = json_object();
    }
    const char *note =
        json_string_value(json_array_get(data->notes, json_array_size(data->notes) - 1));
    va_list arguments;
    va_start(arguments, format);
    json_t *redacted = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_object_set_new(data->redactions, note, redacted) == 0 ? STEADFIT_OK
                                                                      : SF_OUT_OF_MEMORY(error);
}

/* ---- The matrix ------------------------------------------------------------------------ */

static steadfit_status name_outside_index(const steadfit_data *data, const sf_matrix *x,
                                          int64_t row, steadfit_error *error) {
    int64_t index = 0;
    for (int64_t k = sf_matrix_start(x, row); k < sf_matrix_start(x, row + 1); k++) {
        index = sf_matrix_index(x, k);
        if (index < 0 || index >= x->columns) {
            break;
        }
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s, row %lld: the index %lld is outside the %lld columns", data->name,
                   sf_data_row_number(data, row), (long long)index, (long long)x->columns);
}

static steadfit_status name_nonfinite_value(const steadfit_data *data, const sf_matrix *x,
                                            int64_t row, steadfit_error *error) {
    const int64_t start = sf_matrix_start(x, row);
    for (int64_t k = start; k < sf_matrix_start(x, row + 1); k++) {
        const double value = sf_matrix_value(x, k);
        if (!isfinite(value)) {
            const int64_t column = sf_matrix_is_sparse(x) ? sf_matrix_index(x, k) : k - start;
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, row %lld, column %lld: the value is %s",
                           data->name, sf_data_row_number(data, row), (long long)column,
                           isnan(value) ? "NaN" : "infinite (inf)");
        }
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s, row %lld: the values are so large that their squares overflow", data->name,
                   sf_data_row_number(data, row));
}

static steadfit_status name_fault(const steadfit_data *data, const sf_matrix *x, sf_survey survey,
                                  steadfit_error *error) {
    if (survey.first_outside_row >= 0) {
        return name_outside_index(data, x, survey.first_outside_row, error);
    }
    return survey.first_nonfinite_row >= 0
               ? name_nonfinite_value(data, x, survey.first_nonfinite_row, error)
               : STEADFIT_OK;
}

static void set_matrix(sf_matrix x, const double *row_squares, bool only_ones,
                       steadfit_data *data) {
    if (!sf_any(data->cluster, !only_ones)) {
        x.value_type = SF_ONES;
    }
    data->x = x;
    data->row_squares = row_squares;
}

steadfit_status sf_data_adopt(const sf_run *run, sf_matrix x, steadfit_data *data) {
    double *row_squares = SF_NEW(&data->memory, double, x.rows);
    if (row_squares == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    x.paged = sf_storage_files(&data->storage);
    sf_survey survey = sf_survey_matrix(run, &x, row_squares);
    if (survey.unordered && survey.first_outside_row < 0) {
        if (!sf_entries_put_in_order(&x, &data->memory)) {
            return SF_OUT_OF_MEMORY(run->error);
        }
        survey = sf_survey_matrix(run, &x, row_squares);
    }
    data->positions_in_file = sf_place_of(data->cluster, x.rows + data->rows_left_out);
    SF_TRY(sf_agree(data->cluster, name_fault(data, &x, survey, run->error), run->error));
    set_matrix(x, row_squares, survey.only_ones, data);
    return STEADFIT_OK;
}

void sf_data_adopt_sound(sf_matrix x, const double *row_squares, bool only_ones,
                         steadfit_data *data) {
    x.paged = sf_storage_files(&data->storage);
    data->positions_in_file = sf_place_of(data->cluster, x.rows + data->rows_left_out);
    set_matrix(x, row_squares, only_ones, data);
}

/* ---- Accessors ------------------------------------------------------------------------- */

int64_t steadfit_data_rows(const steadfit_data *data) {
    return data->x.rows;
}

int64_t steadfit_data_columns(const steadfit_data *data) {
    return data->x.columns;
}

const char *steadfit_data_setting(const steadfit_data *data, const char *name) {
    return json_string_value(json_object_get(data->settings, name));
}

const char *steadfit_data_note(const steadfit_data *data, int32_t index) {
    return index < 0 ? NULL : json_string_value(json_array_get(data->notes, (size_t)index));
}

int64_t sf_data_line_at(const steadfit_data *data, int64_t position) {
    const sf_buffer *lines = &data->storage.lines;
    return lines->size == 0 ? 0 : ((const int64_t *)lines->start)[position];
}

sf_row_name sf_data_name_row(const steadfit_data *data, int64_t row) {
    const long long line = sf_data_line_at(data, sf_data_position(data, row));
    sf_row_name name;
    (void)snprintf(name.text, sizeof name.text, "%s %lld", line > 0 ? "line" : "row",
                   line > 0 ? line : sf_data_row_number(data, row));
    return name;
}

const char *sf_data_id_at(const steadfit_data *data, int64_t position) {
    if (data->all_ids != NULL) {
        return data->all_ids[data->positions_in_file.first + position];
    }
    const int64_t *starts = data->storage.id_starts.start;
    return starts == NULL ? NULL : (const char *)data->storage.id_text.start + starts[position];
}

const char *steadfit_data_row_id(const steadfit_data *data, int64_t row) {
    return row < 0 || row >= data->x.rows ? NULL : sf_data_id_at(data, sf_data_position(data, row));
}

/* An absent array counts as an empty one. */
static uint64_t add_part(uint64_t sum, const void *array, int64_t first, int64_t count,
                         size_t size) {
    return array != NULL ? sf_checksum((const char *)array + first * size, count * size, sum)
                         : sf_checksum("", 0, sum);
}

static uint64_t add_rows(uint64_t sum, const sf_matrix *x, sf_range rows) {
    const int64_t first = sf_matrix_start(x, rows.first);
    const int64_t entries = sf_matrix_start(x, rows.first + rows.count) - first;
    sum = add_part(sum, x->offsets, rows.first, rows.count + 1, x->wide_offsets ? 8 : 4);
    sum = add_part(sum, x->indices, first, entries, x->wide_indices ? 8 : 4);
    return add_part(sum, x->value_type != SF_ONES ? x->values : NULL, first, entries,
                    (size_t)sf_value_size(x));
}

uint64_t sf_data_checksum(const steadfit_data *data) {
    const int64_t rows = data->x.rows;
    const int64_t shape[] = {rows, data->x.columns, data->origin,
                             data->weights_are_counts + data->counts_may_be_copies};
    uint64_t sum = sf_checksum(shape, sizeof shape, 0);
    SF_FOR_EACH_BLOCK (block, &data->x, sf_all_rows(&data->x), SF_BLOCK_ROWS) {
        sum = add_rows(sum, &data->x, block);
    }
    sum = add_part(sum, data->targets, 0, rows, sizeof *data->targets);
    sum = add_part(sum, data->weights, 0, rows, sizeof *data->weights);
    sum = add_part(sum, data->offsets, 0, rows, sizeof *data->offsets);
    sum = add_part(sum, data->groups, 0, rows, sizeof *data->groups);
    sum = add_part(sum, data->fixed_spreads, 0, data->x.columns, sizeof *data->fixed_spreads);
    for (int32_t k = 0; k < data->class_name_count; k++) {
        sum = sf_checksum(data->class_names[k], strlen(data->class_names[k]), sum);
    }
    return sum;
}

/* Whichever process writes a table of the rows needs them all. */
/* ---- Targets, weights and groups ------------------------------------------------------- */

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
    SF_TRY(sf_require_one_reading(data, error));
    SF_TRY(check_weights(data, weights, are_counts, error));
    data->weights = copy_rows(data, weights, &data->storage.weights);
    data->weights_are_counts = are_counts;
    data->counts_may_be_copies = false;
    return data->weights == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status steadfit_data_set_offsets(steadfit_data *data, const double *offsets,
                                          steadfit_error *error) {
    if (data == NULL || offsets == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` or `offsets` is NULL");
    }
    SF_TRY(sf_require_one_reading(data, error));
    if (data->schema != NULL && (data->schema->offset != NULL || data->schema->exposure != NULL)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s has an offset or exposure column, so it takes no other offsets",
                       data->name);
    }
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (!isfinite(offsets[row])) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, %s: the offset is %s", data->name,
                           sf_data_name_row(data, row).text,
                           isnan(offsets[row]) ? "NaN" : "infinite (inf)");
        }
    }
    data->offsets = copy_rows(data, offsets, &data->storage.score_offsets);
    return data->offsets == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status steadfit_data_set_repeats(steadfit_data *data, const double *repeats,
                                          steadfit_error *error) {
    SF_TRY(steadfit_data_set_weights(data, repeats, true, error));
    data->counts_may_be_copies = true;
    return STEADFIT_OK;
}

steadfit_status steadfit_data_set_groups(steadfit_data *data, const int64_t *keys,
                                         steadfit_error *error) {
    if (data == NULL || keys == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` or `keys` is NULL");
    }
    SF_TRY(sf_require_one_reading(data, error));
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
