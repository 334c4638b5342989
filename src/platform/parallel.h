/* Every parallel loop of the library. Each calling thread has a pool of workers, which ends with
 * it or before it forks.
 *
 * `threads` is the most that a loop uses. The caller takes over the work of any that could not be
 * started or have not begun in time, so an item must never wait for another, and no result may
 * depend on which thread ran it. Loops may nest. */
#ifndef SF_PLATFORM_PARALLEL_H
#define SF_PLATFORM_PARALLEL_H

#include <stdint.h>

typedef void sf_item(const void *context, int64_t item);

/* The threads take turns at `chunk` items, so each finds the same ones in its cache next time. Item
 * 0 runs on the calling thread. */
void sf_for_each(int threads, int64_t count, int64_t chunk, sf_item *body, const void *context);

/* The same, for work that is already cut into a part for each thread. */
static inline void sf_for_each_part(int parts, sf_item *body, const void *context) {
    sf_for_each(parts, parts, 1, body, context);
}

/* `thread` is below the loop's `threads`, and tells apart the items that are running at once. The
 * calling thread is 0. */
typedef void sf_threads_item(const void *context, int64_t item, int thread);

/* For items of uneven cost: a thread that is free takes the next. */
void sf_for_each_dynamic(int threads, int64_t count, sf_threads_item *body, const void *context);

/* The same, with `merge` after each item's `body`: on its thread, one at a time and in order. An
 * item begins only when the one `threads` before it is merged. */
void sf_for_each_ordered(int threads, int64_t count, sf_threads_item *body, sf_threads_item *merge,
                         const void *context);

/* sf_for_each_part for long parts. While the calling thread waits for the others, it calls `poll`
 * a hundred times a second. */
void sf_for_each_part_polling(int parts, sf_item *body, void (*poll)(const void *context),
                              const void *context);

/* How long the calling thread has been in loops of several threads. */
double sf_shared_seconds(void);

#endif
