/* An array whose final size is unknown. A large one grows by remapping its pages, so it is never
 * copied and never held twice, and the part that is not yet written costs no memory. */
#ifndef SF_BASE_BUFFER_H
#define SF_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct sf_buffer {
    void *start;
    size_t size; /* bytes in use */
    size_t capacity;
    bool mapped;
} sf_buffer;

/* Makes room for this many bytes in all, and keeps the first `size`. The array may move. */
bool sf_buffer_reserve(sf_buffer *buffer, size_t capacity);

/* Adds uninitialised bytes and returns the first of them, or NULL when memory runs out. */
void *sf_buffer_extend(sf_buffer *buffer, size_t bytes);

bool sf_buffer_append(sf_buffer *buffer, const void *source, size_t bytes);

/* Keeps the first `size` bytes where they are, and returns spare pages to the system. */
void sf_buffer_truncate(sf_buffer *buffer, size_t size);

/* Lets the system take back the memory of the first `size` bytes, whose content is then lost. */
void sf_buffer_discard(const sf_buffer *buffer, size_t size);

void sf_buffer_release(sf_buffer *buffer);

#define SF_SCOPED_BUFFER(name) sf_buffer name __attribute__((cleanup(sf_buffer_release))) = {0}

#endif
