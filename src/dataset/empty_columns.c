#include "dataset/empty_columns.h"

#include <string.h>

#include "base/report.h"
#include "dataset/schema.h"
#include "linalg/submatrix.h"

/* With more entries for each column, the work for the columns is slight. */
enum { FEWEST_COLUMNS = 4096, MOST_ENTRIES_PER_COLUMN = 8 };

const steadfit_data *sf_without_empty_columns(const steadfit_data *data, sf_arena *memory) {
    const sf_matrix *x = &data->x;
    if (data->origin == SF_FROM_TABLE || !sf_can_narrow(x) || x->columns < FEWEST_COLUMNS ||
        sf_matrix_entries(x) > MOST_ENTRIES_PER_COLUMN * x->columns) {
        return data;
    }
    steadfit_data *view = SF_NEW(memory, steadfit_data, 1);
    if (view == NULL) {
        return data;
    }
    *view = *data;
    view->wider = data;
    view->x = sf_narrow(x, memory, &view->source_columns);
    return view->x.columns > 0 && 2 * view->x.columns < x->columns ? view : data;
}

double *sf_widen(const steadfit_data *data, const double *numbers, int64_t lines, int64_t each,
                 sf_arena *memory) {
    const int64_t width = data->wider->x.columns;
    double *wide = numbers != NULL ? SF_NEW(memory, double, (lines * width * each)) : NULL;
    for (int64_t line = 0; line < lines && wide != NULL; line++) {
        for (int64_t j = 0; j < data->x.columns; j++, numbers += each) {
            memcpy(wide + (line * width + data->source_columns[j]) * each, numbers,
                   (size_t)each * sizeof *wide);
        }
    }
    return wide;
}

long long sf_column_number(const steadfit_data *data, int64_t column) {
    return sf_source_column(data, column) + (data->schema != NULL ? data->schema->first_index : 0);
}

json_t *sf_data_feature_names(const steadfit_data *data) {
    if (data->wider == NULL) {
        return sf_schema_feature_names(data->schema, data->x.columns);
    }
    json_t *names = json_array();
    for (int64_t j = 0; j < data->x.columns; j++) {
        sf_json_append(&names, json_sprintf("%lld", sf_column_number(data, j)));
    }
    return names;
}
