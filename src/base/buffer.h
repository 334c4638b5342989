/* An array whose final size is unknown. A large one grows by remapping its pages, so it is never
 * copied and never held twice, and the part that is not yet written costs no memory. */
#ifndef SF_BASE_BUFFER_H
#define SF_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum sf_buffer_home {
    SF_ON_HEAP,
    SF_IN_PAGES,
    SF_IN_SCRATCH_FILE,
    SF_IN_BORROWED_FILE /* a part of another's mapping, which is only read */
} sf_buffer_home;

typedef struct sf_buffer {
    void *start;
    size_t size; /* bytes in use */
    size_t capacity;
    sf_buffer_home home;
    int descriptor;         /* of the scratch file */
    struct sf_spill *spill; /* if set, the array moves to a scratch file once it is large */
} sf_buffer;

/* Makes room for this many bytes in all, and keeps the first `size`. The array may move. */
bool sf_buffer_reserve(sf_buffer *buffer, size_t capacity);

/* Adds uninitialised bytes and returns the first of them, or NULL when memory runs out. */
static inline void *sf_buffer_extend(sf_buffer *buffer, size_t bytes) {
    const bool fits = buffer->start != NULL && bytes <= buffer->capacity - buffer->size;
    if (!fits && (bytes > SIZE_MAX / 4 || !sf_buffer_reserve(buffer, buffer->size + bytes))) {
        return NULL;
    }
    buffer->size += bytes;
    return (char *)buffer->start + buffer->size - bytes;
}

bool sf_buffer_append(sf_buffer *buffer, const void *source, size_t bytes);

/* Keeps the first `size` bytes where they are, and returns spare pages to the system. */
void sf_buffer_truncate(sf_buffer *buffer, size_t size);

/* The next two are for a scan from the start, which reports each stretch of bytes as it leaves it.
 * They act on whole steps of a few megabytes. This one gives back memory or disk, and loses the
 * content. */
void sf_buffer_discard(const sf_buffer *buffer, size_t from, size_t to);

/* This one keeps the content: an array in a file just stops being resident. */
void sf_buffer_passed(const sf_buffer *buffer, size_t from, size_t to);

/* For stretches of an array in a file that are visited in any order: starts reading one in, or
 * stops keeping it resident. */
void sf_buffer_fetch(const sf_buffer *buffer, size_t from, size_t to);
void sf_buffer_drop(const sf_buffer *buffer, size_t from, size_t to);

void sf_buffer_release(sf_buffer *buffer);

#define SF_SCOPED_BUFFER(name) sf_buffer name __attribute__((cleanup(sf_buffer_release))) = {0}

#endif
