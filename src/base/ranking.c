/* A bucket sort, about ten times as fast as qsort on a model's scores. */
#include "base/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "base/scalar.h"

enum { LONGEST_INSERTION = 48 };

static int by_value(const void *left, const void *right) {
    const sf_ranked *a = left;
    const sf_ranked *b = right;
    if (a->value != b->value) {
        return a->value < b->value ? -1 : 1;
    }
    return (a->position > b->position) - (a->position < b->position);
}

static void sort_by_insertion(int64_t count, sf_ranked *items) {
    for (int64_t i = 1; i < count; i++) {
        const sf_ranked held = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].value > held.value; place--) {
            items[place] = items[place - 1];
        }
        items[place] = held;
    }
}

sf_ranked *sf_rank(int64_t count, const double *values, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    sf_ranked *ranked = SF_NEW(memory, sf_ranked, count);
    int64_t *ends = SF_NEW(&scratch, int64_t, count + 2);
    if (ranked == NULL || ends == NULL) {
        memory->failed = true;
        return NULL;
    }
    double least = INFINITY;
    double most = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (int64_t i = 0; i < count; i++) {
        least = sf_min(least, values[i]);
        most = sf_max(most, values[i]);
    }
    /* A range of 0 or infinity gives NaN below, which sf_min turns into the last bucket. */
    const double last = (double)count;
    const double density = last / (most - least);
    for (int64_t i = 0; i < count; i++) {
        ends[(int64_t)sf_min(last, (values[i] - least) * density) + 1]++;
    }
    for (int64_t bucket = 0; bucket <= count; bucket++) {
        ends[bucket + 1] += ends[bucket];
    }
    for (int64_t i = 0; i < count; i++) {
        ranked[ends[(int64_t)sf_min(last, (values[i] - least) * density)]++] =
            (sf_ranked){values[i], i};
    }
    if (!isfinite(density) || density == 0) {
        qsort(ranked, (size_t)count, sizeof *ranked, by_value);
        return ranked;
    }
    for (int64_t bucket = 0, first = 0; bucket <= count; first = ends[bucket++]) {
        if (ends[bucket] - first > LONGEST_INSERTION) {
            qsort(ranked + first, (size_t)(ends[bucket] - first), sizeof *ranked, by_value);
        }
    }
    sort_by_insertion(count, ranked);
    return ranked;
}

int sf_largest(int64_t count, const double *values, double floor, int wanted, sf_ranked *largest) {
    int found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] > (found == wanted ? largest[found - 1].value : floor)) {
            found += found < wanted;
            int place = found - 1;
            for (; place > 0 && largest[place - 1].value < values[i]; place--) {
                largest[place] = largest[place - 1];
            }
            largest[place] = (sf_ranked){values[i], i};
        }
    }
    return found;
}
