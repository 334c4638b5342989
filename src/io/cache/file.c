#include "io/cache/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define DAMAGED(file, error, cause, ...)                                                           \
    SF_FAIL(error, STEADFIT_BAD_DATA,                                                              \
            "%s is a damaged cache: " cause "; convert its source again", (file)->name,            \
            __VA_ARGS__)

/* A descriptor of a regular file, or -1. Opening a pipe only to look would disturb its writer. */
static int open_regular(const char *path, struct stat *facts) {
    const bool is_standard_input = strcmp(path, "-") == 0;
    if ((is_standard_input ? fstat(STDIN_FILENO, facts) : stat(path, facts)) != 0 ||
        !S_ISREG(facts->st_mode)) {
        return -1;
    }
    const int descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : open(path, O_RDONLY | O_CLOEXEC);
    /* The name may have been given to a new file since. */
    if (descriptor >= 0) {
        (void)fstat(descriptor, facts);
    }
    return descriptor;
}

bool sf_is_cache(const char *path) {
    struct stat facts;
    char magic[sizeof SF_CACHE_MAGIC];
    const int descriptor = open_regular(path, &facts);
    if (descriptor < 0) {
        return false;
    }
    const ssize_t got = pread(descriptor, magic, sizeof magic, 0);
    (void)close(descriptor);
    return got == sizeof magic && memcmp(magic, SF_CACHE_MAGIC, sizeof magic) == 0;
}

static steadfit_status map_whole(const char *path, steadfit_data *data, steadfit_error *error) {
    struct stat facts = {0};
    const int descriptor = open_regular(path, &facts);
    const size_t size = (size_t)facts.st_size;
    void *start =
        descriptor < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    const int failure = errno;
    if (descriptor >= 0) {
        (void)close(descriptor);
    }
    if (start == MAP_FAILED) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot map %s: %s", data->name,
                       failure == ENOMEM
                           ? "a cache needs as much address space as its size, though "
                             "not memory; raise `ulimit -v`"
                           : strerror(failure));
    }
    data->mapping =
        (sf_buffer){.start = start, .size = size, .capacity = size, .home = SF_IN_PAGES};
    return STEADFIT_OK;
}

static steadfit_status check_header(const sf_cache_file *file, uint64_t size,
                                    steadfit_error *error) {
    static const uint64_t LARGEST_SECTION = UINT64_C(1) << 56;
    const sf_cache_header *header = file->header;
    if (size >= offsetof(sf_cache_header, sizes) && header->version > SF_CACHE_VERSION) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s is a cache of version %llu, and this steadfit (%s) reads up to version "
                       "%d; upgrade, or convert its source again",
                       file->name, (unsigned long long)header->version, STEADFIT_VERSION,
                       SF_CACHE_VERSION);
    }
    if (size < sizeof *header) {
        return DAMAGED(file, error, "it is cut short at %llu bytes", (unsigned long long)size);
    }
    bool is_possible = header->version > 0;
    for (sf_section_id k = 0; k < SF_SECTIONS; k++) {
        is_possible &= sf_section_size(header, k) <= LARGEST_SECTION;
    }
    if (!is_possible) {
        return sf_cache_invalid(file, "header", error);
    }
    const uint64_t expected = sf_cache_size(header);
    if (size != expected) {
        return DAMAGED(file, error, "it %s %llu bytes, and should have %llu",
                       size < expected ? "is cut short at" : "has", (unsigned long long)size,
                       (unsigned long long)expected);
    }
    return STEADFIT_OK;
}

steadfit_status sf_cache_open(const char *path, steadfit_data *data, sf_arena *scratch,
                              sf_cache_file *file, steadfit_error *error) {
    SF_TRY(map_whole(path, data, error));
    *file = (sf_cache_file){data->name, data->mapping.start, data->mapping.start, NULL};
    SF_TRY(check_header(file, data->mapping.size, error));
    file->is_checked = SF_NEW(scratch, atomic_bool, (int64_t)sf_cache_blocks(file->header));
    if (file->is_checked == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    return sf_cache_check(file, file->header, sizeof *file->header, 0, 1, error);
}

steadfit_status sf_cache_check(const sf_cache_file *file, const void *array, size_t item_size,
                               int64_t from, int64_t to, steadfit_error *error) {
    if (array == NULL || from >= to) {
        return STEADFIT_OK;
    }
    const uint64_t start = (uint64_t)((const char *)array - file->start);
    const uint64_t *checksums =
        (const uint64_t *)(file->start + sf_section_start(file->header, SF_SECTIONS));
    for (uint64_t block = (start + from * item_size) / SF_CACHE_BLOCK;
         block * SF_CACHE_BLOCK < start + to * item_size; block++) {
        if (!atomic_exchange(&file->is_checked[block], true) &&
            sf_block_checksum(file->start, block) != checksums[block]) {
            return DAMAGED(file, error, "the block at byte %llu fails its checksum",
                           (unsigned long long)(block * SF_CACHE_BLOCK));
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_cache_invalid(const sf_cache_file *file, const char *part,
                                 steadfit_error *error) {
    return DAMAGED(file, error, "there is a fault in its %s", part);
}
