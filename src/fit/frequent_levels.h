/* The data that a fit sees, which has only the levels that its model may name: not those of fewer
 * than --min-level-rows, nor those of a column that is only a list of names with their labels. */
#ifndef SF_FIT_FREQUENT_LEVELS_H
#define SF_FIT_FREQUENT_LEVELS_H

#include "dataset/rare_levels.h"
#include "dataset/subjects.h"
#include "fit/spec.h"
#include "options/options.h"

typedef struct sf_frequent_levels {
    const steadfit_data *data;

    const steadfit_data *with_names; /* before lists of names left; NULL if none did */
    sf_subject_column names;         /* the chief of them there */
    sf_column_list name_lists;

    sf_arena memory; /* these are what it does not borrow */
    sf_schema *schema, *nameless, *depleted;
    json_t *notes, *nameless_notes, *depleted_notes;
} sf_frequent_levels;

/* A resumed model keeps its own levels. The options' rows to validate on get the same levels, and
 * then last as long as `kept`. */
steadfit_status sf_keep_frequent_levels(const steadfit_data *data, steadfit_options *options,
                                        sf_command command, sf_frequent_levels *kept,
                                        steadfit_error *error);

void sf_frequent_levels_release(sf_frequent_levels *kept);

/* A reader's note may quote a cell, as "(2 cells, such as 'x')", which may be a rare level. This
 * takes such examples out of the summary that a model keeps. */
steadfit_status sf_forget_examples(const steadfit_data *data, json_t **summary,
                                   steadfit_error *error);

#endif
