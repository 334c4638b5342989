/* The CPUs and the memory that this process may use. Memory is in bytes. */
#ifndef SF_PLATFORM_LIMITS_H
#define SF_PLATFORM_LIMITS_H

#include <sched.h>

#include "base/run.h"

/* The least of the affinity mask, OMP_NUM_THREADS, the container's quota, and what `ulimit -d` and
 * `-v` leave room for; at least 1. */
int sf_usable_cpus(void);

/* Under OMP_PROC_BIND or OMP_PLACES, OpenMP confines the thread that loads it to one place, and new
 * threads would inherit that. These are the CPUs of all the places; NULL if nothing is bound. */
const cpu_set_t *sf_openmp_places(void);

/* The affinity mask, as it was before OpenMP narrowed it. */
cpu_set_t sf_allowed_cpus(void);

/* The least of the machine's, the container's, the run's allowance of those, and `ulimit -d`, `-m`
 * and `-v`. */
double sf_usable_memory(const sf_run *run);

/* The part of it that a data set's rows may take. */
static inline double sf_memory_for_rows(const sf_run *run) {
    return 0.75 * sf_usable_memory(run);
}

/* The same as sf_usable_memory, with swap: past this, a run is not slow but impossible. */
double sf_memory_with_swap(const sf_run *run);

/* What the process has in memory now, without the mapped files that the system can take back. */
double sf_held_memory(void);

/* The lesser of `ulimit -d` and `-v`, which count what is mapped though never touched. */
double sf_mapping_limit(void);

double sf_machine_memory(void);

/* ---- A container's limits, by control groups of version 1 or 2 --------------------------- */

typedef struct sf_cgroup_bound {
    double limit;
    uint64_t group; /* the one that sets it, by its folder's inode; its processes share the limit */
} sf_cgroup_bound;

/* `membership` is a file like /proc/self/cgroup, and `root` a tree like /sys/fs/cgroup. */
sf_cgroup_bound sf_memory_quota(const char *membership, const char *root);

/* Rounded up, or INT_MAX without one. */
int sf_cpu_quota(const char *membership, const char *root);

#endif
