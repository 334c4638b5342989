/* A fit whose rows are shared among processes. */
#ifndef SF_FIT_SHARDS_H
#define SF_FIT_SHARDS_H

#include "fit/fit.h"

/* The problem and solution as one process would have them: every row's target, weight and scores,
 * but none of its features, and no record of how it was solved. It lives in `memory`, which the
 * caller checks. Without shards, the fit itself. */
const sf_fit *sf_fit_gather(const sf_fit *local, sf_arena *memory);

/* Each process works the coefficients out for itself. Fails unless all have the same bits. */
steadfit_status sf_check_agreement(const sf_fit *fit);

/* Adds the report's "cluster", if there is one. */
void sf_describe_cluster(const steadfit_cluster *cluster, json_t **report);

#endif
