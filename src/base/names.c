#include "base/names.h"

#include <stdlib.h>
#include <string.h>

const char *sf_names_get(const sf_names *names, int32_t number) {
    return (const char *)names->text.start + ((const size_t *)names->starts.start)[number];
}

static size_t length_of(const sf_names *names, int32_t number) {
    const size_t *starts = names->starts.start;
    return (number + 1 < names->count ? starts[number + 1] : names->text.size) - starts[number] - 1;
}

/* The slot that holds the name, or the free one that would. The hash is FNV-1a. */
static int32_t *slot_of(const sf_names *names, const char *text, size_t length) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t k = 0; k < length; k++) {
        hash = (hash ^ (unsigned char)text[k]) * 0x100000001b3U;
    }
    for (hash ^= hash >> 32;; hash++) {
        int32_t *slot = &names->slots[hash & (names->slot_count - 1)];
        if (*slot == 0 || (length_of(names, *slot - 1) == length &&
                           memcmp(sf_names_get(names, *slot - 1), text, length) == 0)) {
            return slot;
        }
    }
}

int32_t sf_names_find(const sf_names *names, const char *text, size_t length) {
    return names->slots == NULL ? -1 : *slot_of(names, text, length) - 1;
}

static bool double_slots(sf_names *names) {
    const size_t slot_count = names->slot_count == 0 ? 64 : 2 * names->slot_count;
    int32_t *slots = calloc(slot_count, sizeof *slots);
    if (slots == NULL) {
        return false;
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (int32_t number = 0; number < names->count; number++) {
        *slot_of(names, sf_names_get(names, number), length_of(names, number)) = number + 1;
    }
    return true;
}

int32_t sf_names_add(sf_names *names, const char *text, size_t length) {
    if (names->count == INT32_MAX ||
        ((size_t)names->count >= names->slot_count / 2 && !double_slots(names))) {
        return -1;
    }
    int32_t *slot = slot_of(names, text, length);
    if (*slot == 0) {
        const size_t start = names->text.size;
        if (!sf_buffer_append(&names->starts, &start, sizeof start) ||
            !sf_buffer_append(&names->text, text, length) ||
            !sf_buffer_append(&names->text, "", 1)) {
            return -1;
        }
        *slot = ++names->count;
    }
    return *slot - 1;
}

void sf_names_release(sf_names *names) {
    sf_buffer_release(&names->text);
    sf_buffer_release(&names->starts);
    free(names->slots);
    *names = (sf_names){0};
}
