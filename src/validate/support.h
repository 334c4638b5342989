/* Leave-one-out for a model with an L1 penalty and one output: a Newton step for each row, as if
 * the support and the signs stayed as they are (Rahnama Rad and Maleki 2020). That is approximate
 * even for squared loss, and poor once the support is a large share of the rows. */
#ifndef SF_VALIDATE_SUPPORT_H
#define SF_VALIDATE_SUPPORT_H

#include "validate/held_out.h"

/* `result` brings its own `scores`, `losses` and `alone`. Where the step cannot be trusted, and
 * refits would be too many, the losses are NaN. */
steadfit_status sf_hold_out_on_support(const sf_held_out_request *request,
                                       const sf_solution *solution, sf_held_out *result);

#endif
