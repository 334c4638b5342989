/* A set of names, numbered in order of appearance. */
#ifndef SF_BASE_NAMES_H
#define SF_BASE_NAMES_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/cell.h"

typedef struct sf_names {
    int32_t count;
    sf_buffer text; /* the names end to end, each with a NUL */
    sf_buffer ends; /* a size_t for each name, past its NUL */
    struct sf_name_slot *slots;
    size_t slot_count;
} sf_names;

uint64_t sf_hash(const char *text, size_t length);

/* The name's number, or -1 if it is absent. */
int32_t sf_names_find(const sf_names *names, const char *text, size_t length);

/* The name's number, new if need be; -1 when memory runs out. */
int32_t sf_names_add(sf_names *names, const char *text, size_t length);

/* A new number even for a known name, under which no search finds it; -1 when memory runs out. */
int32_t sf_names_append(sf_names *names, const char *text, size_t length);

/* The same for the names of `more`, from its number `first` on. */
bool sf_names_append_all(sf_names *names, const sf_names *more, int32_t first);

/* Both are valid until the next name is added. */
static inline sf_cell sf_names_cell(const sf_names *names, int32_t number) {
    const size_t *ends = names->ends.start;
    const size_t start = number == 0 ? 0 : ends[number - 1];
    return (sf_cell){(const char *)names->text.start + start, ends[number] - start - 1};
}

static inline const char *sf_names_get(const sf_names *names, int32_t number) {
    return sf_names_cell(names, number).text;
}

/* Forgets the names, and keeps the memory of their text. */
void sf_names_clear(sf_names *names);

void sf_names_release(sf_names *names);

#define SF_SCOPED_NAMES(name) sf_names name __attribute__((cleanup(sf_names_release))) = {0}

#endif
