/* What leaves together: a row, one copy of a counted row, or a group. */
#ifndef SF_RESAMPLE_UNITS_H
#define SF_RESAMPLE_UNITS_H

#include "validate/held_out.h"

/* Rows of weight 0 are in no unit, and neither are those that are `alone`. The arrays are for this
 * process's units. Lists of units are common to a cluster, and number them from `place.first`. */
typedef struct sf_units {
    int64_t count;
    sf_place place;
    int64_t *starts; /* count + 1 positions in `rows` */
    int64_t *rows;
    int64_t largest;
    double *leaving; /* for each row, the share of the mean that leaves; 0 outside the units */
    bool *alone;
} sf_units;

sf_units sf_units_create(const sf_held_out_request *request, sf_arena *memory);

/* Positions in `rows`, by the unit's number in a list. None if another process has it. */
static inline sf_range sf_unit_members(const sf_units *units, int64_t listed) {
    const int64_t unit = listed - units->place.first;
    if (unit < 0 || unit >= units->count) {
        return (sf_range){0, 0};
    }
    return (sf_range){units->starts[unit], units->starts[unit + 1] - units->starts[unit]};
}

/* -1 if another process has the unit. */
static inline int64_t sf_unit_first_row(const sf_units *units, int64_t listed) {
    const sf_range members = sf_unit_members(units, listed);
    return members.count > 0 ? units->rows[members.first] : -1;
}

typedef struct sf_folds {
    int32_t count;
    int32_t *of_unit;
} sf_folds;

/* Deals the shuffled units out class by class, so that every fold has its share of each. */
sf_folds sf_deal_folds(const sf_problem *problem, const sf_units *units, int32_t count,
                       uint64_t seed, sf_arena *memory);

/* Writes the weights that are left without the fold, and returns their sum. A counted row's copies
 * go round the folds, starting at its own. */
double sf_weigh_fold(const sf_problem *problem, const sf_units *units, const sf_folds *folds,
                     int32_t fold, double *weights);

#endif
