/* Exchanges among the processes that share a data set's rows.
 *
 * Every process must make the same exchanges in the same order, on the thread that called the
 * library. So a branch that leads to one may rest only on values that all of them have, to the
 * bit. With a NULL cluster there is one process, and each function gives its input back. */
#ifndef SF_PLATFORM_CLUSTER_H
#define SF_PLATFORM_CLUSTER_H

#include <stddef.h>

#include "base/arena.h"
#include "base/names.h"
#include "steadfit.h"

enum { SF_MOST_RANKS = 1 << 14 };

static inline int32_t sf_rank_in(const steadfit_cluster *cluster) {
    return cluster != NULL ? cluster->rank : 0;
}

static inline int32_t sf_ranks_in(const steadfit_cluster *cluster) {
    return cluster != NULL ? cluster->size : 1;
}

/* What this process may take of a machine that others of the cluster run on too. */
typedef struct sf_allowance {
    int threads;
    double memory; /* in bytes */
} sf_allowance;

/* The first exchange. Fails unless all have the same request, version, kernel set and BLAS core. */
steadfit_status sf_meet_neighbours(steadfit_cluster *cluster, const char *request,
                                   const char *kernels, sf_allowance *allowance,
                                   steadfit_error *error);

/* ---- Numbers --------------------------------------------------------------------------- */

/* In place. */
void sf_sum_across(steadfit_cluster *cluster, int64_t count, double *values);

/* The same for maxima, of values that are not NaN. */
void sf_max_across(steadfit_cluster *cluster, int64_t count, double *values);

/* Sums the variables that the arguments point to, in one round. */
#define SF_SUM_EACH(cluster, ...)                                                                  \
    sf_sum_each((cluster), sizeof((double *[]){__VA_ARGS__}) / sizeof(double *),                   \
                (double *[]){__VA_ARGS__})
void sf_sum_each(steadfit_cluster *cluster, size_t count, double *const *variables);

double sf_total(steadfit_cluster *cluster, double value);
int64_t sf_total_count(steadfit_cluster *cluster, int64_t count);
double sf_most(steadfit_cluster *cluster, double value);
bool sf_any(steadfit_cluster *cluster, bool holds);

/* The lowest rank whose value is not that of rank 0, or -1. */
int32_t sf_first_to_differ(steadfit_cluster *cluster, uint64_t value);

/* The value of the lowest rank that has one other than NaN. */
double sf_first_known(steadfit_cluster *cluster, double value);

/* Whether this is the lowest rank that has the largest value. */
bool sf_has_most(steadfit_cluster *cluster, double value);

/* ---- Lists ----------------------------------------------------------------------------- */

/* Where a process's items stand when all are put end to end, in the order of the ranks. */
typedef struct sf_place {
    int64_t first;
    int64_t total;
} sf_place;

sf_place sf_place_of(steadfit_cluster *cluster, int64_t count);

/* All processes' items, end to end; for one process, `items` itself. NULL when memory runs out.
 * `place` may be NULL. */
void *sf_gather_across(steadfit_cluster *cluster, const void *items, int64_t count, size_t size,
                       sf_arena *memory, sf_place *place);

/* Replaces the names from number `first` on by all processes', end to end, repeats and all. No
 * search finds them. Returns how far this process's own have moved, or -1 when memory runs out. */
int32_t sf_join_names(steadfit_cluster *cluster, sf_names *names, int32_t first);

/* Gives every process the bytes of one. */
void sf_broadcast(steadfit_cluster *cluster, int32_t rank, void *bytes, size_t size);

/* ---- Failures -------------------------------------------------------------------------- */

/* If any process failed, all fail as the lowest such rank did. Rows are shared out in order, so
 * of several bad ones, the first is named. */
steadfit_status sf_agree(steadfit_cluster *cluster, steadfit_status status, steadfit_error *error);

#endif
