/* A training whose rows are shared among processes. */
#ifndef SF_FIT_ACROSS_H
#define SF_FIT_ACROSS_H

#include "fit/training.h"

/* The training as one process would have it, with every row's target, weight and scores, but none
 * of its features. It lives in `memory`, which the caller checks. Without a cluster, the training
 * itself. */
const sf_training *sf_training_outline(const sf_training *share, sf_arena *memory);

/* Each process works the coefficients out for itself. Fails unless all have the same bits. */
steadfit_status sf_check_agreement(const sf_training *training);

/* Adds the report's "cluster", if there is one. */
void sf_describe_cluster(const steadfit_cluster *cluster, json_t **report);

#endif
