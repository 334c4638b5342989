/* A table's column that counts 1, 2, 3 is left out. But so may a dose or a temperature run. */
#ifndef SF_DATASET_ROW_ORDER_H
#define SF_DATASET_ROW_ORDER_H

#include "dataset/dataset.h"

/* Fails if such a column is not named like a counter, and the target changes with it. As a
 * predictor it must not be lost, and as a counter of sorted rows it must not be used. */
steadfit_status sf_question_counters(const steadfit_data *data, steadfit_error *error);

#endif
