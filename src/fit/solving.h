/* Hands a prepared problem to the solver, or the search, that the options ask for. */
#ifndef SF_FIT_SOLVING_H
#define SF_FIT_SOLVING_H

#include "fit/training.h"

/* Fits, after choosing lambda or l1 if the options leave it open. */
steadfit_status sf_training_solve(sf_training *training);

#endif
