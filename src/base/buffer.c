#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/spill.h"

enum { SMALLEST = 256, HUGE_PAGE = 2 << 20, LARGEST_PAGE = 64 << 10 };
enum { LARGEST_FILE_GROWTH = 64 << 20 };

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
    void *start =
        buffer->home == SF_IN_PAGES
            ? mremap(buffer->start, buffer->capacity, capacity, MREMAP_MAYMOVE)
            : mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    if (buffer->home == SF_ON_HEAP) {
        /* Faulting the array in by 4 kB pages would cost half as much as parsing it. */
        (void)madvise(start, capacity, MADV_HUGEPAGE);
        if (buffer->start != NULL) {
            memcpy(start, buffer->start, buffer->size);
        }
        free(buffer->start);
    }
    *buffer = (sf_buffer){
        .start = start, .size = buffer->size, .capacity = capacity, .home = SF_IN_PAGES};
    return true;
}
#else
#define grow_large grow_on_heap
#endif

/* The disk space is claimed at once, since a write to a mapping cannot report that it is full. */
static bool grow_in_file(sf_buffer *buffer, size_t capacity) {
    capacity = round_up(capacity, HUGE_PAGE);
    const bool is_new = buffer->home == SF_ON_HEAP;
    const int descriptor = is_new ? sf_spill_open(buffer->spill) : buffer->descriptor;
    if (descriptor < 0) {
        return false;
    }
    const size_t claimed = is_new ? 0 : buffer->capacity;
    const int failure = posix_fallocate(descriptor, (off_t)claimed, (off_t)(capacity - claimed));
    void *start = failure != 0
                      ? MAP_FAILED
                      : mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) {
        buffer->spill->failure = failure != 0 ? failure : errno;
        if (is_new) {
            (void)close(descriptor);
        }
        return false;
    }
    if (!is_new) {
        (void)munmap(buffer->start, buffer->capacity);
    } else if (buffer->start != NULL) {
        memcpy(start, buffer->start, buffer->size);
        free(buffer->start);
    }
    *buffer =
        (sf_buffer){start, buffer->size, capacity, SF_IN_SCRATCH_FILE, descriptor, buffer->spill};
    return true;
}

bool sf_buffer_reserve(sf_buffer *buffer, size_t capacity) {
    if (capacity <= buffer->capacity && buffer->start != NULL) {
        return true;
    }
    if (capacity > SIZE_MAX / 4) {
        return false;
    }
    size_t growth = buffer->capacity / 2 + SMALLEST;
    growth = buffer->spill != NULL && growth > LARGEST_FILE_GROWTH ? LARGEST_FILE_GROWTH : growth;
    capacity = capacity > buffer->capacity + growth ? capacity : buffer->capacity + growth;
    if (buffer->home == SF_ON_HEAP && capacity <= HUGE_PAGE / 2) {
        return grow_on_heap(buffer, capacity);
    }
    return buffer->spill != NULL ? grow_in_file(buffer, capacity) : grow_large(buffer, capacity);
}

bool sf_buffer_append(sf_buffer *buffer, const void *source, size_t bytes) {
    void *target = sf_buffer_extend(buffer, bytes);
    if (target == NULL || bytes == 0) {
        return target != NULL;
    }
    /* A write costs no page faults, and leaves nothing resident. */
    if (buffer->home != SF_IN_SCRATCH_FILE ||
        pwrite(buffer->descriptor, source, bytes, (off_t)(buffer->size - bytes)) !=
            (ssize_t)bytes) {
        memcpy(target, source, bytes);
    }
    return true;
}

void sf_buffer_truncate(sf_buffer *buffer, size_t size) {
    buffer->size = size;
    const size_t kept = round_up(size + 1, LARGEST_PAGE);
    if (buffer->home == SF_IN_PAGES && kept < buffer->capacity &&
        munmap((char *)buffer->start + kept, buffer->capacity - kept) == 0) {
        buffer->capacity = kept;
    }
}

static bool is_in_file(const sf_buffer *buffer) {
    return buffer->home == SF_IN_SCRATCH_FILE || buffer->home == SF_IN_BORROWED_FILE;
}

/* On the pages that hold those of the bytes that are in the array. */
static void advise(const sf_buffer *buffer, size_t from, size_t to, int advice) {
    to = to < buffer->capacity ? to : buffer->capacity;
    if (from < to) {
        char *first = (char *)buffer->start + from;
        const size_t before = (uintptr_t)first % (size_t)getpagesize();
        (void)madvise(first - before, to - from + before, advice);
    }
}

static size_t step_of(size_t position) {
    return position / HUGE_PAGE * HUGE_PAGE;
}

void sf_buffer_discard(const sf_buffer *buffer, size_t from, size_t to) {
    if (buffer->home != SF_ON_HEAP) {
        advise(buffer, step_of(from), step_of(to),
               buffer->home == SF_IN_SCRATCH_FILE ? MADV_REMOVE : MADV_DONTNEED);
    }
}

void sf_buffer_passed(const sf_buffer *buffer, size_t from, size_t to) {
    if (step_of(from) < step_of(to)) {
        sf_buffer_drop(buffer, step_of(from), step_of(to));
    }
}

void sf_buffer_fetch(const sf_buffer *buffer, size_t from, size_t to) {
    if (is_in_file(buffer)) {
        advise(buffer, from, to, MADV_WILLNEED);
    }
}

/* A fault maps the pages around it too, up to a huge page, so some before `from` may be back. */
void sf_buffer_drop(const sf_buffer *buffer, size_t from, size_t to) {
    if (is_in_file(buffer)) {
        advise(buffer, from > HUGE_PAGE ? from - HUGE_PAGE : 0, to, MADV_DONTNEED);
    }
}

void sf_buffer_release(sf_buffer *buffer) {
    if (buffer->home == SF_ON_HEAP) {
        free(buffer->start);
    } else if (buffer->home != SF_IN_BORROWED_FILE) {
        (void)munmap(buffer->start, buffer->capacity);
    }
    if (buffer->home == SF_IN_SCRATCH_FILE) {
        (void)close(buffer->descriptor);
    }
    *buffer = (sf_buffer){0};
}
