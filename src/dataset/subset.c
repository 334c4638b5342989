#include "dataset/subset.h"

#include <math.h>

#include "base/random.h"
#include "linalg/submatrix.h"

enum { HOLD_BACK_STREAM = 11 };

static void renumber_groups(const steadfit_data *data, const int64_t *rows, sf_arena *memory,
                            steadfit_data *subset) {
    int32_t *groups = SF_NEW(memory, int32_t, subset->x.rows);
    int32_t *numbers = SF_NEW(memory, int32_t, data->group_count); /* from 1 */
    subset->groups = groups;
    subset->group_count = 0;
    for (int64_t i = 0; i < subset->x.rows && !memory->failed; i++) {
        int32_t *number = &numbers[data->groups[rows[i]]];
        *number = *number > 0 ? *number : ++subset->group_count;
        groups[i] = *number - 1;
    }
}

steadfit_data sf_data_of_rows(const steadfit_data *data, int64_t count, const int64_t *rows,
                              sf_arena *memory) {
    steadfit_data subset = *data;
    subset.x = sf_gather_rows(1, &data->x, count, rows, memory);
    int64_t *positions = SF_NEW(memory, int64_t, count);
    if (memory->failed) {
        return subset;
    }
    sf_rows_derive(&data->x, &subset.x, memory);
    for (int64_t i = 0; i < count; i++) {
        positions[i] = sf_data_position(data, rows[i]);
    }
    subset.positions = positions;
    subset.originals = NULL;
    subset.row_hashes = NULL;
    subset.rows_left_out = sf_data_source_rows(data) - count;
    subset.row_squares = sf_pick(data->row_squares, count, rows, memory);
    subset.unknown_squares = sf_pick(data->unknown_squares, count, rows, memory);
    subset.targets = sf_pick(data->targets, count, rows, memory);
    subset.weights = sf_pick(data->weights, count, rows, memory);
    subset.offsets = sf_pick(data->offsets, count, rows, memory);
    subset.unstudied = sf_pick(data->unstudied, count, rows, memory);
    if (data->groups != NULL) {
        renumber_groups(data, rows, memory, &subset);
    }
    return subset;
}

/* ---- Rows to hold back ----------------------------------------------------------------- */

sf_pool sf_pool_of(const steadfit_data *data) {
    return (sf_pool){.cluster = data->cluster,
                     .rows = data->x.rows,
                     .counts = data->weights_are_counts ? data->weights : NULL,
                     .groups = data->groups,
                     .group_count = data->group_count};
}

/* Selection sampling (Knuth's Algorithm S), for this process's `count` of the units. */
static void select_units(sf_place place, int64_t count, double share, uint64_t key, double *held) {
    int64_t wanted = llround(share * (double)place.total);
    for (int64_t unit = 0; unit < place.first + count; unit++) {
        const bool taken = sf_random_below(key, (uint64_t)unit, place.total - unit) < wanted;
        wanted -= taken;
        if (unit >= place.first) {
            held[unit - place.first] = taken;
        }
    }
}

double *sf_draw_held_back(const sf_pool *pool, double share, uint64_t seed, sf_arena *memory) {
    const uint64_t key = sf_random(seed, HOLD_BACK_STREAM);
    const int64_t units = pool->groups != NULL ? pool->group_count : pool->rows;
    const sf_place place = sf_place_of(pool->cluster, units);
    double *held = SF_NEW(memory, double, pool->rows);
    double *of_group = SF_NEW(memory, double, pool->group_count);
    if (memory->failed) {
        return NULL;
    }
    if (pool->groups != NULL) {
        select_units(place, units, share, key, of_group);
        for (int64_t i = 0; i < pool->rows; i++) {
            held[i] = of_group[pool->groups[i]];
        }
    } else if (pool->counts != NULL) {
        for (int64_t i = 0; i < pool->rows; i++) {
            const double copies = fmin(pool->counts[i], 1e12); /* as many as a draw can take */
            const int64_t drawn = sf_random_binomial(sf_random(key, (uint64_t)(place.first + i)),
                                                     (int64_t)copies, share);
            held[i] = drawn > 0 ? (double)drawn / pool->counts[i] : 0;
        }
    } else {
        select_units(place, units, share, key, held);
    }
    return held;
}
