/* A loop over independent items, for code that small problems run thousands of times: even a
 * parallel region of one thread costs an allocation and a system call. */
#ifndef SF_BASE_EACH_H
#define SF_BASE_EACH_H

#include <stdint.h>

typedef void sf_item(const void *context, int64_t item);

/* The threads take turns at `chunk` items, so each finds the same ones in its cache next time. */
static inline void sf_for_each(int threads, int64_t count, int64_t chunk, sf_item *body,
                               const void *context) {
    if (threads <= 1) {
        for (int64_t item = 0; item < count; item++) {
            body(context, item);
        }
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(static, chunk)
    for (int64_t item = 0; item < count; item++) {
        body(context, item);
    }
}

#endif
