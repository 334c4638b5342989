#include "dataset/storage.h"

#include <stdint.h>

bool sf_storage_add_id(sf_storage *storage, const char *text, size_t length) {
    const int64_t start = (int64_t)storage->id_text.size;
    return sf_buffer_append(&storage->id_starts, &start, sizeof start) &&
           sf_buffer_append(&storage->id_text, text, length) &&
           sf_buffer_append(&storage->id_text, "", 1);
}

enum { ARRAYS = 12 };

static sf_buffer *array_at(sf_storage *storage, int place) {
    sf_buffer *const arrays[ARRAYS] = {
        &storage->values,    &storage->indices,       &storage->offsets,   &storage->targets,
        &storage->weights,   &storage->groups,        &storage->lines,     &storage->id_text,
        &storage->id_starts, &storage->score_offsets, &storage->exposures, &storage->clusters};
    return arrays[place];
}

static void for_each_array(sf_storage *storage, void (*act)(sf_buffer *)) {
    for (int place = 0; place < ARRAYS; place++) {
        act(array_at(storage, place));
    }
}

void sf_storage_spill(sf_storage *storage, struct sf_spill *spill) {
    storage->spill = spill;
    for (int place = 0; place < ARRAYS; place++) {
        array_at(storage, place)->spill = spill;
    }
}

static void clear(sf_buffer *buffer) {
    buffer->size = 0;
}

static void trim(sf_buffer *buffer) {
    sf_buffer_truncate(buffer, buffer->size);
}

void sf_storage_clear(sf_storage *storage) {
    for_each_array(storage, clear);
}

void sf_storage_trim(sf_storage *storage) {
    for_each_array(storage, trim);
}

void sf_storage_release(sf_storage *storage) {
    for_each_array(storage, sf_buffer_release);
}
