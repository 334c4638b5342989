/* Telling one data set from another. */
#ifndef SF_DATASET_CHECKSUM_H
#define SF_DATASET_CHECKSUM_H

#include "dataset/dataset.h"

/* Of all that a fit reads: the rows as they are stored, the targets, classes, weights and groups.
 * It takes one pass. */
uint64_t sf_data_checksum(const steadfit_data *data);

#endif
