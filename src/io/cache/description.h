/* What a cache holds besides arrays, as JSON: the data's shape, schema, classes and notes, and
 * what its reading depended on. */
#ifndef SF_IO_CACHE_DESCRIPTION_H
#define SF_IO_CACHE_DESCRIPTION_H

#include "dataset/dataset.h"

/* For data that was read with these options, and for the model unless that is NULL. This and the
 * next return NULL when memory runs out. */
json_t *sf_cache_describe(const steadfit_data *data, const steadfit_options *options,
                          const steadfit_model *model);

/* As much of a model as a reader looks at: the description's "like". */
json_t *sf_model_outline(const steadfit_model *model);

/* The option under which a table keeps its constant columns, or "": the description's
 * "constants_kept_by". */
const char *sf_constants_kept_by(const steadfit_options *options);

/* Gives the data all but its arrays. A description that no release would write is
 * STEADFIT_BAD_DATA; neither failure has a message. */
steadfit_status sf_cache_take_description(json_t *description, steadfit_data *data);

#endif
