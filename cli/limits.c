/* While OpenBLAS is loaded, before main, it maps a buffer for each CPU, and retries for ever if
 * `ulimit -d` or `-v` forbids that. So the program first checks for the room, and refuses. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BUFFER_MIB = 128, MARGIN_MIB = 8 };

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool has_room(long buffers) {
    const size_t bytes = (size_t)(buffers * BUFFER_MIB + MARGIN_MIB) << 20;
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* The C library is not set up yet, so getenv does not work. */
static long buffers_at_loading(char **environment) {
    static const char SETTING[] = "OMP_NUM_THREADS=";
    while (*environment != NULL && strncmp(*environment, SETTING, strlen(SETTING)) != 0) {
        environment++;
    }
    const long given = *environment != NULL ? strtol(*environment + strlen(SETTING), NULL, 10) : 0;
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    return given > 0 && given < cpus ? given : cpus;
}

static void check_limits(int count, char **arguments, char **environment) {
    (void)count;
    (void)arguments;
    const long buffers = buffers_at_loading(environment);
    if ((is_limited(RLIMIT_DATA) || is_limited(RLIMIT_AS)) && !has_room(buffers)) {
        (void)dprintf(STDERR_FILENO,
                      "steadfit: out of memory: `ulimit -d` or `-v` leaves no room for the %ld MiB "
                      "that OpenBLAS takes as it loads; raise the limit%s\n",
                      buffers * BUFFER_MIB,
                      buffers > 1 ? ", or set OMP_NUM_THREADS to one for each 512 MiB of it" : "");
        _exit(EXIT_FAILURE);
    }
}

/* The loader calls these before any library's constructor. */
__attribute__((section(".preinit_array"), used)) static __typeof__(check_limits) *const FIRST =
    check_limits;
