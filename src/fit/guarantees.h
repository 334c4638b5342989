/* What theory says about one run. */
#ifndef SF_FIT_GUARANTEES_H
#define SF_FIT_GUARANTEES_H

#include "bounds/gap.h"
#include "fit/training.h"

/* For a prepared training. Without --certify it may read the rows. */
steadfit_status sf_training_premises(const sf_training *training, sf_premises *premises);

/* False if no theorem covers the run whatever R is, so that reading it would be wasted. */
bool sf_training_may_have_bounds(const sf_training *training);

/* For a solved one, whatever its solver. */
steadfit_status sf_training_stability(const sf_training *training, const sf_premises *premises,
                                      sf_stability *stability);

/* The tolerance of the exact solver: the user's, or with --certify one whose slack is negligible.
 * NaN leaves it to the solver. */
double sf_training_tolerance(const sf_training *training);

/* Adds "guarantees" to a solved training's summary, and with --certify what it enforced. */
steadfit_status sf_describe_guarantees(const sf_training *training, double threshold,
                                       json_t **summary);

#endif
