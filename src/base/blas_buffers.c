#include "base/blas_buffers.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/arena.h"
#include "base/error.h"

/* OpenBLAS exports these, though its headers leave them out. A freed buffer stays mapped. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* Its size on x86-64, the largest, and a margin. */
enum { BUFFER_MIB = 128, BUFFER_BYTES = (BUFFER_MIB + 1) << 20 };

static pthread_mutex_t reserving = PTHREAD_MUTEX_INITIALIZER;
static int reserved;

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool has_room(void) {
    void *trial =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, BUFFER_BYTES) == 0;
}

/* Holding them all at once keeps OpenBLAS from handing out the same one again. */
static bool reserve(int wanted, void **buffers) {
    int held = 0;
    while (reserved < wanted && (held < reserved || has_room())) {
        buffers[held++] = blas_memory_alloc(0);
        reserved += held > reserved;
    }
    while (held > 0) {
        blas_memory_free(buffers[--held]);
    }
    return reserved >= wanted;
}

steadfit_status sf_reserve_blas_buffers(const sf_run *run) {
    if (!is_limited(RLIMIT_DATA) && !is_limited(RLIMIT_AS)) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    void **buffers = SF_NEW(&memory, void *, run->threads);
    if (buffers == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    (void)pthread_mutex_lock(&reserving);
    const bool fits = reserve(run->threads, buffers);
    (void)pthread_mutex_unlock(&reserving);
    return fits ? STEADFIT_OK
                : SF_FAIL(run->error, STEADFIT_NO_MEMORY,
                          "out of memory: `ulimit -d` or `-v` leaves no room for the further %d "
                          "MiB that OpenBLAS takes for each thread; raise the limit%s",
                          BUFFER_MIB, run->threads > 1 ? ", or give fewer --threads" : "");
}
