#include "base/cpus.h"

#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Reads up to two whole numbers from the file's first line; what is missing, or "max", gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char text[2 * PATH_MAX];
    numbers[0] = numbers[1] = 0;
    (void)snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (file == NULL) {
        return;
    }
    if (fgets(text, sizeof text, file) != NULL) {
        char *rest = NULL;
        numbers[0] = strtoll(text, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

static int quota_of_folder(const char *folder, bool unified) {
    long long quota[2]; /* microseconds of CPU time, in a period of so many */
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        long long period[2];
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] <= 0 || quota[1] <= 0 || quota[0] / quota[1] >= INT_MAX) {
        return INT_MAX;
    }
    return (int)((quota[0] - 1) / quota[1] + 1);
}

/* A group is bound by each of its ancestors too. Inside a container only the last may exist. */
static int quota_of_group(const char *root, char *group, bool unified) {
    int least = INT_MAX;
    for (;;) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", group);
        least = smaller(least, quota_of_folder(folder, unified));
        char *last = strrchr(group, '/');
        if (last == NULL) {
            return least;
        }
        *last = '\0';
    }
}

static bool lists_cpu(char *controllers) {
    while (controllers != NULL) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) {
            return true;
        }
    }
    return false;
}

int sf_cpu_quota(const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    if (file == NULL) {
        return INT_MAX;
    }
    int least = INT_MAX;
    char line[PATH_MAX / 2];
    /* Each line is id:controllers:group, and version 2 lists no controllers. */
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group != NULL) {
            const bool unified = controllers[0] == '\0';
            if (unified || lists_cpu(controllers)) {
                least = smaller(least, quota_of_group(root, group, unified));
            }
        }
    }
    (void)fclose(file);
    return least;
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
