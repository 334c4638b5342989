/* The steps from a frame full of cells to data, in their order. */
#ifndef SF_TABLE_FINISH_H
#define SF_TABLE_FINISH_H

#include "table/frame.h"

/* Types and encodes the cells, and completes the data. */
steadfit_status sf_frame_finish(sf_frame *frame);

/* ---- totals.c: one such row outweighs all the others ----------------------------------- */

/* Fails if one of the last rows says Total, and no other does. For cells that are not typed yet. */
steadfit_status sf_refuse_named_totals(const sf_frame *frame, steadfit_error *error);

/* Fails if a row near the start is the sum of those above it, or one at either end is the sum of
 * all the others. For typed columns. */
steadfit_status sf_refuse_sums(const sf_frame *frame, steadfit_error *error);

/* ---- targets.c: numbers, or classes that are text -------------------------------------- */

/* Whether the options or the model make the target's cells classes that are text. */
bool sf_target_is_text(const sf_frame *frame);

/* Turns each of its cells into a number or the position of a class, and a missing one into NaN. */
steadfit_status sf_read_targets(const sf_frame *frame, steadfit_error *error);

/* For typed columns. In a table of text alone, the header of a second table would pass for a row.
 * Fails if a rare class comes with levels that are as rare in every column. */
steadfit_status sf_refuse_second_header(const sf_frame *frame, steadfit_error *error);

/* ---- typing.c -------------------------------------------------------------------------- */

/* Gives each feature column its encoding, or checks it against the model's. */
steadfit_status sf_type_columns(sf_frame *frame);

/* ---- notes.c --------------------------------------------------------------------------- */

/* Tells the user what became of the columns, in one sentence for each thing that happened, so that
 * a wide table has no more notes than a narrow one. */
steadfit_status sf_write_notes(const sf_frame *frame);

/* Fails if no column of a training table gives a feature. The notes say why. */
steadfit_status sf_require_features(const sf_frame *frame);

/* ---- encode.c -------------------------------------------------------------------------- */

/* Gives the data its matrix, from the rows at `data->positions`. */
steadfit_status sf_encode_rows(const sf_frame *frame);

/* ---- offsets.c ------------------------------------------------------------------------- */

/* Gives the data an offset for each of the table's rows, if it has such columns. */
steadfit_status sf_read_offsets(const sf_frame *frame, steadfit_error *error);

/* Once the rows are encoded, drops the offsets of those that were left out. */
void sf_keep_offsets(const sf_frame *frame);

#endif
