/* Chooses a kernel set at run time. */
#include "kernels/kernels.h"

#include <string.h>

extern const sf_kernels sf_kernels_portable;
extern const sf_kernels sf_kernels_avx2;
extern const sf_kernels sf_kernels_avx512;

enum { MOST_SETS = 3 };

/* The sets that this CPU runs, the best last. */
static int usable_sets(const sf_kernels *sets[MOST_SETS]) {
    int count = 0;
    sets[count++] = &sf_kernels_portable;
#ifdef SF_X86_KERNELS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        sets[count++] = &sf_kernels_avx2;
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl")) {
            sets[count++] = &sf_kernels_avx512;
        }
    }
#endif
    return count;
}

const sf_kernels *sf_kernels_best(void) {
    const sf_kernels *sets[MOST_SETS];
    return sets[usable_sets(sets) - 1];
}

const sf_kernels *sf_kernels_find(const char *name) {
    const sf_kernels *sets[MOST_SETS];
    for (int i = usable_sets(sets) - 1; i >= 0; i--) {
        if (strcmp(sets[i]->name, name) == 0) {
            return sets[i];
        }
    }
    return NULL;
}
