/* The recurrence needs no data, and SGD takes one thread, so another can bound the run meanwhile.
 */
#ifndef SF_FIT_BOUNDING_H
#define SF_FIT_BOUNDING_H

#include "fit/training.h"
#include "solvers/stochastic/linear.h"

/* sf_descend, for a training whose recipe is settled. Where a second thread pays, and the run goes
 * as planned, it also sets training->stability. */
steadfit_status sf_descend_and_bound(sf_training *training, const sf_step_view *view,
                                     sf_observer observer);

#endif
