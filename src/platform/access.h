/* Who may use a file, and what keeps it from being replaced. */
#ifndef SF_PLATFORM_ACCESS_H
#define SF_PLATFORM_ACCESS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Gives a new file of mode 0600 the group, permissions, ACL and extended attributes of the old one
 * at `path`, and its owner where the system allows. False if anyone else's rights would change. */
bool sf_inherit_access(int descriptor, const char *path, const struct stat *old);

bool sf_is_mount_point(const char *path);
bool sf_is_append_only(const char *path);

#endif
