/* Where the training rows lay, coarsely. */
#ifndef SF_MODEL_RANGES_H
#define SF_MODEL_RANGES_H

#include "dataset/schema.h"

/* Each list has a number for each feature that is watched. */
typedef enum sf_range_list {
    SF_CENTERS,
    SF_SPREADS, /* 0 for a feature that did not vary, of which nothing is said */
    SF_LOWS,    /* all rows lay between these two, which are rounded outwards */
    SF_HIGHS,
    SF_ABOVE, /* three lists: the sampled rows above center - spread, center, and center + spread */
    SF_RANGE_LISTS = SF_ABOVE + 3
} sf_range_list;

typedef struct sf_ranges {
    int64_t count;        /* 0 if the model has none */
    double rows;          /* behind the lows and highs */
    double sampled;       /* behind SF_ABOVE */
    bool expects_shares;  /* new rows should have the same shares of those */
    double rows_per_unit; /* 1, but for groups and copies */
    double *lists[SF_RANGE_LISTS];
} sf_ranges;

/* From the rows of weight above 0, of which `copies` repeat others. The ranges of a model that was
 * resumed, which may be NULL, are only widened. */
steadfit_status sf_learn_ranges(const sf_run *run, const steadfit_data *data, double copies,
                                const steadfit_model *resumed, steadfit_model *model);

json_t *sf_ranges_to_json(const sf_ranges *ranges);

/* Accepts NULL. The message does not name the file. */
steadfit_status sf_ranges_from_json(const json_t *json, steadfit_model *model,
                                    steadfit_error *error);

#endif
