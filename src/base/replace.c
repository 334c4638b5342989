#include "base/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* The functions here return 0, or the errno of their failure. */

typedef struct content {
    sf_write_content *write;
    const void *context;
} content;

/* Closes the descriptor. */
static int write_and_close(int descriptor, content what, bool sync) {
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (stream == NULL) {
        const int failure = errno;
        if (descriptor >= 0) {
            (void)close(descriptor);
        }
        return failure;
    }
    errno = 0;
    const bool complete = what.write(stream, what.context);
    int failure = 0;
    if (fflush(stream) != 0 || ferror(stream)) {
        failure = errno != 0 ? errno : EIO;
    } else if (!complete) {
        failure = ENOMEM;
    } else if (sync && fsync(descriptor) != 0 && errno != EINVAL) {
        failure = errno;
    }
    return fclose(stream) != 0 && failure == 0 ? errno : failure;
}

static size_t directory_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? 0 : (size_t)(slash - path) + 1;
}

/* Not realpath, which fails on a link to a file that does not exist yet. */
static int follow_links(const char *path, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) {
        return ENAMETOOLONG;
    }
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[PATH_MAX];
        const ssize_t length = readlink(target, next, sizeof next);
        if (length <= 0) {
            return 0;
        }
        const size_t kept = next[0] == '/' ? 0 : directory_length(target);
        if (kept + (size_t)length >= PATH_MAX) {
            return ENAMETOOLONG;
        }
        memcpy(target + kept, next, (size_t)length);
        target[kept + (size_t)length] = '\0';
    }
    return ELOOP;
}

/* A regular file, or else the folder and name that a new one would have. */
typedef struct destination {
    struct stat place;
    char name[NAME_MAX + 1];
} destination;

static bool find_destination(const char *path, destination *found) {
    char target[PATH_MAX];
    *found = (destination){0};
    if (stat(path, &found->place) == 0) {
        return S_ISREG(found->place.st_mode);
    }
    if (follow_links(path, target) != 0) {
        return false;
    }
    char *name = target + directory_length(target);
    (void)snprintf(found->name, sizeof found->name, "%.*s", NAME_MAX, name);
    *name = '\0';
    return stat(name == target ? "." : target, &found->place) == 0;
}

bool steadfit_same_output(const char *first, const char *second) {
    destination one;
    destination other;
    return first != NULL && second != NULL && find_destination(first, &one) &&
           find_destination(second, &other) && one.place.st_dev == other.place.st_dev &&
           one.place.st_ino == other.place.st_ino && strcmp(one.name, other.name) == 0;
}

/* Not mkstemp, whose mode ignores the umask. Returns the descriptor, or -1. */
static int create_beside(const char *target, mode_t mode, char temporary[PATH_MAX]) {
    enum { MOST_ATTEMPTS = 10000 };
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (snprintf(temporary, PATH_MAX, "%.*s.steadfit-%ld-%d.tmp", (int)directory_length(target),
                     target, (long)getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0 || errno != EEXIST) {
            return descriptor;
        }
    }
    return -1;
}

static void inherit_access(int descriptor, const struct stat *old) {
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0) {
        mode &= ~(mode_t)S_IRWXG; /* those rights were another group's */
    }
    (void)fchmod(descriptor, mode);
}

static DIR *open_directory_of(const char *target) {
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s.", (int)directory_length(target), target);
    return opendir(directory);
}

/* Makes a rename outlast a crash. Where that fails, the name still leads to a whole file. */
static void sync_directory_of(const char *target) {
    DIR *directory = open_directory_of(target);
    if (directory != NULL) {
        (void)fsync(dirfd(directory));
        (void)closedir(directory);
    }
}

typedef struct replacement {
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    int descriptor;
} replacement;

static int begin_replacing(const char *path, bool exists, replacement *work) {
    const int failure = follow_links(path, work->target);
    if (failure != 0) {
        return failure;
    }
    /* A rename would get round the file's being read-only. */
    if (exists && faccessat(AT_FDCWD, work->target, W_OK, AT_EACCESS) != 0) {
        return errno;
    }
    work->descriptor = create_beside(work->target, exists ? 0600 : 0666, work->temporary);
    return work->descriptor < 0 ? errno : 0;
}

static int replace(const char *path, const struct stat *old, content what) {
    replacement work = {0};
    int failure = begin_replacing(path, old != NULL, &work);
    if (failure != 0) {
        return failure;
    }
    if (old != NULL) {
        inherit_access(work.descriptor, old);
    }
    failure = write_and_close(work.descriptor, what, true);
    if (failure == 0 && rename(work.temporary, work.target) != 0) {
        failure = errno;
    }
    if (failure != 0) {
        (void)unlink(work.temporary);
    } else {
        sync_directory_of(work.target);
    }
    return failure;
}

static int write_to(const char *path, content what) {
    struct stat old;
    if (stat(path, &old) != 0) {
        return errno == ENOENT ? replace(path, NULL, what) : errno;
    }
    if (!S_ISREG(old.st_mode)) {
        return write_and_close(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), what, false);
    }
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++) {
        struct stat open_file;
        if (fstat(standard, &open_file) == 0 && open_file.st_dev == old.st_dev &&
            open_file.st_ino == old.st_ino) {
            return write_and_close(fcntl(standard, F_DUPFD_CLOEXEC, 0), what, false);
        }
    }
    return replace(path, &old, what);
}

static steadfit_status outcome(const char *path, int failure, steadfit_error *error) {
    if (failure == 0) {
        return STEADFIT_OK;
    }
    const steadfit_status status = failure == ENOMEM ? STEADFIT_NO_MEMORY : STEADFIT_IO_FAILED;
    return SF_FAIL(error, status, "cannot write %s: %s", path, strerror(failure));
}

steadfit_status sf_replace_file(const char *path, sf_write_content *write_content,
                                const void *context, steadfit_error *error) {
    return outcome(path, write_to(path, (content){write_content, context}), error);
}

steadfit_status sf_check_replaceable(const char *path, steadfit_error *error) {
    replacement work = {0};
    const int failure = begin_replacing(path, access(path, F_OK) == 0, &work);
    if (failure == 0) {
        (void)close(work.descriptor);
        (void)unlink(work.temporary);
    }
    return outcome(path, failure, error);
}

void sf_remove_temporary_files(const char *path,
                               bool (*is_own)(const char *temporary, const void *context),
                               const void *context) {
    char target[PATH_MAX];
    DIR *directory = follow_links(path, target) == 0 ? open_directory_of(target) : NULL;
    if (directory == NULL) {
        return;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(directory)) != NULL;) {
        char found[PATH_MAX];
        if (fnmatch(".steadfit-*.tmp", entry->d_name, 0) == 0 &&
            snprintf(found, sizeof found, "%.*s%s", (int)directory_length(target), target,
                     entry->d_name) < PATH_MAX &&
            is_own(found, context)) {
            (void)unlink(found);
        }
    }
    (void)closedir(directory);
}
