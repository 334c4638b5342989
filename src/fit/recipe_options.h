/* From options to a recipe, and from a recipe to the report. */
#ifndef SF_FIT_RECIPE_OPTIONS_H
#define SF_FIT_RECIPE_OPTIONS_H

#include "options/options.h"
#include "solvers/stochastic/step_size.h"

/* Refuses options that the chosen solver would ignore, or that contradict each other. */
steadfit_status sf_check_gradient_options(const steadfit_options *options, steadfit_error *error);

/* The epochs that were given, or else those that come nearest to this many steps, within limits. */
int64_t sf_epochs_for_steps(const steadfit_options *options, int64_t rows, double steps);

/* All but the schedule and the step. */
sf_sgd_config sf_recipe_from_options(const steadfit_options *options, int64_t rows, double lambda,
                                     double l1);

/* Whether the step has to come from the loss's constants. */
bool sf_step_needs_sizes(const steadfit_options *options);

/* Completes the recipe. Unless the step needs the sizes, only their `kinked` is read. */
steadfit_status sf_choose_steps(const steadfit_options *options, const sf_sizes *sizes,
                                sf_sgd_config *recipe, steadfit_error *error);

/* Adds what ran to a report's "solver". */
void sf_describe_recipe(const steadfit_options *options, const sf_sgd_config *recipe,
                        json_t **solver);

#endif
