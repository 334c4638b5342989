/* The replace-one experiment of audit/pairs.h. The penalties, the scaling, the loss's setting, the
 * step sizes and the number of epochs stay those of the run on all rows, as the bounds assume.
 *
 * Both functions give the report's "replace", which is NULL if memory ran out. */
#ifndef SF_AUDIT_REPLACE_H
#define SF_AUDIT_REPLACE_H

#include <jansson.h>

#include "fit/fit.h"

steadfit_status sf_replace_rows(const sf_fit *fit, json_t **section);

/* For a caller's objective, whose run followed `config` from `start`. */
steadfit_status sf_replace_objective_rows(const steadfit_objective *objective, const sf_spec *spec,
                                          const sf_sgd_config *config, const double *start,
                                          const sf_run *run, json_t **section);

#endif
