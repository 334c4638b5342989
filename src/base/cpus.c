#include "base/cpus.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>

#include "base/cgroups.h"

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static double quota_of_folder(const char *folder, bool unified) {
    long long quota[2]; /* microseconds of CPU time, in a period of so many */
    sf_cgroup_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        long long period[2];
        sf_cgroup_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? ceil((double)quota[0] / (double)quota[1]) : INFINITY;
}

int sf_cpu_quota(const char *membership, const char *root) {
    return (int)fmin(sf_cgroup_limit(membership, root, "cpu", quota_of_folder), INT_MAX);
}

/* Read once: the files cost more than a small fit does. */
static int own_quota;
static pthread_once_t own_quota_read = PTHREAD_ONCE_INIT;

static void read_own_quota(void) {
    own_quota = sf_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

int sf_usable_cpus(void) {
    (void)pthread_once(&own_quota_read, read_own_quota);
    return smaller(own_quota, smaller(omp_get_num_procs(), omp_get_max_threads()));
}
