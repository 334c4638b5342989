#include "platform/memory.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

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

sf_cgroup_bound sf_memory_quota(const char *membership, const char *root) {
    return sf_cgroup_limit(membership, root, "memory", quota_of_folder);
}

double sf_machine_memory(void) {
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return machine > 0 ? machine : INFINITY;
}

/* Read once: the files cost more than a small fit does. */
static double own_quota;
static pthread_once_t own_quota_read = PTHREAD_ONCE_INIT;

static void read_own_quota(void) {
    own_quota =
        fmin(sf_machine_memory(), sf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup").limit);
}

static double limit_on(int resource) {
    struct rlimit limit;
    const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_set ? (double)limit.rlim_cur : INFINITY;
}

double sf_mapping_limit(void) {
    return fmin(limit_on(RLIMIT_DATA), limit_on(RLIMIT_AS));
}

static double usable_with(const sf_run *run, double swap) {
    (void)pthread_once(&own_quota_read, read_own_quota);
    const double share = run->memory_share > 0 ? run->memory_share : own_quota;
    return fmin(share + swap, fmin(sf_mapping_limit(), limit_on(RLIMIT_RSS)));
}

double sf_usable_memory(const sf_run *run) {
    return usable_with(run, 0);
}

double sf_memory_with_swap(const sf_run *run) {
    struct sysinfo machine = {0};
    (void)sysinfo(&machine);
    return usable_with(run, (double)machine.totalswap * machine.mem_unit);
}

double sf_held_memory(void) {
    static const char KEY[] = "RssAnon:";
    FILE *file = fopen("/proc/self/status", "re");
    if (file == NULL) {
        return 0;
    }
    double kibibytes = 0;
    char line[256];
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, KEY, strlen(KEY)) == 0) {
            kibibytes = (double)strtoll(line + strlen(KEY), NULL, 10);
        }
    }
    (void)fclose(file);
    return 1024 * kibibytes;
}
