/* Texts that people take for the same. The results live in `room` or in the text itself, and
 * their `text` is NULL when memory runs out. Bytes that are not UTF-8 stay as they are. */
#ifndef SF_TABLE_FOLD_H
#define SF_TABLE_FOLD_H

#include "base/buffer.h"
#include "base/cell.h"

/* Unicode's NFC: an accent is the same whether or not it was stored apart from its letter. */
sf_cell sf_compose(sf_cell text, sf_buffer *room);

/* Equal for texts that differ only in letter case, character width, spaces, underscores or a
 * final period. */
sf_cell sf_loose_key(sf_cell text, sf_buffer *room);

#endif
