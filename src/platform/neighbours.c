/* How the processes of a cluster meet: they check that they are alike, and divide their machines.
 */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scalar.h"
#include "platform/cluster.h"
#include "platform/limits.h"

/* What a process tells the others. Each of them works the solution out for itself from the same
 * sums, so they need the same arithmetic. */
typedef struct member {
    uint64_t request; /* the version and the options */
    uint64_t kernels;
    uint64_t blas;
    uint64_t machine;
    cpu_set_t cpus;
    double machine_memory;
    sf_cgroup_bound container_memory;
} member;

static uint64_t hash_of(const char *text) {
    return sf_hash(text, strlen(text));
}

static member introduce(const char *request, const char *kernels) {
    char machine[256] = "";
    (void)gethostname(machine, sizeof machine - 1);
    return (member){.request = hash_of(request) ^ hash_of(STEADFIT_VERSION),
                    .kernels = hash_of(kernels),
                    .blas = hash_of(steadfit_blas_core()),
                    .machine = hash_of(machine),
                    .cpus = sf_allowed_cpus(),
                    .machine_memory = sf_machine_memory(),
                    .container_memory = sf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup")};
}

static const char *difference(const member *a, const member *b) {
    if (a->request != b->request) {
        return "have different options, or different versions of steadfit";
    }
    if (a->kernels != b->kernels) {
        return "run on different kinds of CPU; give the --kernels that all of them have";
    }
    return a->blas != b->blas ? "run on different kinds of CPU; set OPENBLAS_CORETYPE to a type "
                                "that all of them have"
                              : NULL;
}

/* Processes that may run on the same CPUs divide them, and those of a container its quota. */
static int fair_threads(const member *members, int32_t count, const member *own) {
    int neighbours = 0;
    int rivals = 0;
    for (const member *other = members; other < members + count; other++) {
        cpu_set_t both;
        CPU_AND(&both, &own->cpus, &other->cpus);
        neighbours += other->machine == own->machine;
        rivals += other == own || (other->machine == own->machine && CPU_COUNT(&both) > 0);
    }
    const double quota = sf_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    const double portion = sf_min(CPU_COUNT(&own->cpus) / (double)rivals, quota / neighbours);
    return (int)sf_clamp(portion, 1, sf_usable_cpus());
}

/* Processes divide their machine's memory, and those under one container's limit divide that. */
static double fair_memory(const member *members, int32_t count, const member *own) {
    int neighbours = 0;
    int in_container = 0;
    for (const member *other = members; other < members + count; other++) {
        neighbours += other->machine == own->machine;
        in_container += other->machine == own->machine &&
                        other->container_memory.group == own->container_memory.group;
    }
    return sf_min(own->machine_memory / neighbours, own->container_memory.limit / in_container);
}

steadfit_status sf_meet_neighbours(steadfit_cluster *cluster, const char *request,
                                   const char *kernels, sf_allowance *allowance,
                                   steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const member own = introduce(request, kernels);
    const member *members = sf_gather_across(cluster, &own, 1, sizeof own, &memory, NULL);
    if (members == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t rank = 1; rank < cluster->size; rank++) {
        const char *fault = difference(&members[0], &members[rank]);
        if (fault != NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "ranks 0 and %d %s", rank, fault);
        }
    }
    *allowance = (sf_allowance){fair_threads(members, cluster->size, &members[cluster->rank]),
                                fair_memory(members, cluster->size, &members[cluster->rank])};
    return STEADFIT_OK;
}
