/* Several targets in one call. Each is read, fitted, saved, predicted and measured just as it would
 * be alone, by the code that does so for one. */
#ifndef SF_API_SEVERAL_H
#define SF_API_SEVERAL_H

#include "dataset/several.h"
#include "model/model.h"
#include "options/options.h"

/* ---- several_read.c -------------------------------------------------------------------- */

/* A table that can be read more than once. */
typedef struct sf_table_source {
    void *context;
    /* For one target, or one model's. Leaves NULL in `data` if it fails, and always says whether
     * it got as far as finding the target's column. */
    steadfit_status (*read)(void *context, const steadfit_options *options,
                            const steadfit_model *model, steadfit_data **data, bool *has_target,
                            steadfit_error *error);
} sf_table_source;

/* False if one reading is sure to do. */
bool sf_may_read_several(const steadfit_options *options, const steadfit_model *model);

steadfit_status sf_read_each_target(sf_table_source source, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error);

/* ---- several_fit.c --------------------------------------------------------------------- */

/* Fills an empty model. */
steadfit_status sf_fit_targets(const steadfit_data *data, const steadfit_options *options,
                               steadfit_model *model, steadfit_report **report,
                               steadfit_error *error);

steadfit_status sf_evaluate_targets(const steadfit_model *model, const steadfit_data *data,
                                    const steadfit_options *options, steadfit_report **report,
                                    steadfit_error *error);

/* The root of the summed variances, as for classes. */
steadfit_status sf_effects_on_targets(const sf_run *run, const steadfit_model *model,
                                      const steadfit_data *data, double *effects);

#endif
