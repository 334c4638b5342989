/* How much memory this process may use, in bytes. */
#ifndef SF_PLATFORM_MEMORY_H
#define SF_PLATFORM_MEMORY_H

#include "base/run.h"
#include "platform/cgroups.h"

/* The least of the machine's, the container's, the run's share of those, and `ulimit -d`, `-m` and
 * `-v`. */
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

/* The container's. The arguments are those of sf_cgroup_limit. */
sf_cgroup_bound sf_memory_quota(const char *membership, const char *root);

#endif
