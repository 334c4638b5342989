/* Dates in a table's cells. */
#ifndef SF_TABLE_DATES_H
#define SF_TABLE_DATES_H

#include "base/cell.h"

/* 2024-01-31 or 2024/01/31, perhaps with a time and a zone as in ISO 8601, as days since the start
 * of 1970. A time without a zone counts as UTC. */
bool sf_read_date(sf_cell word, double *days);

/* 01/02/2024, 5 Jan 2024, 12:30 and their like. */
bool sf_looks_like_date(sf_cell word);

#endif
