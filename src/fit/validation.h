/* Holding out the rows of a fit, and reporting the result. */
#ifndef SF_FIT_VALIDATION_H
#define SF_FIT_VALIDATION_H

#include "fit/fit.h"

sf_sampling sf_fit_sampling(const sf_fit *fit);

/* The request refers to the fit. */
sf_held_out_request sf_fit_request(const sf_fit *fit, sf_purpose purpose);

/* The mean held-out loss, with its interval. A group counts as one observation. */
steadfit_status sf_held_out_loss(const sf_fit *fit, const sf_held_out *result, sf_estimate *loss);

/* The figures use the fit's memory. */
steadfit_status sf_held_out_sum_up(const sf_fit *fit, const sf_held_out *result,
                                   sf_held_out_figures *figures);

/* The report's "loo", or NULL when memory runs out. */
json_t *sf_held_out_json(const sf_fit *fit, const sf_held_out_figures *figures);

#endif
