/* What each column of a table is for. */
#ifndef SF_TABLE_ROLES_H
#define SF_TABLE_ROLES_H

#include "table/frame.h"

/* Takes the words that mean missing from the options and the model. */
steadfit_status sf_frame_declare_missing(sf_frame *frame);

/* Gives the columns their names, and their roles by the options and the model. An empty name gets
 * a stand-in. */
steadfit_status sf_frame_name_columns(sf_frame *frame, const sf_cell *names, int32_t width);

#endif
