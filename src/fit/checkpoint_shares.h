/* In a cluster each process has records of its own, and rank 0 alone touches the file. It holds
 * them end to end, each after its size. Those that equal rank 0's, as they do unless a loop keeps
 * something for each row, have the size 0. */
#ifndef SF_FIT_CHECKPOINT_SHARES_H
#define SF_FIT_CHECKPOINT_SHARES_H

#include "base/stages.h"

/* Fills `all` on rank 0. No other process holds more than one other's records at a time. */
steadfit_status sf_collect_records(const sf_stages *stages, sf_buffer *all);

/* The reverse. */
steadfit_status sf_deal_records(sf_stages *stages, const sf_buffer *all);

#endif
