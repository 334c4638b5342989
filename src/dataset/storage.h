/* The arrays that a data set owns, and that a reader fills. */
#ifndef SF_DATASET_STORAGE_H
#define SF_DATASET_STORAGE_H

#include <stdint.h>

#include "linalg/paging.h"

typedef struct sf_storage {
    sf_buffer values, indices, offsets; /* double, int32_t, int64_t */
    sf_buffer targets, weights, score_offsets, exposures, clusters;
    sf_buffer groups;             /* a table's cells, or an int64_t for each row that has a qid */
    sf_buffer lines;              /* an int64_t for each of a file's rows */
    sf_buffer id_text, id_starts; /* strings end to end, and an int64_t for each row */

    struct sf_spill *spill; /* where these arrays, and copies of them, go if they are large */
    sf_row_files files;
} sf_storage;

/* For a matrix's `paged`: NULL unless there is a spill. */
static inline const sf_row_files *sf_storage_files(sf_storage *storage) {
    storage->files = (sf_row_files){&storage->values, &storage->indices, storage->spill};
    return storage->spill != NULL ? &storage->files : NULL;
}

/* For empty arrays: once large, they are to lie in scratch files. `spill` may be NULL. */
void sf_storage_spill(sf_storage *storage, struct sf_spill *spill);

/* sf_buffer_passed, for these entries of `values` and `indices`. */
static inline void sf_storage_passed(const sf_storage *storage, int64_t from, int64_t to) {
    if (storage->spill != NULL) {
        sf_buffer_passed(&storage->values, from * sizeof(double), to * sizeof(double));
        sf_buffer_passed(&storage->indices, from * sizeof(int32_t), to * sizeof(int32_t));
    }
}

/* False when memory runs out. */
bool sf_storage_add_id(sf_storage *storage, const char *text, size_t length);

/* Empties the arrays, and keeps their memory. */
void sf_storage_clear(sf_storage *storage);

/* Returns the memory past the arrays' ends. */
void sf_storage_trim(sf_storage *storage);

void sf_storage_release(sf_storage *storage);

#endif
