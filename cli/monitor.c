#include "monitor.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "text.h"

static atomic_int received;
static atomic_bool writing_files;

bool was_interrupted(void) {
    return received != 0;
}

void die_if_interrupted(void) {
    const int number = received;
    if (number != 0) {
        abandon_progress();
        /* A shell stops its script only if the child died of the signal. */
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

static void on_deadline(int number) {
    (void)number;
    if (!writing_files) {
        die_if_interrupted();
    }
}

/* The deadline covers waits in which the library cannot ask the monitor, as on a silent pipe. */
static void on_interrupt(int number) {
    if (atomic_exchange(&received, number) == 0) {
        const struct itimerval deadline = {.it_value.tv_usec = 300000};
        (void)setitimer(ITIMER_REAL, &deadline, NULL);
    }
}

static bool may_go_on(void *context, const char *stage, double done) {
    (void)context;
    show_progress(stage, done);
    return received == 0;
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    (void)sigemptyset(&action.sa_mask);
    (void)sigaction(number, &action, NULL);
}

void watch_for_interrupts(steadfit_options *options) {
    static const int STOPS[] = {SIGINT, SIGTERM, SIGHUP};
    handle(SIGALRM, on_deadline);
    for (size_t i = 0; i < sizeof STOPS / sizeof *STOPS; i++) {
        struct sigaction inherited;
        /* nohup and background jobs ignore some on purpose. */
        if (sigaction(STOPS[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
            handle(STOPS[i], on_interrupt);
        }
    }
    start_progress();
    steadfit_options_set_monitor(options, may_go_on, NULL);
}

void begin_writing_files(void) {
    if (!atomic_exchange(&writing_files, true)) {
        show_progress("writing", NAN);
        die_if_interrupted();
    }
}

/* ---- Progress -------------------------------------------------------------------------- */

/* A thread of its own draws the line, so the clock runs through steps that report nothing. */

enum { TICKS_PER_SECOND = 5 };

static pthread_mutex_t drawing = PTHREAD_MUTEX_INITIALIZER;
static const char *_Atomic current_stage; /* NULL for no line */
static _Atomic double current_share;
static atomic_bool is_shown;

static bool is_background_job(void) {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(long seconds) {
    const char *stage = current_stage;
    const double done = current_share;
    if (stage == NULL || is_background_job()) {
        return;
    }
    char share[16] = "";
    if (done >= 0 && done <= 1) {
        APPEND(share, ", %.0f%%", floor(100 * done));
    }
    is_shown = true;
    fprintf(stderr, "\r%ld s: %s%s\033[K", seconds, stage, share);
}

static void *keep_drawing(void *unused) {
    const struct timespec tick = {.tv_nsec = 1000000000 / TICKS_PER_SECOND};
    for (long ticks = 1; nanosleep(&tick, NULL) == 0; ticks++) {
        if (ticks >= TICKS_PER_SECOND) {
            (void)pthread_mutex_lock(&drawing);
            draw(ticks / TICKS_PER_SECOND);
            (void)pthread_mutex_unlock(&drawing);
        }
    }
    return unused;
}

void start_progress(void) {
    if (!is_terminal(STDERR_FILENO)) {
        return;
    }
    show_progress("reading", NAN);
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_drawing, NULL) == 0) {
        (void)pthread_detach(thread);
    }
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void show_progress(const char *stage, double done) {
    current_share = done;
    current_stage = stage;
}

void abandon_progress(void) {
    static const char ERASE[] = "\r\033[K";
    current_stage = NULL;
    if (atomic_exchange(&is_shown, false)) {
        (void)!write(STDERR_FILENO, ERASE, sizeof ERASE - 1);
    }
}

void erase_progress(void) {
    (void)pthread_mutex_lock(&drawing);
    abandon_progress();
    (void)pthread_mutex_unlock(&drawing);
}
