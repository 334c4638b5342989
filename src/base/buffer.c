#include "base/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST = 256, HUGE_PAGE = 2 << 20, LARGEST_PAGE = 64 << 10 };

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

static bool grow_on_heap(sf_buffer *buffer, size_t capacity) {
    void *start = realloc(buffer->start, capacity);
    if (start == NULL) {
        return false;
    }
    buffer->start = start;
    buffer->capacity = capacity;
    return true;
}

#ifdef MREMAP_MAYMOVE
static bool grow_large(sf_buffer *buffer, size_t capacity) {
    capacity = round_up(capacity, HUGE_PAGE);
    void *start = buffer->mapped ? mremap(buffer->start, buffer->capacity, capacity, MREMAP_MAYMOVE)
                                 : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    if (!buffer->mapped) {
        /* Faulting the array in by 4 kB pages would cost half as much as parsing it. */
        (void)madvise(start, capacity, MADV_HUGEPAGE);
        if (buffer->start != NULL) {
            memcpy(start, buffer->start, buffer->size);
        }
        free(buffer->start);
    }
    *buffer = (sf_buffer){start, buffer->size, capacity, true};
    return true;
}
#else
#define grow_large grow_on_heap
#endif

bool sf_buffer_reserve(sf_buffer *buffer, size_t capacity) {
    if (capacity <= buffer->capacity && buffer->start != NULL) {
        return true;
    }
    if (capacity > SIZE_MAX / 4) {
        return false;
    }
    const size_t generous = buffer->capacity + buffer->capacity / 2 + SMALLEST;
    capacity = capacity > generous ? capacity : generous;
    if (buffer->mapped || capacity > HUGE_PAGE / 2) {
        return grow_large(buffer, capacity);
    }
    return grow_on_heap(buffer, capacity);
}

void *sf_buffer_extend(sf_buffer *buffer, size_t bytes) {
    if (bytes > SIZE_MAX / 4 || !sf_buffer_reserve(buffer, buffer->size + bytes)) {
        return NULL;
    }
    buffer->size += bytes;
    return (char *)buffer->start + buffer->size - bytes;
}

bool sf_buffer_append(sf_buffer *buffer, const void *source, size_t bytes) {
    void *target = sf_buffer_extend(buffer, bytes);
    if (target != NULL && bytes > 0) {
        memcpy(target, source, bytes);
    }
    return target != NULL;
}

void sf_buffer_truncate(sf_buffer *buffer, size_t size) {
    buffer->size = size;
    const size_t kept = round_up(size + 1, LARGEST_PAGE);
    if (buffer->mapped && kept < buffer->capacity &&
        munmap((char *)buffer->start + kept, buffer->capacity - kept) == 0) {
        buffer->capacity = kept;
    }
}

void sf_buffer_discard(const sf_buffer *buffer, size_t size) {
    if (buffer->mapped) {
        (void)madvise(buffer->start, size / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
    }
}

void sf_buffer_release(sf_buffer *buffer) {
    if (buffer->mapped) {
        (void)munmap(buffer->start, buffer->capacity);
    } else {
        free(buffer->start);
    }
    *buffer = (sf_buffer){0};
}
