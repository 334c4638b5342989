#include "base/memory.h"

#include <math.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cgroups.h"

static double bytes_in(const char *folder, const char *name) {
    long long numbers[2];
    sf_cgroup_numbers(folder, name, numbers);
    return numbers[0] > 0 ? (double)numbers[0] : INFINITY;
}

/* Past memory.high a process is not ended, but is slowed to a crawl. */
static double quota_of_folder(const char *folder, bool unified) {
    return unified ? fmin(bytes_in(folder, "memory.max"), bytes_in(folder, "memory.high"))
                   : bytes_in(folder, "memory.limit_in_bytes");
}

double sf_memory_quota(const char *membership, const char *root) {
    return sf_cgroup_limit(membership, root, "memory", quota_of_folder);
}

/* Read once: the files cost more than a small fit does. */
static double own_quota;
static pthread_once_t own_quota_read = PTHREAD_ONCE_INIT;

static void read_own_quota(void) {
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    own_quota = fmin(machine > 0 ? machine : INFINITY,
                     sf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static double limit_on(int resource) {
    struct rlimit limit;
    const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_set ? (double)limit.rlim_cur : INFINITY;
}

double sf_mapping_limit(void) {
    return fmin(limit_on(RLIMIT_DATA), limit_on(RLIMIT_AS));
}

double sf_usable_memory(void) {
    (void)pthread_once(&own_quota_read, read_own_quota);
    return fmin(own_quota, fmin(sf_mapping_limit(), limit_on(RLIMIT_RSS)));
}
