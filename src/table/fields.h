/* A caller's columns, which are Arrow's arrays, as a frame's cells. */
#ifndef SF_TABLE_FIELDS_H
#define SF_TABLE_FIELDS_H

#include "table/frame.h"

/* For a frame whose columns have their names and roles. A cell becomes what its text would be in a
 * file. Ignored columns may be of any type. */
steadfit_status sf_read_fields(sf_frame *frame, const steadfit_field *fields);

#endif
