#include "platform/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__

#include <linux/limits.h>
#include <sys/xattr.h>

static const char POSIX_ACL[] = "system.posix_acl_access";

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Those whose names have the prefix. */
static bool copy_attributes(int descriptor, const char *path, const char *prefix) {
    char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (names == NULL) {
        return false;
    }
    char *value = names + XATTR_LIST_MAX;
    const ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    bool copied = length >= 0 || errno == ENOTSUP || errno == ENOSYS;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        if (starts_with(names + at, prefix)) {
            const ssize_t size = getxattr(path, names + at, value, XATTR_SIZE_MAX);
            copied &= size >= 0 && fsetxattr(descriptor, names + at, value, (size_t)size, 0) == 0;
        }
    }
    free(names);
    return copied;
}

/* Being in the group makes no difference where it has everyone's rights. */
static bool inherit_owners(int descriptor, const char *path, const struct stat *old) {
    struct stat own;
    return fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
           fchown(descriptor, (uid_t)-1, old->st_gid) == 0 ||
           (fstat(descriptor, &own) == 0 && own.st_gid == old->st_gid) ||
           ((old->st_mode & S_IRWXG) >> 3 == (old->st_mode & S_IRWXO) &&
            getxattr(path, POSIX_ACL, NULL, 0) < 0);
}

/* In this order the file is never open to more people than in the end. With an ACL, the mode's
 * group bits are the most that any entry grants, and not the group's own rights. */
bool sf_inherit_access(int descriptor, const char *path, const struct stat *old) {
    (void)fremovexattr(descriptor, POSIX_ACL); /* the folder's default */
    (void)copy_attributes(descriptor, path, "user.");
    (void)copy_attributes(descriptor, path, "security.selinux");
    if (!inherit_owners(descriptor, path, old) || !copy_attributes(descriptor, path, "system.")) {
        return false;
    }
    /* On NFS 4, setting even the same mode may rewrite the ACL. */
    const mode_t mode = old->st_mode & ACCESSPERMS;
    struct stat own;
    if (fstat(descriptor, &own) != 0 || (own.st_mode & ACCESSPERMS) != mode) {
        (void)fchmod(descriptor, mode); /* some file systems have no modes */
    }
    return true;
}

static bool has_attribute(const char *path, uint64_t attribute) {
    struct statx facts;
    return statx(AT_FDCWD, path, 0, 0, &facts) == 0 && (facts.stx_attributes & attribute) != 0;
}

bool sf_is_mount_point(const char *path) {
    enum { MOUNT_ROOT = 0x2000 }; /* STATX_ATTR_MOUNT_ROOT, which headers before Linux 5.8 lack */
    return has_attribute(path, MOUNT_ROOT);
}

bool sf_is_append_only(const char *path) {
    return has_attribute(path, STATX_ATTR_APPEND);
}

#else

#include <copyfile.h>

bool sf_inherit_access(int descriptor, const char *path, const struct stat *old) {
    const int source = open(path, O_RDONLY | O_CLOEXEC);
    if (source < 0) {
        return false;
    }
    (void)fchown(descriptor, old->st_uid, (gid_t)-1);
    const bool inherited =
        fchown(descriptor, (uid_t)-1, old->st_gid) == 0 &&
        fcopyfile(source, descriptor, NULL, COPYFILE_ACL | COPYFILE_XATTR) == 0 &&
        fchmod(descriptor, old->st_mode & ACCESSPERMS) == 0;
    (void)close(source);
    return inherited;
}

/* macOS mounts only folders. */
bool sf_is_mount_point(const char *path) {
    (void)path;
    return false;
}

bool sf_is_append_only(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && (file.st_flags & (UF_APPEND | SF_APPEND)) != 0;
}

#endif
