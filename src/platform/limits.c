#include "platform/limits.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <link.h>
#include <sys/sysinfo.h>
#endif

#include "base/arena.h"

/* ---- Control groups -------------------------------------------------------------------- */

/* One group's limit, from the files in its folder; infinite without one. */
typedef double group_limit(const char *folder, bool unified);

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

/* A group is bound by each of its ancestors too. Inside a container only the last may exist. */
static void tighten_by_group(const char *root, const char *controller, char *group,
                             group_limit *limit_of, sf_cgroup_bound *least) {
    for (;;) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controller, group);
        const double limit = limit_of(folder, controller[0] == '\0');
        struct stat status;
        if (isfinite(limit) && limit <= least->limit && stat(folder, &status) == 0) {
            *least = (sf_cgroup_bound){limit, status.st_ino};
        }
        char *last = strrchr(group, '/');
        if (last == NULL) {
            return;
        }
        *last = '\0';
    }
}

static bool lists(char *controllers, const char *controller) {
    while (controllers != NULL) {
        if (strcmp(strsep(&controllers, ","), controller) == 0) {
            return true;
        }
    }
    return false;
}

/* The tightest limit of a process's groups and their ancestors. */
static sf_cgroup_bound tightest_limit(const char *membership, const char *root,
                                      const char *controller, group_limit *limit_of) {
    sf_cgroup_bound least = {INFINITY, 0};
    FILE *file = fopen(membership, "re");
    if (file == NULL) {
        return least;
    }
    char line[PATH_MAX / 2];
    /* Each line is id:controllers:group, and version 2 lists no controllers. */
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group != NULL) {
            const bool unified = controllers[0] == '\0';
            if (unified || lists(controllers, controller)) {
                tighten_by_group(root, unified ? "" : controller, group, limit_of, &least);
            }
        }
    }
    (void)fclose(file);
    return least;
}

static double cpu_quota_of_folder(const char *folder, bool unified) {
    long long quota[2]; /* microseconds of CPU time, in a period of so many */
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        long long period[2];
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? ceil((double)quota[0] / (double)quota[1]) : INFINITY;
}

int sf_cpu_quota(const char *membership, const char *root) {
    return (int)fmin(tightest_limit(membership, root, "cpu", cpu_quota_of_folder).limit, INT_MAX);
}

static double bytes_in(const char *folder, const char *name) {
    long long numbers[2];
    read_numbers(folder, name, numbers);
    return numbers[0] > 0 ? (double)numbers[0] : INFINITY;
}

/* Past memory.high a process is not ended, but is slowed to a crawl. */
static double memory_quota_of_folder(const char *folder, bool unified) {
    return unified ? fmin(bytes_in(folder, "memory.max"), bytes_in(folder, "memory.high"))
                   : bytes_in(folder, "memory.limit_in_bytes");
}

sf_cgroup_bound sf_memory_quota(const char *membership, const char *root) {
    return tightest_limit(membership, root, "memory", memory_quota_of_folder);
}

/* ---- OpenMP's places, and swap---------------------------------------------------------- */

/* A process may hold several copies of OpenMP, as Python's wheels each bring one. The first to load
 * binds the thread, so the later ones see one place, and take one thread as their default. */
typedef struct openmp {
    cpu_set_t places;
    int (*max_threads)(void);
} openmp;

#ifdef __linux__

