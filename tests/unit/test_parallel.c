/* The loops of platform/parallel.h, also when the system gives them no threads. */
#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "platform/parallel.h"

enum { THREADS = 5, ITEMS = 203, ROUNDS = 200 };

static _Atomic int visits[ITEMS];
static _Atomic int in_use[THREADS];
static _Atomic int faults;
static _Atomic int64_t merged;

static void visit(const void *caller, int64_t item) {
    visits[item]++;
    faults += item == 0 && !pthread_equal(pthread_self(), *(const pthread_t *)caller);
}

static void visit_alone(const void *caller, int64_t item, int thread) {
    faults += in_use[thread]++ != 0;
    faults += thread == 0 && !pthread_equal(pthread_self(), *(const pthread_t *)caller);
    visits[item]++;
    in_use[thread]--;
}

static void begin(const void *caller, int64_t item, int thread) {
    faults += item - THREADS >= merged;
    visit_alone(caller, item, thread);
}

static void merge(const void *caller, int64_t item, int thread) {
    (void)caller, (void)thread;
    faults += merged++ != item;
}

static void run_every_schedule(void) {
    const pthread_t self = pthread_self();
    for (int round = 0; round < ROUNDS; round++) {
        merged = 0;
        sf_for_each(THREADS, ITEMS, 1 + round, visit, &self);
        sf_for_each_dynamic(THREADS, ITEMS, visit_alone, &self);
        sf_for_each_ordered(THREADS, ITEMS, begin, merge, &self);
        faults += merged != ITEMS;
        for (int item = 0; item < ITEMS; item++) {
            faults += atomic_exchange(&visits[item], 0) != 3;
        }
    }
}

/* An emulator has threads of its own. */
static int foreign_threads;

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = -foreign_threads;
    for (const struct dirent *task = readdir(tasks); task != NULL; task = readdir(tasks)) {
        count += task->d_name[0] != '.';
    }
    (void)closedir(tasks);
    return count;
}

/* The system lists a thread for a moment after it is joined. */
static void assert_threads_fall_to(int count) {
    for (int look = 0; look < 5000 && count_threads() > count; look++) {
        (void)usleep(1000);
    }
    assert_int_equal(count_threads(), count);
}

static void loops_finish_when_no_thread_can_start(void **state) {
    (void)state;
    pthread_attr_t usual;
    pthread_attr_t impossible;
    assert_int_equal(pthread_getattr_default_np(&usual), 0);
    assert_int_equal(pthread_attr_init(&impossible), 0);
    assert_int_equal(pthread_attr_setstacksize(&impossible, (size_t)1 << 60), 0);
    assert_int_equal(pthread_setattr_default_np(&impossible), 0);
    run_every_schedule();
    assert_int_equal(pthread_setattr_default_np(&usual), 0);
    assert_int_equal(count_threads(), 1);
    assert_int_equal(faults, 0);
}

static void *call_from_a_thread(void *threads) {
    run_every_schedule();
    *(int *)threads = count_threads();
    return NULL;
}

static void workers_do_each_item_once_and_end_with_their_caller(void **state) {
    (void)state;
    pthread_t caller;
    int threads = 0;
    assert_int_equal(pthread_create(&caller, NULL, call_from_a_thread, &threads), 0);
    assert_int_equal(pthread_join(caller, NULL), 0);
    assert_int_equal(threads, 1 + THREADS);
    assert_int_equal(faults, 0);
    assert_threads_fall_to(1);
}

static void visit_inner(const void *outer, int64_t item) {
    visits[*(const int64_t *)outer * THREADS + item]++;
}

static void visit_outer(const void *unused, int64_t item) {
    (void)unused;
    sf_for_each_part(THREADS, visit_inner, &item);
}

static void loops_nest(void **state) {
    (void)state;
    sf_for_each_part(THREADS, visit_outer, NULL);
    for (int item = 0; item < THREADS * THREADS; item++) {
        assert_int_equal(atomic_exchange(&visits[item], 0), 1);
    }
}

static atomic_bool has_begun;
static _Atomic int polls;

/* Part 0 ends once a worker has part 1, and that one only after several polls. */
static void outlast_polls(const void *unused, int64_t part) {
    (void)unused;
    has_begun |= part == 1;
    while (part == 0 ? !has_begun : polls < 3) {
        (void)usleep(100);
    }
}

static void count_poll(const void *caller) {
    polls += pthread_equal(pthread_self(), *(const pthread_t *)caller) != 0;
}

static void the_caller_polls_while_it_waits(void **state) {
    (void)state;
    const pthread_t self = pthread_self();
    sf_for_each_part_polling(2, outlast_polls, count_poll, &self);
    assert_true(polls >= 3);
}

static void idle_workers_take_no_processor_time(void **state) {
    (void)state;
    run_every_schedule();
    (void)usleep(100000);
    const clock_t before = clock();
    (void)usleep(200000);
    assert_true(clock() - before < CLOCKS_PER_SEC / 50);
}

int main(void) {
    foreign_threads = count_threads() - 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_finish_when_no_thread_can_start),
        cmocka_unit_test(workers_do_each_item_once_and_end_with_their_caller),
        cmocka_unit_test(loops_nest),
        cmocka_unit_test(the_caller_polls_while_it_waits),
        cmocka_unit_test(idle_workers_take_no_processor_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
