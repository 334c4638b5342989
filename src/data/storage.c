#include "data/storage.h"

static void for_each_array(sf_storage *storage, void (*act)(sf_buffer *)) {
    act(&storage->values);
    act(&storage->indices);
    act(&storage->offsets);
    act(&storage->targets);
    act(&storage->weights);
    act(&storage->groups);
    act(&storage->lines);
    act(&storage->id_text);
    act(&storage->id_starts);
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
