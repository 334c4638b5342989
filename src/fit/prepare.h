/* Turns data and options into a problem. */
#ifndef SF_FIT_PREPARE_H
#define SF_FIT_PREPARE_H

#include "fit/training.h"

/* Settles the view of the data and the problem. They live in `memory`. */
steadfit_status sf_training_prepare(sf_training *training, const steadfit_data *data,
                                    const sf_task *task, const steadfit_options *options,
                                    sf_arena *memory, steadfit_error *error);

#endif
