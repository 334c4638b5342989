/* Telling one data set from another. */
#ifndef SF_DATA_CHECKSUM_H
#define SF_DATA_CHECKSUM_H

#include "data/dataset.h"

/* Of all that a fit reads: the rows as they are stored, the targets, classes, weights and groups.
 * It takes one pass. */
uint64_t sf_data_checksum(const steadfit_data *data);

#endif
