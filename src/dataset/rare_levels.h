/* A level of one row names that row, and its weight's sign is the row's label. So a table's levels
 * of too few rows lose their indicators before a fit, and are then as levels that it never saw. */
#ifndef SF_DATASET_RARE_LEVELS_H
#define SF_DATASET_RARE_LEVELS_H

#include "dataset/schema.h"

/* Accepts NULL. */
bool sf_schema_has_levels(const sf_schema *schema);

/* Counts that take the place of a weight column say how rows are held out, but not that several
 * people share a level. */
static inline bool sf_levels_follow_counts(const steadfit_data *data) {
    return data->weights_are_counts && data->schema->weight == NULL;
}

/* What a row adds to its levels: its count, or 1, or nothing if it has no weight. */
static inline double sf_rows_in(const steadfit_data *data, int64_t row) {
    if (data->weights == NULL) {
        return 1;
    }
    return sf_levels_follow_counts(data) ? data->weights[row] : data->weights[row] > 0;
}

/* What its levels lose when the row is held out, or one copy of it if it is counted. */
static inline double sf_rows_in_one_copy(const steadfit_data *data, int64_t row) {
    return !data->weights_are_counts || sf_levels_follow_counts(data) || data->weights[row] == 1;
}

/* For each of a table's features, the rows of its level in all processes; infinite if it is no
 * level, or one that always stays. `staying` is the share of each row that counts, or NULL for all.
 */
steadfit_status sf_count_level_rows(const sf_run *run, const steadfit_data *data,
                                    const double *staying, double *level_rows);

/* Leaves the column its first so many levels. One without features gets the kind `emptied`. */
void sf_column_keep_levels(sf_column *column, int32_t kept, sf_column_kind emptied);

/* A new schema without the levels of fewer rows, or NULL if there are none. */
steadfit_status sf_schema_without_rare_levels(const sf_run *run, const steadfit_data *data,
                                              const double *staying, int64_t least_rows,
                                              sf_schema **schema);

/* The data without the levels that the schema lacks. The view borrows from all three arguments. It
 * is the data itself unless the schema is the data's own less some levels. */
steadfit_status sf_data_with_levels_of(const sf_run *run, const steadfit_data *data,
                                       sf_schema *schema, sf_arena *memory,
                                       const steadfit_data **view);

#endif
