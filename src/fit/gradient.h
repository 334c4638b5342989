/* A fit by SGD or gradient descent. */
#ifndef SF_FIT_GRADIENT_H
#define SF_FIT_GRADIENT_H

#include "fit/training.h"

/* Fills the training's recipe, history, goal and solution. Each call starts afresh. */
steadfit_status sf_train_by_gradients(sf_training *training);

/* Adds the run to a summary that has its "solver" and "notes". */
void sf_describe_gradient_run(const sf_training *training, json_t **summary);

#endif
