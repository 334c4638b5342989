#include "platform/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

static char *map_anonymous(size_t bytes) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *sf_map_aligned(size_t bytes) {
    const size_t kept = sf_round_up(bytes, SF_HUGE_PAGE);
    char *start = map_anonymous(kept + SF_HUGE_PAGE);
    if (start == MAP_FAILED) {
        return NULL;
    }
    const size_t skipped = sf_round_up((uintptr_t)start, SF_HUGE_PAGE) - (uintptr_t)start;
    char *first = start + skipped;
    (void)munmap(start, skipped);
    (void)munmap(first + kept, SF_HUGE_PAGE - skipped);
    /* A last page that would stay mostly empty is left small. */
    (void)madvise(first, (bytes + SF_HUGE_PAGE / 2) / SF_HUGE_PAGE * SF_HUGE_PAGE, MADV_HUGEPAGE);
    return first;
}

void *sf_map_more(void *start, size_t bytes, size_t new_bytes) {
    void *grown =
        start != NULL ? mremap(start, bytes, new_bytes, MREMAP_MAYMOVE) : map_anonymous(new_bytes);
    if (grown == MAP_FAILED) {
        return NULL;
    }
    if (start == NULL) {
        (void)madvise(grown, new_bytes, MADV_HUGEPAGE);
    }
    return grown;
}

bool sf_unmap(void *start, size_t bytes) {
    return munmap(start, bytes) == 0;
}

void sf_advise_pages(void *start, size_t bytes, sf_page_advice advice) {
    static const int CODES[] = {[SF_PAGES_IN] = MADV_WILLNEED,
                                [SF_PAGES_OUT] = MADV_DONTNEED,
                                [SF_PAGES_ERASED] = MADV_REMOVE};
    const size_t before = (uintptr_t)start % (size_t)getpagesize();
    (void)madvise((char *)start - before, bytes + before, CODES[advice]);
}

void sf_spill_beside(sf_spill *spill, const char *path) {
    char own[PATH_MAX];
    if (realpath(path, own) == NULL) {
        (void)snprintf(own, sizeof own, "%s", path);
    }
    const char *folder = dirname(own);
    if (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0) {
        const char *chosen = secure_getenv("TMPDIR");
        folder = chosen != NULL && chosen[0] != '\0' ? chosen : "/var/tmp";
    }
    (void)snprintf(spill->folder, sizeof spill->folder, "%s", folder);
}

/* Not O_TMPFILE, which network file systems lack. */
int sf_spill_open(sf_spill *spill) {
    static const char NAME[] = "/.steadfit-XXXXXX";
    char path[sizeof spill->folder + sizeof NAME];
    (void)snprintf(path, sizeof path, "%s%s", spill->folder, NAME);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        spill->failure = errno;
    } else {
        (void)unlink(path);
    }
    return descriptor;
}

void sf_spill_close(int descriptor) {
    (void)close(descriptor);
}

/* The disk space is claimed at once, since a write to a mapping cannot report that it is full. */
void *sf_spill_map(sf_spill *spill, int descriptor, size_t bytes, size_t new_bytes) {
    const int failure = posix_fallocate(descriptor, (off_t)bytes, (off_t)(new_bytes - bytes));
    void *start = failure != 0
                      ? MAP_FAILED
                      : mmap(NULL, new_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) {
        spill->failure = failure != 0 ? failure : errno;
        return NULL;
    }
    return start;
}

bool sf_spill_write(int descriptor, size_t position, const void *source, size_t bytes) {
    return pwrite(descriptor, source, bytes, (off_t)position) == (ssize_t)bytes;
}

steadfit_status sf_spill_explain(sf_spill *spill, steadfit_status status, steadfit_error *error) {
    if (status != STEADFIT_NO_MEMORY || spill == NULL || spill->failure == 0) {
        return status;
    }
    return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot keep scratch files in %s: %s", spill->folder,
                   strerror(spill->failure));
}
