/* Which CPUs this process may use. */
#ifndef SF_PLATFORM_CPUS_H
#define SF_PLATFORM_CPUS_H

#include <sched.h>

/* The least of the affinity mask, OMP_NUM_THREADS, the container's quota, and what `ulimit -d` and
 * `-v` leave room for; at least 1. */
int sf_usable_cpus(void);

/* Under OMP_PROC_BIND or OMP_PLACES, OpenMP confines the thread that loads it to one place, and new
 * threads would inherit that. These are the CPUs of all the places; NULL if nothing is bound. */
const cpu_set_t *sf_openmp_places(void);

/* The affinity mask, as it was before OpenMP narrowed it. */
cpu_set_t sf_allowed_cpus(void);

/* The tightest CPU quota of a process's control groups, rounded up, or INT_MAX without one.
 * `membership` is a file like /proc/self/cgroup, and `root` a tree like /sys/fs/cgroup. */
int sf_cpu_quota(const char *membership, const char *root);

#endif
