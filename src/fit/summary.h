/* The report of a finished fit. */
#ifndef SF_FIT_SUMMARY_H
#define SF_FIT_SUMMARY_H

#include "fit/training.h"

/* `*summary` is the caller's to free, after a failure too. It holds no timings. */
steadfit_status sf_summarise(const sf_training *training, double threshold, json_t **summary);

/* The same for a training that has traced a path, and has no one model. NULL when memory runs out.
 */
json_t *sf_summarise_path(const sf_training *training);

#endif
