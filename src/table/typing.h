/* Whether a column is numbers, dates or a category, or of no use to a model. */
#ifndef SF_TABLE_TYPING_H
#define SF_TABLE_TYPING_H

#include "table/frame.h"

/* Gives each feature column its encoding, or checks it against the model's. */
steadfit_status sf_type_columns(sf_frame *frame);

#endif
