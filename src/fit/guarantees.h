/* What theory says about one run. */
#ifndef SF_FIT_GUARANTEES_H
#define SF_FIT_GUARANTEES_H

#include "bounds/guarantee.h"
#include "fit/fit.h"

/* For a posed fit. Without --certify it may read the rows. */
steadfit_status sf_fit_hypotheses(const sf_fit *fit, sf_hypotheses *hypotheses);

/* False if no theorem covers the run whatever R is, so that reading it would be wasted. */
bool sf_fit_may_have_bounds(const sf_fit *fit);

/* For a solved fit, whatever its solver. */
steadfit_status sf_fit_stability(const sf_fit *fit, const sf_hypotheses *hypotheses,
                                 sf_stability *stability);

/* The exact solver's tolerance whose slack is negligible in a certified bound. */
double sf_certified_tolerance(const sf_fit *fit);

/* Every theorem for a solved fit's solver and task, whether it applies or not. */
steadfit_status sf_fit_guarantees(const sf_fit *fit, sf_guarantees *all);

#endif
