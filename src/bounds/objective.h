/* The guarantees of a run on a caller's objective, from the constants that it declares. */
#ifndef SF_BOUNDS_OBJECTIVE_H
#define SF_BOUNDS_OBJECTIVE_H

#include <jansson.h>

#include "base/run.h"
#include "bounds/premises.h"
#include "solvers/stochastic/config.h"

sf_premises sf_objective_premises(const steadfit_objective *objective, double delta);

/* Adds "guarantees" to the report. If it fails, the report is freed and becomes NULL. */
steadfit_status sf_describe_objective_guarantees(const sf_premises *premises,
                                                 const sf_sgd_config *recipe, double training_loss,
                                                 const sf_run *run, json_t **report);

#endif
