/* A set of names, numbered in order of appearance. */
#ifndef SF_BASE_NAMES_H
#define SF_BASE_NAMES_H

#include <stdint.h>

#include "base/buffer.h"

typedef struct sf_names {
    int32_t count;
    sf_buffer text;   /* the names end to end, each with a NUL */
    sf_buffer starts; /* a size_t for each name */
    int32_t *slots;   /* open addressing: a name's number plus 1, or 0 */
    size_t slot_count;
} sf_names;

/* The name's number, or -1 if it is absent. */
int32_t sf_names_find(const sf_names *names, const char *text, size_t length);

/* The name's number, new if need be; -1 when memory runs out. */
int32_t sf_names_add(sf_names *names, const char *text, size_t length);

/* Valid until the next name is added. */
const char *sf_names_get(const sf_names *names, int32_t number);

void sf_names_release(sf_names *names);

#endif
