/* How much memory this process may use. */
#ifndef SF_BASE_MEMORY_H
#define SF_BASE_MEMORY_H

/* In bytes: the least of the machine's, the container's, and `ulimit -d`, `-m` and `-v`. */
double sf_usable_memory(void);

/* The lesser of `ulimit -d` and `-v`, which count what is mapped though never touched. */
double sf_mapping_limit(void);

/* The part of the usable memory that a data set's rows may take. */
static inline double sf_memory_for_rows(void) {
    return 0.75 * sf_usable_memory();
}

/* The container's, or infinity. The arguments are those of sf_cgroup_limit. */
double sf_memory_quota(const char *membership, const char *root);

#endif
