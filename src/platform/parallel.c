/* OpenMP cannot serve here. Its barriers wait for every thread, even one that has no CPU; how long
 * they spin is fixed for the whole process as it loads; and it exits if a thread cannot start. */
#include "platform/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#include "base/run.h"
#include "base/scalar.h"
#include "platform/clock.h"
#include "platform/limits.h"

/* ---- Waiting for a value --------------------------------------------------------------- */

/* A sleeper takes tens of microseconds to wake, which is longer than many loops. So a thread first
 * stays awake for this long, and offers its CPU all the while to any other that wants it. */
static const double AWAKE_SECONDS = 5e-4;

enum { LOOKS_PER_YIELD = 2000, POLL_NANOSECONDS = 10000000, NANOSECONDS = 1000000000 };

typedef struct watched {
    _Atomic int64_t value;
    _Atomic int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} watched;

#define WATCHED_ZERO                                                                               \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER }

static void announce(watched *state, int64_t value) {
    state->value = value;
    if (state->sleepers > 0) {
        /* A sleeper that saw the old value holds the lock until it can be woken. */
        (void)pthread_mutex_lock(&state->lock);
        (void)pthread_mutex_unlock(&state->lock);
        (void)pthread_cond_broadcast(&state->changed);
    }
}

static bool comes_soon(const watched *state, int64_t wanted) {
    for (double until = 0;; (void)sched_yield()) {
        for (int look = 0; look < LOOKS_PER_YIELD; look++) {
            if (state->value == wanted) {
                return true;
            }
        }
        const double now = sf_seconds();
        until = until > 0 ? until : now + AWAKE_SECONDS;
        if (now > until) {
            return false;
        }
    }
}

static struct timespec next_poll(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_REALTIME, &time);
    const long nanoseconds = time.tv_nsec + POLL_NANOSECONDS;
    return (struct timespec){time.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

/* May return before the value has come, and does if a poll is due. */
static bool await(watched *state, int64_t wanted, bool polls) {
    if (comes_soon(state, wanted)) {
        return true;
    }
    (void)pthread_mutex_lock(&state->lock);
    state->sleepers++;
    if (state->value != wanted) {
        const struct timespec due = next_poll();
        (void)(polls ? pthread_cond_timedwait(&state->changed, &state->lock, &due)
                     : pthread_cond_wait(&state->changed, &state->lock));
    }
    state->sleepers--;
    (void)pthread_mutex_unlock(&state->lock);
    return state->value == wanted;
}

static void wait_for(watched *state, int64_t wanted) {
    while (!await(state, wanted, false)) {
    }
}

/* ---- The pool -------------------------------------------------------------------------- */

/* A loop is run as `lanes` calls of `run_lane`, each of which does some of its items. */
typedef struct loop {
    void (*run_lane)(struct loop *work, int lane);
    int lanes;
    int64_t count;
    int64_t chunk;
    sf_item *body;
    sf_threads_item *threads_body;
    sf_threads_item *merge;
    void (*poll)(const void *context);
    const void *context;
    _Atomic int64_t next;
    watched *merged;
} loop;

enum { IDLE, OFFERED, TAKEN };
enum { CACHE_LINES = 128 };

typedef struct worker {
    _Alignas(CACHE_LINES) loop *work; /* NULL tells it to end */
    int lane;
    watched state;
    pthread_t thread;
    struct worker *next;
} worker;

/* The calling thread's workers that are in no loop. */
static _Thread_local worker *idle_workers;

static _Thread_local double shared_seconds;

double sf_shared_seconds(void) {
    return shared_seconds;
}

/* Its destructor ends a thread's workers with it. */
static pthread_key_t owner;
static bool can_own;

/* The worker and the caller both try, and one of them runs the lane. */
static bool take_offer(worker *self, int64_t state) {
    int64_t offered = OFFERED;
    return atomic_compare_exchange_strong(&self->state.value, &offered, state);
}

static void *serve(void *argument) {
    worker *self = argument;
    for (;;) {
        if (await(&self->state, OFFERED, false) && take_offer(self, TAKEN)) {
            if (self->work == NULL) {
                return NULL;
            }
            self->work->run_lane(self->work, self->lane);
            announce(&self->state, IDLE);
        }
    }
}

static void end_workers(void) {
    for (worker *each = idle_workers; each != NULL; each = each->next) {
        each->work = NULL;
        announce(&each->state, OFFERED);
    }
    while (idle_workers != NULL) {
        worker *ended = idle_workers;
        idle_workers = ended->next;
        (void)pthread_join(ended->thread, NULL);
        free(ended);
    }
}

static void end_with_owner(void *unused) {
    (void)unused;
    end_workers();
}

/* A forked child would have none of the workers. Both processes start new ones. */
__attribute__((constructor)) static void prepare_pools(void) {
    can_own = pthread_key_create(&owner, end_with_owner) == 0 &&
              pthread_atfork(end_workers, NULL, NULL) == 0;
}

/* Signals are for the host's own threads, except those of a fault. */
static bool start_thread(worker *self) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    const cpu_set_t *places = sf_openmp_places();
    if (places != NULL) {
        (void)pthread_attr_setaffinity_np(&attributes, sizeof *places, places);
    }
    sigset_t blocked;
    sigset_t before;
    (void)sigfillset(&blocked);
    (void)sigdelset(&blocked, SIGSEGV);
    (void)sigdelset(&blocked, SIGBUS);
    (void)sigdelset(&blocked, SIGPROF);
    (void)pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const bool started = pthread_create(&self->thread, &attributes, serve, self) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)pthread_attr_destroy(&attributes);
    return started;
}

