/* Data with several targets. Each is fitted and measured alone, on a view that has only that one.
 */
#ifndef SF_DATASET_SEVERAL_H
#define SF_DATASET_SEVERAL_H

#include "dataset/dataset.h"

/* With neither `values` nor `reading`, it is the data's own target. */
typedef struct sf_target {
    const char *name;
    const double *values; /* a caller's, for the data's own rows, */
    const char *const *class_names;
    int32_t class_name_count;
    steadfit_data *reading; /* or the source as it is read for this target, which is owned */
} sf_target;

static inline int32_t sf_data_target_count(const steadfit_data *data) {
    return (int32_t)(data->several.size / sizeof(sf_target));
}

static inline const sf_target *sf_data_target(const steadfit_data *data, int32_t position) {
    return (const sf_target *)data->several.start + position;
}

/* It borrows from the data. Data without a list of targets serves for any position. */
steadfit_data sf_data_of_target(const steadfit_data *data, int32_t position);

/* Takes the reading over, even if it fails. That is NULL for the data's own. */
steadfit_status sf_data_add_reading(steadfit_data *data, const char *name, steadfit_data *reading,
                                    steadfit_error *error);

/* For what sets something of each row, which other readings would not get. */
steadfit_status sf_require_one_reading(const steadfit_data *data, steadfit_error *error);

void sf_data_release_targets(steadfit_data *data);

#endif
