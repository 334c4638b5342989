#include "platform/file_access.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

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
