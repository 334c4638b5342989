/* The --penalty-factors option, as one number for each feature. */
#ifndef SF_FIT_FACTORS_H
#define SF_FIT_FACTORS_H

#include "dataset/dataset.h"

/* The list holds NAME=X items, or else one number for each feature. A name is a feature's, or a
 * table's column, which stands for all its features. One more 1 follows the features' factors,
 * for a design that holds the intercept as a column. */
steadfit_status sf_read_factors(const char *list, const steadfit_data *data, sf_arena *memory,
                                const double **factors, steadfit_error *error);

#endif
