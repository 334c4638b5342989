/* The recurrence needs no data, and SGD takes one thread, so another can bound the run meanwhile.
 */
#ifndef SF_FIT_BOUNDING_H
#define SF_FIT_BOUNDING_H

#include <pthread.h>
#include <stdatomic.h>

#include "fit/training.h"

typedef struct sf_bounding {
    sf_training *training;
    sf_premises premises;
    sf_recipe recipe;
    sf_stability stability;
    steadfit_status status;
    bool started;
    atomic_bool wanted;
    pthread_t thread;
} sf_bounding;

/* For a training whose recipe is settled. Where a thread would not pay, it does nothing. */
void sf_bounding_start(sf_training *training, sf_bounding *bounding);

/* Must follow on every path. If the run `succeeded` as planned, it sets training->stability. */
void sf_bounding_finish(sf_bounding *bounding, bool succeeded);

#endif
