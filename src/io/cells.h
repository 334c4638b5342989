/* What becomes of the text of one of a table's cells. */
#ifndef SF_IO_CELLS_H
#define SF_IO_CELLS_H

#include "io/chunks.h"
#include "io/vocabulary.h"
#include "scan/csv.h"

enum { SF_NO_CELL = -1 };

/* What one thread knows of one column. */
typedef struct sf_column_notes {
    sf_vocabulary vocabulary;
    bool has_few_numbers; /* that the scanner can read, in its last block */
} sf_column_notes;

/* What the threads share of a table that is being read. */
typedef struct sf_layout {
    sf_frame *frame;
    char separator;
    char mark;
    int32_t width;
    int32_t *places;         /* features first, then target, weight and group; or SF_NO_CELL */
    sf_column_notes **notes; /* for each thread, and then each column */
    const sf_bulk_scanner *scanner; /* or NULL */
} sf_layout;

/* For a role up to SF_ROLE_GROUP. */
sf_buffer *sf_cells_of_role(sf_storage *storage, sf_role role);

/* For a cell of column j, without its quotes, that is no short number. Text that `is_ascii` needs
 * no check. */
steadfit_status sf_keep_cell(const sf_layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                             sf_chunk *chunk, double *kept);

/* For a column without a place: an id is kept, and one past the header's names must be empty. */
steadfit_status sf_keep_unplaced(const sf_layout *plan, int32_t j, sf_cell cell, sf_chunk *chunk);

#endif
