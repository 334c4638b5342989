#include "options/sharing.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json_text.h"
#include "base/names.h"
#include "base/scalar.h"
#include "kernels/kernels.h"
#include "platform/blas.h"
#include "platform/cluster.h"
#include "platform/limits.h"

/* ---- What is covered ------------------------------------------------------------------- */

/* The options that the tests compare with one process. Anything new is refused until it is added.
 */
static const char SHARED_OPTIONS[] =
    "verbatim all-levels skip-rows first-index "
    "target ignore categorical numeric missing id weight count format separator decimal no-header "
    "encoding loss lambda C l1 one-se no-intercept scale class-weight positive threshold "
    "min-level-rows "
    "solver tol method max-passes seed penalty-factors path-points path-ratio path-check "
    "path-folds epochs batch step schedule average order precondition proximal radius clip "
    "clipping dropout gradient-dropout trace delta no-guarantees bootstrap full threads kernels "
    "checkpoint checkpoint-every keep-checkpoint ";

static bool is_shared(const char *name) {
    const char *list = SHARED_OPTIONS;
    const size_t length = strlen(name);
    while (*list != '\0' && !(strncmp(list, name, length) == 0 && list[length] == ' ')) {
        list = strchr(list, ' ') + 1;
    }
    return *list != '\0';
}

static steadfit_status refuse(const char *option, const char *value, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s%s " SF_NEEDS_ONE_PROCESS, option, value);
}

steadfit_status sf_check_sharing(const steadfit_options *options, steadfit_error *error) {
    if (options->cluster == NULL) {
        return STEADFIT_OK;
    }
    const sf_loss_kind *loss = options->objective.loss;
    if (loss != NULL && loss->kinked) {
        return refuse("loss ", loss->name, error);
    }
    const char *setting = loss != NULL && loss->setting != NULL ? loss->setting->option : "";
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(options->given, name, value) {
        if (!is_shared(name) && strcmp(name, setting) != 0) {
            return refuse(name, "", error);
        }
    }
    if (options->gradient.start != NULL || options->gradient.validation != NULL) {
        return refuse(options->gradient.start != NULL ? "resume" : "validation", "", error);
    }
    if (options->solving.solver == SF_SOLVER_SGD && options->gradient.batch < 2) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--solver sgd takes one row at a time, which several processes cannot "
                       "share; give a --batch, such as 4096, or run it without mpirun");
    }
    return STEADFIT_OK;
}

/* ---- Joining --------------------------------------------------------------------------- */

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

static bool introduce(const steadfit_options *options, member *own) {
    char machine[256] = "";
    (void)gethostname(machine, sizeof machine - 1);
    char *given = sf_json_dump(options->given, JSON_SORT_KEYS);
    if (given == NULL) {
        return false;
    }
    *own = (member){.request = hash_of(given) ^ hash_of(STEADFIT_VERSION),
                    .kernels = hash_of(sf_options_run(options, NULL).kernels->name),
                    .blas = hash_of(openblas_get_corename()),
                    .machine = hash_of(machine),
                    .cpus = sf_allowed_cpus(),
                    .machine_memory = sf_machine_memory(),
                    .container_memory = sf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup")};
    free(given);
    return true;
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
    const double share = sf_min(CPU_COUNT(&own->cpus) / (double)rivals, quota / neighbours);
    return (int)sf_clamp(share, 1, sf_usable_cpus());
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

steadfit_status steadfit_options_set_cluster(steadfit_options *options, steadfit_cluster *cluster,
                                             steadfit_error *error) {
    if (options == NULL || cluster == NULL || cluster->reduce == NULL || cluster->gather == NULL ||
        cluster->rank < 0 || cluster->rank >= cluster->size || cluster->size > SF_MOST_RANKS) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "a cluster needs its two functions, and a rank among at most %d processes",
                       SF_MOST_RANKS);
    }
    SF_SCOPED_ARENA(memory);
    member own;
    const member *members = introduce(options, &own)
                                ? sf_gather_across(cluster, &own, 1, sizeof own, &memory, NULL)
                                : NULL;
    if (members == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t rank = 1; rank < cluster->size; rank++) {
        const char *fault = difference(&members[0], &members[rank]);
        if (fault != NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "ranks 0 and %d %s", rank, fault);
        }
    }
    if (options->threads == 0) {
        const int threads = fair_threads(members, cluster->size, &members[cluster->rank]);
        options->threads = (int64_t)-sf_most(cluster, -threads);
    }
    options->memory_allowance = fair_memory(members, cluster->size, &members[cluster->rank]);
    options->cluster = cluster;
    return sf_check_sharing(options, error);
}
