/* --min-level-rows: the data that a fit sees, which has only the levels that its model may name. */
#ifndef SF_FIT_FREQUENT_LEVELS_H
#define SF_FIT_FREQUENT_LEVELS_H

#include "dataset/rare_levels.h"
#include "options/options.h"

typedef struct sf_frequent_levels {
    const steadfit_data *data;
    sf_arena memory; /* these three are what it does not borrow */
    sf_schema *schema;
    json_t *notes;
} sf_frequent_levels;

/* A resumed model keeps its own levels. The options' rows to validate on get the same levels, and
 * then last as long as `kept`. */
steadfit_status sf_keep_frequent_levels(const steadfit_data *data, steadfit_options *options,
                                        sf_frequent_levels *kept, steadfit_error *error);

void sf_frequent_levels_release(sf_frequent_levels *kept);

/* A reader's note may quote a cell, as "(2 cells, such as 'x')", which may be a rare level. This
 * takes such examples out of the summary that a model keeps. */
steadfit_status sf_forget_examples(const steadfit_data *data, json_t **summary,
                                   steadfit_error *error);

#endif
