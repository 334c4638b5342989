/* The calls of Linux and glibc that macOS lacks, in its terms. The build puts this before every C
 * file there. It is compiled, but has never been run. */
#ifndef SF_PLATFORM_DARWIN_H
#define SF_PLATFORM_DARWIN_H

#define _REENTRANT /* for lgamma_r */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void *memrchr(const void *start, int byte, size_t bytes) {
    while (bytes-- > 0) {
        if (((const unsigned char *)start)[bytes] == (unsigned char)byte) {
            return (char *)start + bytes;
        }
    }
    return NULL;
}

#define mempcpy __builtin_mempcpy

static inline char *secure_getenv(const char *name) {
    return issetugid() ? NULL : getenv(name);
}

/* ---- Memory and files ------------------------------------------------------------------ */

#define MADV_HUGEPAGE MADV_NORMAL
#define MADV_REMOVE MADV_DONTNEED

enum { MREMAP_MAYMOVE, FALLOC_FL_KEEP_SIZE, MFD_CLOEXEC };

/* Of anonymous memory, by a copy. */
static inline void *mremap(void *start, size_t bytes, size_t new_bytes, int flags) {
    (void)flags;
    void *grown = mmap(NULL, new_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (grown != MAP_FAILED) {
        memcpy(grown, start, bytes);
        (void)munmap(start, bytes);
    }
    return grown;
}

/* The room is taken past the file's end. */
static inline int fallocate(int descriptor, int mode, off_t start, off_t bytes) {
    (void)mode;
    (void)start;
    fstore_t room = {.fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = bytes};
    return fcntl(descriptor, F_PREALLOCATE, &room);
}

static inline int posix_fallocate(int descriptor, off_t start, off_t bytes) {
    const int reserved = fallocate(descriptor, FALLOC_FL_KEEP_SIZE, start, bytes);
    return (reserved == 0 || errno == ENOTSUP) && ftruncate(descriptor, start + bytes) == 0 ? 0
                                                                                            : errno;
}

static inline int memfd_create(const char *name, int flags) {
    (void)name;
    (void)flags;
    errno = ENOSYS;
    return -1;
}

/* ---- CPUs: a thread cannot be bound, so a set is of the first so many -------------------- */

typedef struct {
    int count;
} cpu_set_t;

#define CPU_COUNT(set) ((set)->count)
#define CPU_AND(both, a, b) (*(both) = (a)->count < (b)->count ? *(a) : *(b))
#define sched_getaffinity(process, bytes, set) ((set)->count = (int)sysconf(_SC_NPROCESSORS_ONLN))
#define pthread_attr_setaffinity_np(attributes, bytes, set) 0

#endif
