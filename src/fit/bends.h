/* What a linear model leaves: how much curves and pairs would cut its error, and where. */
#ifndef SF_FIT_BENDS_H
#define SF_FIT_BENDS_H

#include "fit/drift.h"

enum { SF_BENDS_NAMED = 3 };

/* Columns are a table's, and otherwise features. */
typedef struct sf_bends {
    bool is_estimated;
    double cut; /* a share of the RMSE, or of any other loss; it tends to be too low */

    /* No term is named unless the cut is much. */
    int curve_count;
    int64_t curves[SF_BENDS_NAMED]; /* those that gain most */
    bool has_pair;
    int64_t pair[2];
} sf_bends;

/* Only for a solved fit with a tuned ridge penalty, whose residuals hold no slope worth having. */
steadfit_status sf_find_bends(const sf_fit *fit, const sf_drift *drift, sf_bends *bends);

#endif
