#include "interrupt.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/time.h>

#include "progress.h"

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