static openmp ask_runtime(void *library) {
    int (*count_places)(void) = dlsym(library, "omp_get_num_places");
    int (*count_cpus)(int) = dlsym(library, "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) = dlsym(library, "omp_get_place_proc_ids");
    openmp runtime = {.max_threads = dlsym(library, "omp_get_max_threads")};
    const bool answers = count_places && count_cpus && list_cpus && runtime.max_threads;
    for (int place = 0; answers && place < count_places(); place++) {
        int cpus[CPU_SETSIZE];
        const int count = count_cpus(place);
        if (count <= CPU_SETSIZE) {
            list_cpus(place, cpus);
            for (int k = 0; k < count; k++) {
                CPU_SET(cpus[k], &runtime.places);
            }
        }
    }
    return runtime;
}

enum { MOST_RUNTIMES = 16 };

typedef struct runtime_paths {
    sf_arena *memory;
    int count;
    const char *paths[MOST_RUNTIMES];
} runtime_paths;

/* The loader holds a lock meanwhile, so the libraries are opened afterwards. */
static int list_runtime(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    runtime_paths *found = context;
    const char *path = library->dlpi_name;
    if (strstr(path, "/libgomp") || strstr(path, "/libomp") || strstr(path, "/libiomp")) {
        found->paths[found->count++] = sf_arena_copy_text(found->memory, path);
    }
    return found->count == MOST_RUNTIMES;
}

/* The copy that knows the most CPUs. Its library stays open. */
static openmp widest_runtime(void) {
    SF_SCOPED_ARENA(memory);
    runtime_paths found = {.memory = &memory};
    openmp widest = {.max_threads = omp_get_max_threads};
    if (omp_get_proc_bind() != omp_proc_bind_false) {
        (void)dl_iterate_phdr(list_runtime, &found);
    }
    for (int k = 0; k < found.count && !memory.failed; k++) {
        void *library = dlopen(found.paths[k], RTLD_LAZY | RTLD_NOLOAD);
        const openmp runtime = library != NULL ? ask_runtime(library) : widest;
        widest = CPU_COUNT(&runtime.places) > CPU_COUNT(&widest.places) ? runtime : widest;
    }
    return widest;
}

static double swap_bytes(void) {
    struct sysinfo machine = {0};
    (void)sysinfo(&machine);
    return (double)machine.totalswap * machine.mem_unit;
}

#else

static openmp widest_runtime(void) {
    return (openmp){.max_threads = omp_get_max_threads};
}

/* macOS adds swap files as it needs them. */
static double swap_bytes(void) {
    return sf_machine_memory();
}

#endif

/* ---- This process ---------------------------------------------------------------------- */

/* OpenBLAS maps two buffers of 128 MiB for a thread. They may take half of a limit. */
static const double MAPPED_PER_THREAD = 512 << 20;

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Found once: the files cost more than a small fit does. */
static int own_cpu_quota;
static double own_memory;
static openmp own_openmp;
static pthread_once_t surveyed = PTHREAD_ONCE_INIT;

static void survey_process(void) {
    own_cpu_quota = sf_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    own_memory =
        fmin(sf_machine_memory(), sf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup").limit);
    own_openmp = widest_runtime();
}

const cpu_set_t *sf_openmp_places(void) {
    (void)pthread_once(&surveyed, survey_process);
    return CPU_COUNT(&own_openmp.places) > 0 ? &own_openmp.places : NULL;
}

cpu_set_t sf_allowed_cpus(void) {
    if (sf_openmp_places() != NULL) {
        return *sf_openmp_places();
    }
    cpu_set_t allowed = {0};
    (void)sched_getaffinity(0, sizeof allowed, &allowed);
    return allowed;
}

int sf_usable_cpus(void) {
    const cpu_set_t *places = sf_openmp_places();
    const int allowed = places != NULL ? CPU_COUNT(places) : omp_get_num_procs();
    const double with_room = fmax(1, sf_mapping_limit() / MAPPED_PER_THREAD);
    return (int)fmin(with_room, smaller(own_cpu_quota, smaller(allowed, own_openmp.max_threads())));
}

double sf_machine_memory(void) {
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return machine > 0 ? machine : INFINITY;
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
    (void)pthread_once(&surveyed, survey_process);
    const double allowed = run->memory_allowance > 0 ? run->memory_allowance : own_memory;
    return fmin(allowed + swap, fmin(sf_mapping_limit(), limit_on(RLIMIT_RSS)));
}

double sf_usable_memory(const sf_run *run) {
    return usable_with(run, 0);
}

double sf_memory_with_swap(const sf_run *run) {
    return usable_with(run, swap_bytes());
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
