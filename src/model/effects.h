/* Which columns matter. A column's effect is the standard deviation, over the rows, of its part of
 * the score. A table's column counts as one, however many features it became. */
#ifndef SF_MODEL_EFFECTS_H
#define SF_MODEL_EFFECTS_H

#include "model/model.h"

/* A list of the strongest, from one pass over the data. `sign_stability` is NULL, or has a number
 * for each feature and output. */
steadfit_status sf_leading_columns(const sf_run *run, const steadfit_model *model,
                                   const steadfit_data *data, const double *sign_stability,
                                   json_t **list);

#endif
