/* Oversampling by interpolation, as SMOTE does, puts new rows on the line between two of a class.
 * Each gives its ends away. Those lines cross, so no split of the rows can mend the figures. */
#ifndef SF_FIT_INTERPOLATION_H
#define SF_FIT_INTERPOLATION_H

#include "fit/fit.h"

/* The position of a class in which most rows are in line with two neighbours, while another class's
 * are not; or -1. It needs all rows in one process. */
steadfit_status sf_find_interpolated_class(const sf_fit *fit, int32_t *found);

#endif
