/* What theory says about one run. */
#ifndef SF_FIT_GUARANTEES_H
#define SF_FIT_GUARANTEES_H

#include "bounds/gap.h"
#include "fit/fit.h"

/* For a prepared fit. Without --certify it may read the rows. */
steadfit_status sf_fit_premises(const sf_fit *fit, sf_premises *premises);

/* For a solved one, whatever its solver. */
steadfit_status sf_fit_stability(const sf_fit *fit, const sf_premises *premises,
                                 sf_stability *stability);

/* The exact solver's tolerance whose slack is negligible in a certified bound. */
double sf_certified_tolerance(const sf_fit *fit);

/* Adds "guarantees" to a solved fit's summary, and with --certify what it enforced. */
steadfit_status sf_describe_guarantees(const sf_fit *fit, json_t **summary);

#endif
