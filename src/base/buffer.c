#include "base/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "platform/mapping.h"

enum { SMALLEST = 256, LARGEST_PAGE = 64 << 10 };
enum { LARGEST_FILE_GROWTH = 64 << 20 };

static bool grow_on_heap(sf_buffer *buffer, size_t capacity) {
    void *start = realloc(buffer->start, capacity);
    if (start == NULL) {
        return false;
    }
    buffer->start = start;
    buffer->capacity = capacity;
    return true;
}

static bool grow_large(sf_buffer *buffer, size_t capacity) {
    capacity = sf_round_up(capacity, SF_HUGE_PAGE);
    void *start =
        sf_map_more(buffer->home == SF_IN_PAGES ? buffer->start : NULL, buffer->capacity, capacity);
    if (start == NULL) {
        return false;
    }
    if (buffer->home == SF_ON_HEAP) {
        if (buffer->start != NULL) {
            memcpy(start, buffer->start, buffer->size);
        }
        free(buffer->start);
    }
    *buffer = (sf_buffer){
        .start = start, .size = buffer->size, .capacity = capacity, .home = SF_IN_PAGES};
    return true;
}

static bool grow_in_file(sf_buffer *buffer, size_t capacity) {
    capacity = sf_round_up(capacity, SF_HUGE_PAGE);
    const bool is_new = buffer->home == SF_ON_HEAP;
    const int descriptor = is_new ? sf_spill_open(buffer->spill) : buffer->descriptor;
    if (descriptor < 0) {
        return false;
    }
    void *start = sf_spill_map(buffer->spill, descriptor, is_new ? 0 : buffer->capacity, capacity);
    if (start == NULL) {
        if (is_new) {
            sf_spill_close(descriptor);
        }
        return false;
    }
    if (!is_new) {
        (void)sf_unmap(buffer->start, buffer->capacity);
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
    if (buffer->home == SF_ON_HEAP && capacity <= SF_HUGE_PAGE / 2) {
        return grow_on_heap(buffer, capacity);
    }
    return buffer->spill != NULL ? grow_in_file(buffer, capacity) : grow_large(buffer, capacity);
}

bool sf_buffer_append(sf_buffer *buffer, const void *source, size_t bytes) {
    void *target = sf_buffer_extend(buffer, bytes);
    if (target == NULL || bytes == 0) {
        return target != NULL;
    }
    if (buffer->home != SF_IN_SCRATCH_FILE ||
        !sf_spill_write(buffer->descriptor, buffer->size - bytes, source, bytes)) {
        memcpy(target, source, bytes);
    }
    return true;
}

void sf_buffer_truncate(sf_buffer *buffer, size_t size) {
    buffer->size = size;
    const size_t kept = sf_round_up(size + 1, LARGEST_PAGE);
    if (buffer->home == SF_IN_PAGES && kept < buffer->capacity &&
        sf_unmap((char *)buffer->start + kept, buffer->capacity - kept)) {
        buffer->capacity = kept;
    }
}

static bool is_in_file(const sf_buffer *buffer) {
    return buffer->home == SF_IN_SCRATCH_FILE || buffer->home == SF_IN_BORROWED_FILE;
}

/* On the pages that hold those of the bytes that are in the array. */
static void advise(const sf_buffer *buffer, size_t from, size_t to, sf_page_advice advice) {
    to = to < buffer->capacity ? to : buffer->capacity;
    if (from < to) {
        sf_advise_pages((char *)buffer->start + from, to - from, advice);
    }
}

static size_t step_of(size_t position) {
    return position / SF_HUGE_PAGE * SF_HUGE_PAGE;
}

void sf_buffer_discard(const sf_buffer *buffer, size_t from, size_t to) {
    if (buffer->home != SF_ON_HEAP) {
        advise(buffer, step_of(from), step_of(to),
               buffer->home == SF_IN_SCRATCH_FILE ? SF_PAGES_ERASED : SF_PAGES_OUT);
    }
}

void sf_buffer_passed(const sf_buffer *buffer, size_t from, size_t to) {
    if (step_of(from) < step_of(to)) {
        sf_buffer_drop(buffer, step_of(from), step_of(to));
    }
}

void sf_buffer_fetch(const sf_buffer *buffer, size_t from, size_t to) {
    if (is_in_file(buffer)) {
        advise(buffer, from, to, SF_PAGES_IN);
    }
}

/* A fault maps the pages around it too, up to a huge page, so some before `from` may be back. */
void sf_buffer_drop(const sf_buffer *buffer, size_t from, size_t to) {
    if (is_in_file(buffer)) {
        advise(buffer, from > SF_HUGE_PAGE ? from - SF_HUGE_PAGE : 0, to, SF_PAGES_OUT);
    }
}

void sf_buffer_release(sf_buffer *buffer) {
    if (buffer->home == SF_ON_HEAP) {
        free(buffer->start);
    } else if (buffer->home != SF_IN_BORROWED_FILE) {
        (void)sf_unmap(buffer->start, buffer->capacity);
    }
    if (buffer->home == SF_IN_SCRATCH_FILE) {
        sf_spill_close(buffer->descriptor);
    }
    *buffer = (sf_buffer){0};
}
