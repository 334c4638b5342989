#include "platform/cpus.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

#include "base/arena.h"
#include "platform/cgroups.h"
#include "platform/memory.h"

/* OpenBLAS maps two buffers of 128 MiB for a thread. They may take half of a limit. */
static const double MAPPED_PER_THREAD = 512 << 20;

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
    return (int)fmin(sf_cgroup_limit(membership, root, "cpu", quota_of_folder).limit, INT_MAX);
}

/* ---- OpenMP's places ------------------------------------------------------------------- */

/* A process may hold several copies of OpenMP, as Python's wheels each bring one. The first to load
 * binds the thread, so the later ones see one place, and take one thread as their default. */
typedef struct openmp {
    cpu_set_t places;
    int (*max_threads)(void);
} openmp;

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

/* ---- This process ---------------------------------------------------------------------- */

/* Found once: the files cost more than a small fit does. */
static int own_quota;
static openmp own_openmp;
static pthread_once_t surveyed = PTHREAD_ONCE_INIT;

static void survey_process(void) {
    own_quota = sf_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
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
    return (int)fmin(with_room, smaller(own_quota, smaller(allowed, own_openmp.max_threads())));
}
