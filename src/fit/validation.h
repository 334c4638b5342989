/* Holding out the rows of a training, and reporting the result. */
#ifndef SF_FIT_VALIDATION_H
#define SF_FIT_VALIDATION_H

#include "fit/training.h"

sf_sampling sf_training_sampling(const sf_training *training);

/* The request refers to the training. */
sf_held_out_request sf_training_request(const sf_training *training);

/* The mean held-out loss, with its interval. A group counts as one observation. */
steadfit_status sf_held_out_loss(const sf_training *training, const sf_held_out *result,
                                 sf_estimate *loss);

/* The figures use the training's memory. */
steadfit_status sf_held_out_sum_up(const sf_training *training, const sf_held_out *result,
                                   sf_held_out_figures *figures);

/* The report's "loo", or NULL when memory runs out. */
json_t *sf_held_out_json(const sf_training *training, const sf_held_out_figures *figures);

#endif
