/* One sentence for each thing that happened to columns, so that a wide table has no more notes
 * than a narrow one. */
#ifndef SF_TABLE_NOTES_H
#define SF_TABLE_NOTES_H

#include "table/frame.h"

/* Tells the user what became of the columns. */
steadfit_status sf_write_notes(const sf_frame *frame);

/* Fails if no column of a training table gives a feature. The notes say why. */
steadfit_status sf_require_features(const sf_frame *frame);

#endif
