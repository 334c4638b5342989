/* The inner loops, in one table for each instruction set. */
#ifndef SF_KERNELS_KERNELS_H
#define SF_KERNELS_KERNELS_H

#include "kernels/matrix.h"

typedef struct sf_kernels {
    const char *name;
} sf_kernels;

/* The best set that this CPU runs. */
const sf_kernels *sf_kernels_best(void);

/* NULL if the name is unknown or this CPU cannot run the set. */
const sf_kernels *sf_kernels_find(const char *name);

#endif
