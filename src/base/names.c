#include "base/names.h"

#include <stdlib.h>
#include <string.h>

/* Open addressing. With the hash at hand, a probe of another name's slot reads no text. */
typedef struct sf_name_slot {
    uint32_t hash;
    int32_t number_plus_one;
} slot;

static uint64_t load(const char *text, size_t bytes) {
    uint64_t word = 0;
    memcpy(&word, text, bytes);
    return word;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

/* Overlapping loads cover the tail, so there is no loop over single bytes. */
uint64_t sf_hash(const char *text, size_t length) {
    uint64_t hash = (uint64_t)length << 56;
    uint64_t tail = 0;
    if (length >= 8) {
        for (size_t k = 0; k + 8 < length; k += 8) {
            hash = mix(hash, load(text + k, 8));
        }
        tail = load(text + length - 8, 8);
    } else if (length >= 4) {
        tail = load(text, 4) << 32 | load(text + length - 4, 4);
    } else if (length > 0) {
        tail = load(text, 1) << 16 ^ load(text + length / 2, 1) << 8 ^ load(text + length - 1, 1);
    }
    return mix(mix(hash, tail), 0);
}

/* The slot that holds the name, or the free one that would. */
static slot *slot_of(const sf_names *names, uint32_t hash, const char *text, size_t length) {
    for (size_t probe = hash;; probe++) {
        slot *found = &names->slots[probe & (names->slot_count - 1)];
        if (found->number_plus_one == 0) {
            return found;
        }
        if (found->hash == hash) {
            const sf_cell name = sf_names_cell(names, found->number_plus_one - 1);
            if (name.length == length && memcmp(name.text, text, length) == 0) {
                return found;
            }
        }
    }
}

int32_t sf_names_find(const sf_names *names, const char *text, size_t length) {
    if (names->slots == NULL) {
        return -1;
    }
    return slot_of(names, (uint32_t)sf_hash(text, length), text, length)->number_plus_one - 1;
}

static bool double_slots(sf_names *names) {
    const size_t slot_count = names->slot_count == 0 ? 64 : 2 * names->slot_count;
    slot *slots = calloc(slot_count, sizeof *slots);
    if (slots == NULL) {
        return false;
    }
    for (size_t k = 0; k < names->slot_count; k++) {
        if (names->slots[k].number_plus_one != 0) {
            size_t probe = names->slots[k].hash;
            while (slots[probe & (slot_count - 1)].number_plus_one != 0) {
                probe++;
            }
            slots[probe & (slot_count - 1)] = names->slots[k];
        }
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    return true;
}

int32_t sf_names_append(sf_names *names, const char *text, size_t length) {
    char *copy = names->count == INT32_MAX ? NULL : sf_buffer_extend(&names->text, length + 1);
    size_t *end = copy == NULL ? NULL : sf_buffer_extend(&names->ends, sizeof *end);
    if (end == NULL) {
        return -1;
    }
    memcpy(copy, text, length);
    copy[length] = '\0';
    *end = names->text.size;
    return names->count++;
}

bool sf_names_append_all(sf_names *names, const sf_names *more, int32_t first) {
    const int32_t count = more->count - first;
    if (count == 0) {
        return true;
    }
    const char *text = sf_names_get(more, first);
    const size_t skipped = (size_t)(text - (const char *)more->text.start);
    const size_t shift = names->text.size - skipped;
    size_t *ends = sf_buffer_extend(&names->ends, (size_t)count * sizeof *ends);
    if (ends == NULL || count > INT32_MAX - names->count ||
        !sf_buffer_append(&names->text, text, more->text.size - skipped)) {
        return false;
    }
    for (int32_t k = 0; k < count; k++) {
        ends[k] = ((const size_t *)more->ends.start)[first + k] + shift;
    }
    names->count += count;
    return true;
}

int32_t sf_names_add(sf_names *names, const char *text, size_t length) {
    if ((size_t)names->count >= names->slot_count / 2 && !double_slots(names)) {
        return -1;
    }
    const uint32_t hash = (uint32_t)sf_hash(text, length);
    slot *found = slot_of(names, hash, text, length);
    if (found->number_plus_one == 0) {
        *found = (slot){hash, sf_names_append(names, text, length) + 1};
    }
    return found->number_plus_one - 1;
}

void sf_names_clear(sf_names *names) {
    free(names->slots);
    names->slots = NULL;
    names->slot_count = 0;
    names->text.size = 0;
    names->ends.size = 0;
    names->count = 0;
}

void sf_names_release(sf_names *names) {
    sf_buffer_release(&names->text);
    sf_buffer_release(&names->ends);
    free(names->slots);
    *names = (sf_names){0};
}
