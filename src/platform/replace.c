#include "platform/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "platform/access.h"
#include "platform/mapping.h"

/* ---- Drafts ---------------------------------------------------------------------------- */

/* The functions here return 0, or the errno of their failure. */

typedef struct content {
    steadfit_writer write;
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

static bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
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
           find_destination(second, &other) && is_same_file(&one.place, &other.place) &&
           strcmp(one.name, other.name) == 0;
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

static const char *directory_of(const char *target, char directory[PATH_MAX]) {
    (void)snprintf(directory, PATH_MAX, "%.*s.", (int)directory_length(target), target);
    return directory;
}

static DIR *open_directory_of(const char *target) {
    char directory[PATH_MAX];
    return opendir(directory_of(target, directory));
}

/* Makes a rename outlast a crash. Where that fails, the name still leads to a whole file. */
static void sync_directory_of(const char *target) {
    DIR *directory = open_directory_of(target);
    if (directory != NULL) {
        (void)fsync(dirfd(directory));
        (void)closedir(directory);
    }
}

/* ---- Choosing how to write -------------------------------------------------------------- */

typedef enum method { BY_RENAMING, BY_COPYING, DIRECTLY } method;

struct steadfit_draft {
    char path[PATH_MAX];
    sf_replacing how;
    method method;
    const char *obstacle;     /* to renaming */
    char target[PATH_MAX];    /* the path without links */
    char temporary[PATH_MAX]; /* empty unless a file has this name */
    int descriptor;           /* of the draft, or of the standard stream; otherwise -1 */
};

static void discard(steadfit_draft *draft) {
    if (draft->descriptor >= 0) {
        (void)close(draft->descriptor);
    }
    if (draft->temporary[0] != '\0') {
        (void)unlink(draft->temporary);
    }
    draft->descriptor = -1;
    draft->temporary[0] = '\0';
}

/* Never the number of a standard stream that the caller has closed, and may yet print to. */
static int duplicate(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int standard_stream_to(const struct stat *file) {
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++) {
        struct stat open_file;
        if (fstat(standard, &open_file) == 0 && is_same_file(&open_file, file) &&
            (fcntl(standard, F_GETFL) & O_ACCMODE) != O_RDONLY) {
            return standard;
        }
    }
    return -1;
}

/* As in /tmp, where only a file's owner may replace it. */
static bool is_guarded_by_folder(const char *target, const struct stat *old) {
    char directory[PATH_MAX];
    struct stat folder;
    const uid_t user = geteuid();
    return stat(directory_of(target, directory), &folder) == 0 && (folder.st_mode & S_ISVTX) != 0 &&
           user != 0 && user != old->st_uid && user != folder.st_uid;
}

static int open_temporary(steadfit_draft *draft, mode_t mode) {
    draft->descriptor = create_beside(draft->target, mode, draft->temporary);
    if (draft->descriptor < 0) {
        draft->temporary[0] = '\0';
        return errno;
    }
    return 0;
}

/* Opens the temporary file, or else names the obstacle. */
static int try_renaming(steadfit_draft *draft, const struct stat *old) {
    struct stat named;
    if (stat(draft->target, &named) != 0 || !is_same_file(&named, old)) {
        draft->obstacle = "it is in no folder";
        return 0;
    }
    if (sf_is_mount_point(draft->target)) {
        draft->obstacle = "it is a mount point (mount its folder instead)";
        return 0;
    }
    if (is_guarded_by_folder(draft->target, old)) {
        return EPERM;
    }
    const int failure = open_temporary(draft, 0600);
    if (failure == EACCES || failure == EPERM || failure == EROFS) {
        draft->obstacle = "its folder cannot be written";
        return 0;
    }
    if (failure == 0 && !sf_inherit_access(draft->descriptor, draft->target, old)) {
        draft->obstacle = "a new file cannot be given its group or ACL";
        discard(draft);
    }
    return failure;
}

/* A container may have no folder that can be written. */
static int open_scratch(steadfit_draft *draft) {
    sf_spill spill = {0};
    sf_spill_beside(&spill, draft->path);
    int scratch = sf_spill_open(&spill);
    scratch = scratch >= 0 ? scratch : memfd_create("steadfit", MFD_CLOEXEC);
    if (scratch < 0) {
        return errno;
    }
    draft->descriptor = duplicate(scratch);
    const int failure = draft->descriptor < 0 ? errno : 0;
    (void)close(scratch);
    return failure;
}

static int prepare_existing(steadfit_draft *draft, const struct stat *old) {
    const int standard = standard_stream_to(old);
    if (standard < 0 && (S_ISDIR(old->st_mode) || S_ISSOCK(old->st_mode))) {
        return S_ISDIR(old->st_mode) ? EISDIR : ENXIO;
    }
    /* A rename would get round the file's being read-only. */
    if (standard < 0 && faccessat(AT_FDCWD, draft->path, W_OK, AT_EACCESS) != 0) {
        return errno;
    }
    if (standard >= 0 || !S_ISREG(old->st_mode)) {
        draft->method = DIRECTLY;
        draft->obstacle = "it is a stream";
        draft->descriptor = standard >= 0 ? duplicate(standard) : -1;
        return 0;
    }
    if (sf_is_append_only(draft->path)) {
        return EPERM;
    }
    const int failure = try_renaming(draft, old);
    if (failure != 0 || draft->obstacle == NULL) {
        return failure;
    }
    draft->method = BY_COPYING;
    return open_scratch(draft);
}

static steadfit_status outcome(const char *path, int failure, steadfit_error *error) {
    if (failure == 0) {
        return STEADFIT_OK;
    }
    const steadfit_status status = failure == ENOMEM ? STEADFIT_NO_MEMORY : STEADFIT_IO_FAILED;
    return SF_FAIL(error, status, "cannot write %s: %s", path, strerror(failure));
}

/* The draft must be discarded even if this fails. */
static steadfit_status prepare(const char *path, sf_replacing how, steadfit_draft *draft,
                               steadfit_error *error) {
    *draft = (steadfit_draft){.how = how, .descriptor = -1};
    (void)snprintf(draft->path, sizeof draft->path, "%s", path);
    SF_TRY(outcome(path, path[0] == '\0' ? ENOENT : follow_links(path, draft->target), error));
    struct stat old;
    if (stat(path, &old) != 0) {
        return outcome(path, errno == ENOENT ? open_temporary(draft, 0666) : errno, error);
    }
    SF_TRY(outcome(path, prepare_existing(draft, &old), error));
    if (how == SF_ONLY_BY_RENAMING && draft->obstacle != NULL) {
        return SF_FAIL(error, STEADFIT_IO_FAILED,
                       "cannot write %s: it must be replaced in one step, but %s", path,
                       draft->obstacle);
    }
    return STEADFIT_OK;
}

/* One byte finds a disk that is full already. A named pipe is not opened, since its reader would
 * take the closing for the end. */
static int probe(steadfit_draft *draft) {
    if (draft->method != DIRECTLY) {
        return write(draft->descriptor, "", 1) == 1 ? 0 : errno;
    }
    struct stat file;
    if (draft->descriptor >= 0 || stat(draft->path, &file) != 0 || S_ISFIFO(file.st_mode)) {
        return 0;
    }
    draft->descriptor = open(draft->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return draft->descriptor < 0 ? errno : 0;
}

steadfit_status sf_check_replaceable(const char *path, sf_replacing how, steadfit_error *error) {
    steadfit_draft draft;
    steadfit_status status = prepare(path, how, &draft, error);
    status = status == STEADFIT_OK ? outcome(path, probe(&draft), error) : status;
    discard(&draft);
    return status;
}

/* ---- Drafts ----------------------------------------------------------------------------- */

/* Where the file system can, the room that copying will need is taken now. */
static int reserve_room(const steadfit_draft *draft) {
    const off_t size = lseek(draft->descriptor, 0, SEEK_END);
    const int file = open(draft->path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return errno;
    }
    const int failure = fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) == 0 ? 0 : errno;
    (void)close(file);
    return failure == ENOSPC || failure == EDQUOT ? failure : 0;
}

static int fill(steadfit_draft *draft, content what) {
    if (draft->method == BY_COPYING) {
        const int failure = write_and_close(duplicate(draft->descriptor), what, false);
        return failure != 0 ? failure : reserve_room(draft);
    }
    const int descriptor = draft->descriptor >= 0
                               ? draft->descriptor
                               : open(draft->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    draft->descriptor = -1;
    return write_and_close(descriptor, what, draft->method == BY_RENAMING);
}

steadfit_status sf_draft_write(const char *path, sf_replacing how, steadfit_writer write,
                               const void *context, steadfit_draft **draft, steadfit_error *error) {
    *draft = malloc(sizeof **draft);
    if (*draft == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    steadfit_status status = prepare(path, how, *draft, error);
    if (status == STEADFIT_OK) {
        status = outcome(path, fill(*draft, (content){write, context}), error);
    }
    if (status != STEADFIT_OK || (*draft)->method == DIRECTLY) {
        steadfit_draft_free(*draft);
        *draft = NULL;
    }
    return status;
}

static int copy_over(steadfit_draft *draft) {
    const int file = draft->descriptor < 0 ? -1 : open(draft->path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return errno;
    }
    off_t size = 0;
    ssize_t sent = 0;
    do {
        char bytes[1 << 16];
        sent = pread(draft->descriptor, bytes, sizeof bytes, size);
        sent = sent > 0 ? write(file, bytes, (size_t)sent) : sent;
        size += sent > 0 ? sent : 0;
    } while (sent > 0 || (sent < 0 && errno == EINTR));
    const bool whole =
        sent == 0 && ftruncate(file, size) == 0 && (fsync(file) == 0 || errno == EINVAL);
    const int failure = whole ? 0 : errno;
    return close(file) != 0 && failure == 0 ? errno : failure;
}

static int rename_over(steadfit_draft *draft) {
    if (rename(draft->temporary, draft->target) == 0) {
        draft->temporary[0] = '\0';
        sync_directory_of(draft->target);
        return 0;
    }
    /* Before Linux 5.8, this is the first sign of a mount point. */
    if (errno == EBUSY && draft->how == SF_ANY_WAY) {
        draft->descriptor = open(draft->temporary, O_RDONLY | O_CLOEXEC);
        return copy_over(draft);
    }
    return errno;
}

/* Copies go first, being the likelier to fail. */
steadfit_status steadfit_drafts_commit(steadfit_draft *const *drafts, int32_t count,
                                       steadfit_error *error) {
    for (int32_t k = 0; k < count; k++) {
        if (drafts[k] != NULL && drafts[k]->method == BY_COPYING) {
            SF_TRY(outcome(drafts[k]->path, copy_over(drafts[k]), error));
        }
    }
    for (int32_t k = 0; k < count; k++) {
        if (drafts[k] != NULL && drafts[k]->method == BY_RENAMING) {
            SF_TRY(outcome(drafts[k]->path, rename_over(drafts[k]), error));
        }
    }
    return STEADFIT_OK;
}

void steadfit_draft_free(steadfit_draft *draft) {
    if (draft != NULL) {
        discard(draft);
        free(draft);
    }
}

steadfit_status sf_replace_file(const char *path, sf_replacing how, steadfit_writer write,
                                const void *context, steadfit_error *error) {
    steadfit_draft *draft = NULL;
    SF_TRY(sf_draft_write(path, how, write, context, &draft, error));
    const steadfit_status status = steadfit_drafts_commit(&draft, 1, error);
    steadfit_draft_free(draft);
    return status;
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
