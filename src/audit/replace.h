/* The replace-one experiment of audit/pairs.h. The penalties, the scaling, the loss's setting, the
 * step sizes and the number of epochs stay those of the run on all rows, as the bounds assume.
 *
 * Both functions give the report's "replace", which is NULL if memory ran out. */
#ifndef SF_AUDIT_REPLACE_H
#define SF_AUDIT_REPLACE_H

#include <jansson.h>

#include "fit/training.h"

steadfit_status sf_replace_rows(const sf_training *training, json_t **section);

/* For a caller's objective, whose run followed `recipe` from `start`. */
steadfit_status sf_replace_objective_rows(const steadfit_objective *objective,
                                          const steadfit_options *options,
                                          const sf_sgd_config *recipe, const double *start,
                                          const sf_run *run, json_t **section);

#endif
