/* A fit by SGD or gradient descent. */
#ifndef SF_FIT_GRADIENT_H
#define SF_FIT_GRADIENT_H

#include "fit/training.h"

/* Fills the training's recipe, history, goal and solution. Each call starts afresh. */
steadfit_status sf_train_by_gradients(sf_training *training);

/* Writes the coefficients that a run starts from. True if the targets decided them. */
bool sf_gradient_start(const sf_training *training, double *coefficients);

/* Adds the run to a summary that has its "solver" and "notes". */
void sf_describe_gradient_run(const sf_training *training, json_t **summary);

#endif
