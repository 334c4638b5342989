#include "dataset/dataset.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"
#include "dataset/entries.h"
#include "dataset/schema.h"
#include "dataset/survey.h"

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
    sf_storage_release(&data->storage);
    sf_schema_free(data->schema);
    sf_buffer_release(&data->mapping);
    json_decref(data->notes);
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
    x.paged = data->storage.spill != NULL ? &data->storage : NULL;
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
    x.paged = data->storage.spill != NULL ? &data->storage : NULL;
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
