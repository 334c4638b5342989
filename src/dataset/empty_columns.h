/* Hashed features leave most columns empty. Such a column's weight is 0 under any penalty, so a fit
 * does without them, and only its model has them again. */
#ifndef SF_DATASET_EMPTY_COLUMNS_H
#define SF_DATASET_EMPTY_COLUMNS_H

#include "dataset/dataset.h"

/* A view, or the data itself if that would save little. Check `memory`. */
const steadfit_data *sf_without_empty_columns(const steadfit_data *data, sf_arena *memory);

/* Where a column of `x` stood before. One past the last, as for an intercept, stays so. */
static inline int64_t sf_source_column(const steadfit_data *data, int64_t column) {
    if (data->wider == NULL) {
        return column;
    }
    return column < data->x.columns ? data->source_columns[column] : data->wider->x.columns;
}

/* For such a view: turns lines x columns x `each` numbers into those of the wider data, with 0 for
 * the empty columns. NULL stays NULL. Check `memory`. */
double *sf_widen(const steadfit_data *data, const double *numbers, int64_t lines, int64_t each,
                 sf_arena *memory);

/* What the user calls a column of a LIBSVM file or an array. */
long long sf_column_number(const steadfit_data *data, int64_t column);

/* A new list with a string for each column of `x`. NULL when memory runs out. */
json_t *sf_data_feature_names(const steadfit_data *data);

#endif
