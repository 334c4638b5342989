/* The triangular factor of the design's QR factorisation, without ever holding Q. */
#ifndef SF_LINALG_QR_H
#define SF_LINALG_QR_H

#include "linalg/design.h"

/* With A the rows sqrt(weight_i) (z_i, target_i), replaces the row-major upper triangle R, of
 * side width + 1, by the R of R stacked on A. `weights` may be NULL. */
steadfit_status sf_qr_update(const sf_design *design, const double *weights, const double *targets,
                             double *triangle);

#endif
