/* Held-out fits keep the columns' scales, which have seen the row. That matters where one row of a
 * few holds most of a column's variance: it raises the penalty on that column, which then cannot
 * carry the row's prediction far astray, as it would a new row's. */
#ifndef SF_FIT_RESCALING_H
#define SF_FIT_RESCALING_H

#include "fit/fit.h"
#include "validate/held_out.h"

/* Refits the most extreme such rows with scales that lack them, and corrects the result. */
steadfit_status sf_rescale_held_out(const sf_fit *fit, sf_held_out *result);

#endif
