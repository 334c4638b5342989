#ifndef SF_PLATFORM_CLOCK_H
#define SF_PLATFORM_CLOCK_H

#include <math.h>
#include <stdbool.h>
#include <time.h>

/* A monotonic clock. No result may rest on it, or runs would not repeat. */
static inline double sf_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* In UTC, from seconds since 1970. False if the year is too large. */
static inline bool sf_calendar_time(double seconds, struct tm *parts) {
    return gmtime_r(&(time_t){(time_t)seconds}, parts) != NULL;
}

/* As 2024-01-31, from days since 1970. False if that is no date. */
static inline bool sf_write_date(double days, char *text, size_t size) {
    struct tm day;
    return fabs(days) < 1e7 && sf_calendar_time(86400 * days, &day) &&
           strftime(text, size, "%F", &day) > 0;
}

#endif
