/* While OpenBLAS is loaded, before main, it maps a buffer for each CPU, and retries for ever if
 * `ulimit -d` or `-v` forbids that. So the program first checks those limits, and under a tight one
 * starts again with fewer threads. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thread has one buffer from the loading and one for its work. They may take half of a limit. */
enum { BUFFER_BYTES = 128 << 20, LIMIT_PER_THREAD = 4 * BUFFER_BYTES, MARGIN_BYTES = 8 << 20 };

static const char THREADS_SETTING[] = "OMP_NUM_THREADS=";

static rlim_t limit_on(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static bool has_room(size_t bytes) {
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

static bool sets_threads(const char *variable) {
    return strncmp(variable, THREADS_SETTING, strlen(THREADS_SETTING)) == 0;
}

/* The C library is not set up yet, so getenv and setenv do not work. */
static long threads_asked(char **environment) {
    while (*environment != NULL && !sets_threads(*environment)) {
        environment++;
    }
    const long given =
        *environment != NULL ? strtol(*environment + strlen(THREADS_SETTING), NULL, 10) : 0;
    return given > 0 ? given : sysconf(_SC_NPROCESSORS_CONF);
}

/* Returns only if it fails. */
static void restart(long threads, char **arguments, char **environment) {
    size_t count = 0;
    while (environment[count] != NULL) {
        count++;
    }
    char setting[64];
    (void)snprintf(setting, sizeof setting, "%s%ld", THREADS_SETTING, threads);
    char *changed[count + 2];
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        changed[kept] = environment[k];
        kept += !sets_threads(environment[k]);
    }
    changed[kept] = setting;
    changed[kept + 1] = NULL;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    (void)execve((const char *)getauxval(AT_EXECFN), arguments, changed);
}

static void fit_limits(int count, char **arguments, char **environment) {
    (void)count;
    const rlim_t data = limit_on(RLIMIT_DATA);
    const rlim_t addresses = limit_on(RLIMIT_AS);
    const rlim_t limit = data < addresses ? data : addresses;
    if (limit == RLIM_INFINITY) {
        return;
    }
    const long most = limit > LIMIT_PER_THREAD ? (long)(limit / LIMIT_PER_THREAD) : 1;
    if (threads_asked(environment) > most) {
        restart(most, arguments, environment);
    } else if (has_room(BUFFER_BYTES + MARGIN_BYTES)) {
        return;
    }
    (void)dprintf(STDERR_FILENO, "steadfit: out of memory: `ulimit -d` or `-v` leaves no room for "
                                 "the 256 MiB that OpenBLAS takes for a thread; raise the limit\n");
    _exit(EXIT_FAILURE);
}

/* The loader calls these before any library's constructor. */
__attribute__((section(".preinit_array"), used)) static __typeof__(fit_limits) *const FIRST =
    fit_limits;
