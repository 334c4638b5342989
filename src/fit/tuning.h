/* Choosing lambda by held-out loss. */
#ifndef SF_FIT_TUNING_H
#define SF_FIT_TUNING_H

#include "fit/fit.h"
#include "fit/search.h"

typedef struct sf_tuning {
    sf_search search;
    int chosen;         /* position in the search's points; -1 if no row could be held out */
    double survey_cost; /* estimated processor cycles of one point, by the exact solver */
} sf_tuning;

/* Sets the fit's lambda, its `tuning` and `held_out`, and then solves. For a search alone it does
 * not. */
steadfit_status sf_tune(sf_fit *fit, sf_purpose purpose);

/* The report's "tuning", or NULL when memory runs out. */
json_t *sf_tuning_json(const sf_tuning *tuning);

/* One point of its "curve". */
json_t *sf_curve_point_json(double lambda, double train_loss, double loss, double standard_error);

#endif
