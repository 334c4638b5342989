/* The limits that a container sets, by control groups of version 1 or 2. */
#ifndef SF_PLATFORM_CGROUPS_H
#define SF_PLATFORM_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

/* One group's limit, from the files in its folder; infinite without one. */
typedef double sf_group_limit(const char *folder, bool unified);

typedef struct sf_cgroup_bound {
    double limit;
    uint64_t group; /* the one that sets it, by its folder's inode; its processes share the limit */
} sf_cgroup_bound;

/* The tightest limit of a process's groups and their ancestors. `membership` is a file like
 * /proc/self/cgroup, and `root` a tree like /sys/fs/cgroup. */
sf_cgroup_bound sf_cgroup_limit(const char *membership, const char *root, const char *controller,
                                sf_group_limit *limit_of);

/* Reads up to two whole numbers from the file's first line; what is missing, or "max", gives 0. */
void sf_cgroup_numbers(const char *folder, const char *name, long long numbers[2]);

#endif
