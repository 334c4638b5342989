/* What a model keeps to tell how far a new row lies from its training rows. */
#ifndef SF_FIT_DISTANCE_H
#define SF_FIT_DISTANCE_H

#include "fit/fit.h"

/* Fills that part of the model's `conformal`. If `is_exact` is set on entry, it tries to keep the
 * very leverage of ridge, and clears it if it cannot. */
steadfit_status sf_learn_distance(const sf_fit *fit, steadfit_model *model, bool *is_exact);

#endif
