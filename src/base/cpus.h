/* How many CPUs this process may use. */
#ifndef SF_BASE_CPUS_H
#define SF_BASE_CPUS_H

/* The least of the affinity mask, OMP_NUM_THREADS and the container's quota; at least 1. */
int sf_usable_cpus(void);

/* The tightest CPU quota of a process's control groups, rounded up, or INT_MAX without one.
 * `membership` is a file like /proc/self/cgroup, and `root` a tree like /sys/fs/cgroup. */
int sf_cpu_quota(const char *membership, const char *root);

#endif
