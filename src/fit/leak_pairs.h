/* Two columns that give the target away only together. */
#ifndef SF_FIT_LEAK_PAIRS_H
#define SF_FIT_LEAK_PAIRS_H

#include "fit/leak_search.h"

/* `columns` has each feature's column of the table, or is NULL. False when memory runs out. */
bool sf_try_leaking_pairs(const sf_leak_search *work, const sf_fit *fit, const int64_t *columns);

#endif
