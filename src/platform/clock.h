#ifndef SF_PLATFORM_CLOCK_H
#define SF_PLATFORM_CLOCK_H

#include <time.h>

/* A monotonic clock. No result may rest on it, or runs would not repeat. */
static inline double sf_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
