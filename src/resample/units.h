/* The sampling units: what is held out, or drawn, together. */
#ifndef SF_RESAMPLE_UNITS_H
#define SF_RESAMPLE_UNITS_H

#include "objective/problem.h"

/* A level of a category has a column only while enough rows hold it (dataset/rare_levels.h). */
typedef struct sf_level_rule {
    const steadfit_data *data; /* the table whose rows the problem has; NULL if there is no rule */
    double least_rows;
    const int64_t *columns; /* of the design, for each of its features, or -1; NULL if the same */
} sf_level_rule;

/* A feature's column in the design, or -1. */
static inline int64_t sf_level_column(const sf_level_rule *rule, int64_t feature) {
    return rule->columns != NULL ? rule->columns[feature] : feature;
}

/* What resampling must know of the rows, beyond the problem. */
typedef struct sf_sampling {
    const double *copies;  /* the rows' counts, or NULL */
    const int32_t *groups; /* numbers from 0, or NULL */
    int32_t group_count;
    const double *times; /* by which folds go forwards, or NULL */
    sf_level_rule levels;
    const bool *absorbed; /* rows of weight 0 that are held out all the same, or NULL */
    uint64_t seed;
} sf_sampling;

/* A weighted row goes whole, a counted row one copy at a time, and a group all at once. */
typedef enum sf_unit_kind { SF_ROW_UNITS, SF_COPY_UNITS, SF_GROUP_UNITS } sf_unit_kind;

/* Other rows of weight 0 are in no unit, and neither are those that are `alone`. A counted row is
 * listed once, for all its copies. The arrays are for this process's units. Lists of units are
 * common to a cluster, and number them from `place.first`. */
typedef struct sf_units {
    sf_sampling sampling;
    sf_unit_kind kind;
    int64_t count;
    sf_place place;
    int64_t *starts; /* count + 1 positions in `rows` */
    int64_t *rows;
    int64_t largest;
    double *leaving; /* for each row, the share of the mean that leaves; 0 outside the units */
    bool *alone;     /* for each row: its class would leave with its unit, so it stays behind */

    int64_t draws;      /* units to draw: how many there are, each copy counting */
    int64_t *draw_ends; /* with copies, the draws up to and including each unit's */
} sf_units;

/* The units that can be held out. Check `memory` afterwards. */
sf_units sf_units_create(const sf_problem *problem, const sf_sampling *sampling, sf_arena *memory);

/* The units to draw from at random, of which none is `alone`. The problem has all the rows, and
 * `name` is the data's, for messages. */
steadfit_status sf_units_to_draw(const sf_problem *problem, const sf_sampling *sampling,
                                 const char *name, sf_arena *memory, sf_units *units);

/* "rows", "copies" or "groups". */
const char *sf_units_name(const sf_units *units);

/* The row's class, from 0 to the problem's outputs, in the loss's own order; 0 for regression. */
int32_t sf_stratum_of(const sf_problem *problem, int64_t row);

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

/* Whether one of this process's units has only rows of weight 0. */
static inline bool sf_unit_is_absorbed(const sf_units *units, int64_t unit) {
    bool all = true;
    for (int64_t k = units->starts[unit]; k < units->starts[unit + 1] && all; k++) {
        all = units->leaving[units->rows[k]] == 0;
    }
    return all;
}

/* The unit behind a number below `draws`. */
int64_t sf_unit_of_draw(const sf_units *units, int64_t draw);

/* Writes the problem's weights without the listed unit, or without one copy of it. */
void sf_weigh_without(const sf_problem *problem, const sf_units *units, int64_t listed,
                      double *weights);

/* Draws as many units as there are, with replacement, and writes the weights that the data would
 * then have. `given` are the data's own, or NULL. No model can be fitted for a class without rows,
 * so such a class gets one of its units back, and `lost_class` is set. */
steadfit_status sf_weigh_bootstrap(const sf_problem *problem, const sf_units *units,
                                   const double *given, uint64_t key, double *weights,
                                   bool *lost_class, steadfit_error *error);

#endif
