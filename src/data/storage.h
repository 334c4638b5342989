/* The arrays that a data set owns, and that a reader fills. */
#ifndef SF_DATA_STORAGE_H
#define SF_DATA_STORAGE_H

#include "base/buffer.h"

typedef struct sf_storage {
    sf_buffer values, indices, offsets; /* double, int32_t, int64_t */
    sf_buffer targets, weights;
    sf_buffer groups;             /* a table's cells, or an int64_t for each row that has a qid */
    sf_buffer lines;              /* an int64_t for each of a file's rows */
    sf_buffer id_text, id_starts; /* strings end to end, and an int64_t for each row */
} sf_storage;

/* False when memory runs out. */
bool sf_storage_add_id(sf_storage *storage, const char *text, size_t length);

/* Empties the arrays, and keeps their memory. */
void sf_storage_clear(sf_storage *storage);

/* Returns the memory past the arrays' ends. */
void sf_storage_trim(sf_storage *storage);

void sf_storage_release(sf_storage *storage);

#endif
