/* z' H^-1 z for many rows z of the design. */
#ifndef SF_LINALG_QUADRATIC_FORMS_H
#define SF_LINALG_QUADRATIC_FORMS_H

#include "linalg/design.h"

/* `factor` is the row-major lower triangle L of H = L L'. Only rows where `wanted` is positive are
 * written. `single` allows single precision. */
steadfit_status sf_inverse_quadratic_forms(const sf_design *design, const double *factor,
                                           const double *wanted, bool single, double *forms);

/* A lower bound on H's condition number once its diagonal is scaled to 1. */
double sf_factor_condition(int64_t size, const double *factor);

#endif
