#include "progress.h"

#include <math.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "text.h"

static const double QUIET_SECONDS = 1;
static const double SECONDS_BETWEEN_LINES = 0.2;

static double started;
static double due = INFINITY;
static atomic_bool is_shown;

static double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void start_progress(void) {
    started = now();
    due = is_terminal(STDERR_FILENO) ? started + QUIET_SECONDS : INFINITY;
}

void show_progress(const char *stage, double done) {
    if (due == INFINITY || now() < due) {
        return;
    }
    due = now() + SECONDS_BETWEEN_LINES;
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) {
        return; /* a background job would write over the prompt */
    }
    char share[16] = "";
    if (done >= 0 && done <= 1) {
        APPEND(share, ", %.0f%%", floor(100 * done));
    }
    is_shown = true;
    fprintf(stderr, "\r%.0f s: %s%s\033[K", floor(now() - started), stage, share);
}

void erase_progress(void) {
    static const char ERASE[] = "\r\033[K";
    if (atomic_exchange(&is_shown, false)) {
        (void)!write(STDERR_FILENO, ERASE, sizeof ERASE - 1);
    }
}
