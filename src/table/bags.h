/* A column of free text as TF-IDF of its words; docs/formats.md has the formula.
 *
 * A cell is scaled by the frequencies of all its words, known or not, and before the IDF. So a word
 * can leave the vocabulary as a level does, and no other value changes. With the usual cosine norm,
 * a held-out row and the one that shared its rare word would stand out together. */
#ifndef SF_TABLE_BAGS_H
#define SF_TABLE_BAGS_H

#include "table/frame.h"

/* Fills in the column's bags. Without a model, it learns the encoding first. Numbers must be the
 * column's words by now, each of which is here a whole text. */
steadfit_status sf_bag_texts(const sf_frame *frame, sf_frame_column *column, steadfit_error *error);

/* ---- tokens.c -------------------------------------------------------------------------- */

/* Appends an sf_cell to `tokens` for each word of a folded text: a run of letters, digits and
 * underscores, or a pictograph. Where words are written without spaces, each character is one, and
 * so is each pair of neighbours. False when memory runs out. */
bool sf_split_words(sf_cell text, sf_buffer *tokens);

#endif
