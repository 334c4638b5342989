/* Dates in a table's cells. */
#ifndef SF_TABLE_DATES_H
#define SF_TABLE_DATES_H

#include "base/cell.h"
#include "dataset/schema.h"

typedef enum sf_date_reading {
    SF_NO_DATE,
    SF_UNCLEAR_DATE, /* 01/02/24, Jan 2024, 12:30 and their like */
    SF_CLEAR_DATE
} sf_date_reading;

/* A quick look, which most words that are no date fail. */
bool sf_may_be_date(sf_cell word);

/* Reads 2024-01-31, 31 Jan 2024 or, given the order, 31/01/2024, perhaps with a time and a zone,
 * as days since the start of 1970. A time without a zone counts as UTC. */
sf_date_reading sf_read_date(sf_cell word, sf_date_order order, double *days);

#endif
