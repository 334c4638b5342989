/* The lengths of the design's rows. */
#ifndef SF_LINALG_NORMS_H
#define SF_LINALG_NORMS_H

#include "linalg/design.h"

/* |z_i|^2 for each row, the intercept's 1 included. It reads the rows only if the view centres
 * or scales them. */
steadfit_status sf_design_row_squares(const sf_design *design, double *squares);

/* The largest |z|, over all processes' rows. */
steadfit_status sf_design_longest_row(const sf_design *design, double *length);

#endif
