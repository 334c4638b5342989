/* How large an audit's experiments are. What "full" adds is sized by a model of its cost, never by
 * a clock, so that the same command gives the same report. */
#ifndef SF_AUDIT_BUDGET_H
#define SF_AUDIT_BUDGET_H

#include "fit/fit.h"

/* 0 where the experiment is not wanted, or not affordable. */
int64_t sf_resamples_to_fit(const sf_fit *fit);
int64_t sf_pairs_to_run(const sf_fit *fit);

/* Whether the resamples take the lambda that was chosen, as choosing again would take too long. */
bool sf_resamples_keep_lambda(const sf_fit *fit);

/* Whether one experiment may fit the fit so many times. */
bool sf_can_afford(const sf_fit *fit, double fits);

#endif
