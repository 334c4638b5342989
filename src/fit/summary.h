/* The report of a finished fit. */
#ifndef SF_FIT_SUMMARY_H
#define SF_FIT_SUMMARY_H

#include "fit/fit.h"

/* `*summary` is the caller's to free, after a failure too. It holds no timings. */
steadfit_status sf_summarise(const sf_fit *fit, json_t **summary);

/* The same for a fit that has traced a path, and has no one model. NULL when memory runs out.
 */
json_t *sf_summarise_path(const sf_fit *fit);

/* Adds what ran to a report's "solver". */
void sf_describe_sgd_config(const sf_spec *spec, const sf_sgd_config *config, json_t **solver);

/* Adds "trace" and "validation" to a report, where there are any. */
void sf_describe_history(const sf_history *history, const sf_sgd_config *config, json_t **report);

#endif
