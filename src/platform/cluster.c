#include "platform/cluster.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static void reduce(steadfit_cluster *cluster, int64_t count, double *values, bool to_largest) {
    if (cluster != NULL && count > 0) {
        cluster->reduce(cluster->context, values, count, to_largest);
        cluster->rounds++;
        cluster->bytes += count * (int64_t)sizeof *values;
    }
}

static void gather(steadfit_cluster *cluster, void *bytes, const int64_t *starts) {
    if (starts[cluster->size] > 0) {
        cluster->gather(cluster->context, bytes, starts);
        cluster->rounds++;
        cluster->bytes += starts[cluster->size];
    }
}

/* ---- Numbers --------------------------------------------------------------------------- */

void sf_sum_across(steadfit_cluster *cluster, int64_t count, double *values) {
    reduce(cluster, count, values, false);
}

void sf_max_across(steadfit_cluster *cluster, int64_t count, double *values) {
    reduce(cluster, count, values, true);
}

void sf_sum_each(steadfit_cluster *cluster, size_t count, double *const *variables) {
    enum { MOST_VARIABLES = 8 };
    assert(count <= MOST_VARIABLES);
    double values[MOST_VARIABLES];
    for (size_t k = 0; k < count; k++) {
        values[k] = *variables[k];
    }
    sf_sum_across(cluster, (int64_t)count, values);
    for (size_t k = 0; k < count; k++) {
        *variables[k] = values[k];
    }
}

double sf_total(steadfit_cluster *cluster, double value) {
    sf_sum_across(cluster, 1, &value);
    return value;
}

int64_t sf_total_count(steadfit_cluster *cluster, int64_t count) {
    return (int64_t)sf_total(cluster, (double)count);
}

double sf_most(steadfit_cluster *cluster, double value) {
    sf_max_across(cluster, 1, &value);
    return value;
}

bool sf_any(steadfit_cluster *cluster, bool holds) {
    return sf_most(cluster, holds) > 0;
}

/* The lowest rank on which it holds, or -1. */
static int32_t first_rank(steadfit_cluster *cluster, bool holds) {
    const double first = -sf_most(cluster, holds ? -(double)sf_rank_in(cluster) : -INFINITY);
    return isinf(first) ? -1 : (int32_t)first;
}

int32_t sf_first_to_differ(steadfit_cluster *cluster, uint64_t value) {
    uint64_t first = value;
    sf_broadcast(cluster, 0, &first, sizeof first);
    return first_rank(cluster, value != first);
}

double sf_first_known(steadfit_cluster *cluster, double value) {
    const int32_t rank = first_rank(cluster, !isnan(value));
    if (rank >= 0) {
        sf_broadcast(cluster, rank, &value, sizeof value);
    }
    return value;
}

bool sf_has_most(steadfit_cluster *cluster, double value) {
    return first_rank(cluster, value == sf_most(cluster, value)) == sf_rank_in(cluster);
}

/* ---- Lists ----------------------------------------------------------------------------- */

/* Where each process's items start, and where the last one's end. */
static void find_starts(steadfit_cluster *cluster, int64_t count, int64_t *starts) {
    double counts[SF_MOST_RANKS];
    memset(counts, 0, (size_t)cluster->size * sizeof *counts);
    counts[cluster->rank] = (double)count;
    sf_sum_across(cluster, cluster->size, counts);
    starts[0] = 0;
    for (int32_t rank = 0; rank < cluster->size; rank++) {
        starts[rank + 1] = starts[rank] + (int64_t)counts[rank];
    }
}

/* The long arrays of these three stay off the stack of a process that is alone. */
static __attribute__((noinline)) sf_place place_among(steadfit_cluster *cluster, int64_t count) {
    int64_t starts[SF_MOST_RANKS + 1];
    find_starts(cluster, count, starts);
    return (sf_place){starts[cluster->rank], starts[cluster->size]};
}

static __attribute__((noinline)) void *gather_among(steadfit_cluster *cluster, const void *items,
                                                    size_t size, int64_t count, sf_arena *memory,
                                                    sf_place *place) {
    int64_t starts[SF_MOST_RANKS + 1];
    find_starts(cluster, count, starts);
    *place = (sf_place){starts[cluster->rank], starts[cluster->size]};
    char *all = sf_arena_take(memory, place->total, size);
    if (all == NULL) {
        return NULL;
    }
    for (int32_t rank = 0; rank <= cluster->size; rank++) {
        starts[rank] *= (int64_t)size;
    }
    if (items != NULL) {
        memcpy(all + starts[cluster->rank], items, (size_t)count * size);
    }
    gather(cluster, all, starts);
    return all;
}

static __attribute__((noinline)) void broadcast_among(steadfit_cluster *cluster, int32_t sender,
                                                      void *bytes, size_t size) {
    int64_t starts[SF_MOST_RANKS + 1];
    for (int32_t rank = 0; rank <= cluster->size; rank++) {
        starts[rank] = rank > sender ? (int64_t)size : 0;
    }
    gather(cluster, bytes, starts);
}

sf_place sf_place_of(steadfit_cluster *cluster, int64_t count) {
    return cluster != NULL ? place_among(cluster, count) : (sf_place){0, count};
}

void *sf_gather_across(steadfit_cluster *cluster, const void *items, int64_t count, size_t size,
                       sf_arena *memory, sf_place *place) {
    sf_place found = {0, count};
    void *all =
        cluster != NULL ? gather_among(cluster, items, size, count, memory, &found) : (void *)items;
    if (place != NULL) {
        *place = found;
    }
    return all;
}

int32_t sf_join_names(steadfit_cluster *cluster, sf_names *names, int32_t first) {
    if (cluster == NULL) {
        return 0;
    }
    SF_SCOPED_ARENA(memory);
    const size_t kept = first > 0 ? ((const size_t *)names->ends.start)[first - 1] : 0;
    const char *own = names->count > first ? sf_names_get(names, first) : NULL;
    sf_place bytes;
    const char *all =
        sf_gather_across(cluster, own, (int64_t)(names->text.size - kept), 1, &memory, &bytes);
    if (all == NULL) {
        return -1;
    }
    names->count = first;
    names->text.size = kept;
    names->ends.size = (size_t)first * sizeof(size_t);
    int32_t shift = 0;
    for (int64_t at = 0; at < bytes.total;) {
        const size_t length = strlen(all + at);
        if (sf_names_append(names, all + at, length) < 0) {
            return -1;
        }
        shift += at < bytes.first;
        at += (int64_t)length + 1;
    }
    return shift;
}

void sf_broadcast(steadfit_cluster *cluster, int32_t rank, void *bytes, size_t size) {
    if (cluster != NULL) {
        broadcast_among(cluster, rank, bytes, size);
    }
}

/* ---- Failures -------------------------------------------------------------------------- */

steadfit_status sf_agree(steadfit_cluster *cluster, steadfit_status status, steadfit_error *error) {
    const int32_t first = cluster != NULL ? first_rank(cluster, status != STEADFIT_OK) : -1;
    if (first < 0) {
        return status;
    }
    steadfit_error failure = {0};
    if (first == cluster->rank && error != NULL) {
        failure = *error;
    }
    failure.status = status;
    sf_broadcast(cluster, first, &failure, sizeof failure);
    if (error != NULL) {
        *error = failure;
    }
    return failure.status;
}