/* NULL if the system refuses. */
static worker *start_worker(void) {
    worker *self = can_own && pthread_setspecific(owner, &owner) == 0
                       ? aligned_alloc(CACHE_LINES, sizeof *self)
                       : NULL;
    if (self != NULL) {
        *self = (worker){.state = WATCHED_ZERO};
        if (!start_thread(self)) {
            free(self);
            return NULL;
        }
    }
    return self;
}

static void run_loop(loop *work, int64_t threads) {
    worker **end = &idle_workers;
    for (work->lanes = 1; work->lanes < threads; work->lanes++) {
        *end = *end != NULL ? *end : start_worker();
        if (*end == NULL) {
            break;
        }
        end = &(*end)->next;
    }
    if (work->lanes == 1) {
        work->run_lane(work, 0);
        return;
    }
    const double start = sf_seconds() - shared_seconds; /* so that a nested loop counts once */
    worker *team = idle_workers;
    idle_workers = *end;
    *end = NULL;

    int lane = 1;
    for (worker *each = team; each != NULL; each = each->next) {
        each->work = work;
        each->lane = lane++;
        announce(&each->state, OFFERED);
    }
    work->run_lane(work, 0);
    for (worker *each = team; each != NULL; each = each->next) {
        if (take_offer(each, IDLE)) {
            work->run_lane(work, each->lane);
        }
    }
    for (worker *each = team; each != NULL; each = each->next) {
        while (!await(&each->state, IDLE, work->poll != NULL)) {
            if (work->poll != NULL) {
                work->poll(work->context);
            }
        }
    }
    *end = idle_workers;
    idle_workers = team;
    shared_seconds = sf_seconds() - start;
}

/* ---- Schedules ------------------------------------------------------------------------- */

static void take_turns(loop *work, int lane) {
    const int64_t stride = work->lanes * work->chunk;
    for (int64_t first = lane * work->chunk; first < work->count; first += stride) {
        const int64_t end = sf_min_count(first + work->chunk, work->count);
        for (int64_t item = first; item < end; item++) {
            work->body(work->context, item);
        }
    }
}

void sf_for_each(int threads, int64_t count, int64_t chunk, sf_item *body, const void *context) {
    loop work = {
        .run_lane = take_turns, .count = count, .chunk = chunk, .body = body, .context = context};
    run_loop(&work, sf_min_count(threads, (count + chunk - 1) / chunk));
}

void sf_for_each_part_polling(int parts, sf_item *body, void (*poll)(const void *context),
                              const void *context) {
    loop work = {.run_lane = take_turns,
                 .count = parts,
                 .chunk = 1,
                 .body = body,
                 .poll = poll,
                 .context = context};
    run_loop(&work, parts);
}

static void take_next(loop *work, int lane) {
    for (int64_t item = work->next++; item < work->count; item = work->next++) {
        work->threads_body(work->context, item, lane);
        if (work->merge != NULL) {
            wait_for(work->merged, item);
            work->merge(work->context, item, lane);
            announce(work->merged, item + 1);
        }
    }
}

void sf_for_each_ordered(int threads, int64_t count, sf_threads_item *body, sf_threads_item *merge,
                         const void *context) {
    watched merged = WATCHED_ZERO;
    loop work = {.run_lane = take_next,
                 .count = count,
                 .threads_body = body,
                 .merge = merge,
                 .context = context,
                 .merged = &merged};
    run_loop(&work, sf_min_count(threads, count));
}

void sf_for_each_dynamic(int threads, int64_t count, sf_threads_item *body, const void *context) {
    sf_for_each_ordered(threads, count, body, NULL, context);
}
