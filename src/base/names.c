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

typedef struct halves {
    uint64_t front, back;
} halves;

/* Four overlapping loads cover 4 to 16 bytes, the length of most names, without a branch. */
static inline halves cover(const char *text, size_t length) {
    const size_t last = length - 4;
    const size_t step = length / 8 * 4;
    return (halves){load(text, 4) << 32 | load(text + step, 4),
                    load(text + last - step, 4) << 32 | load(text + last, 4)};
}

static inline uint64_t hash_of(const char *text, size_t length) {
    uint64_t hash = (uint64_t)length << 56;
    for (; length > 16; length -= 8, text += 8) {
        hash = mix(hash, load(text, 8));
    }
    halves rest = {0, 0};
    if (length >= 4) {
        rest = cover(text, length);
    } else if (length > 0) {
        rest.front =
            load(text, 1) << 16 ^ load(text + length / 2, 1) << 8 ^ load(text + length - 1, 1);
    }
    return mix(mix(mix(hash, rest.front), rest.back), 0);
}

uint64_t sf_hash(const char *text, size_t length) {
    return hash_of(text, length);
}

static inline bool is_same(const char *a, const char *b, size_t length) {
    if (length < 4 || length > 16) {
        return memcmp(a, b, length) == 0;
    }
    const halves left = cover(a, length);
    const halves right = cover(b, length);
    return ((left.front ^ right.front) | (left.back ^ right.back)) == 0;
}

/* The slot that holds the name, or the free one that would. */
static inline slot *slot_of(const sf_names *names, uint32_t hash, const char *text, size_t length) {
    for (size_t probe = hash;; probe++) {
        slot *found = &names->slots[probe & (names->slot_count - 1)];
        if (found->number_plus_one == 0) {
            return found;
        }
        if (found->hash == hash) {
            const sf_cell name = sf_names_cell(names, found->number_plus_one - 1);
            if (name.length == length && is_same(name.text, text, length)) {
                return found;
            }
        }
    }
}

int32_t sf_names_find(const sf_names *names, const char *text, size_t length) {
    if (names->slots == NULL) {
        return -1;
    }
    return slot_of(names, (uint32_t)hash_of(text, length), text, length)->number_plus_one - 1;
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
    if ((size_t)names->count >= names->slot_count / 4 && !double_slots(names)) {
        return -1;
    }
    const uint32_t hash = (uint32_t)hash_of(text, length);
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
