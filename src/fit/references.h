/* Which of a table's categories have a reference level (objective/categories.h), and which. */
#ifndef SF_FIT_REFERENCES_H
#define SF_FIT_REFERENCES_H

#include "fit/fit.h"
#include "objective/categories.h"

/* Those that --reference names, and those that the rest of the specification leaves unpenalised,
 * whose reference is their most frequent level. NULL if there are none. */
steadfit_status sf_choose_references(const steadfit_options *options, const steadfit_data *data,
                                     const sf_spec *spec, sf_arena *memory,
                                     const sf_categories **categories, steadfit_error *error);

/* Sets the model's `unseen` from the solution, before that is used up. */
steadfit_status sf_weigh_unseen_levels(const sf_fit *fit, steadfit_model *model);

#endif
