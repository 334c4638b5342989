/* All that the program asks of MPI. It is a module of its own, loaded only under a launcher, since
 * linking MPI's libraries would slow every start. */
#ifndef MPI_MODULE_H
#define MPI_MODULE_H

#include "steadfit.h"

#define MPI_MODULE_SYMBOL "steadfit_mpi_module"

typedef struct cluster_module {
    /* Fills the cluster in. MPI itself ends all processes if it cannot start. */
    void (*start)(steadfit_cluster *cluster);

    /* Waits until every process has called it, and then gives all the largest of their values.
     * False if that takes longer than `patience` seconds. */
    bool (*meet)(int *value, double patience);

    void (*finish)(void);

    /* Ends all processes. */
    void (*abort)(int exit_status);
} cluster_module;

#endif
