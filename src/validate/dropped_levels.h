/* A level needs some rows to have an indicator (dataset/rare_levels.h), and is dropped when those
 * that are held out leave it too few. A fit without them would lack it, so the held-out fit must
 * too: otherwise the other row of a level of two would give the answer away. */
#ifndef SF_VALIDATE_DROPPED_LEVELS_H
#define SF_VALIDATE_DROPPED_LEVELS_H

#include "validate/held_out.h"

/* The units that drop a level. A level that loses all of its rows loses its weight anyway. */
typedef struct sf_level_drops {
    int64_t count; /* this process's */
    int64_t total;
    int64_t *units;  /* by their numbers in a list */
    int64_t *of_row; /* its unit's position in `units`, from 1, or 0; NULL if there are none */
    int64_t *starts; /* count + 1 positions in `levels` */
    int64_t *levels; /* positions in `features` */
    int64_t most;    /* levels of one unit */

    int64_t *features; /* of the data: first those that a unit drops, */
    int64_t by_units;  /* so many, */
    int64_t listed;    /* and then those that a fold may drop. They are common to a cluster. */
    bool possible;     /* false if every level is too large for any fold to drop it */
} sf_level_drops;

steadfit_status sf_find_level_drops(const sf_held_out_request *request, const sf_units *units,
                                    sf_arena *memory, sf_level_drops *drops);

/* The positions in `levels` of what the row's unit drops. */
static inline sf_range sf_levels_dropped_with(const sf_level_drops *drops, int64_t row) {
    const int64_t at = drops->of_row != NULL && row >= 0 ? drops->of_row[row] : 0;
    return at == 0 ? (sf_range){0, 0}
                   : (sf_range){drops->starts[at - 1], drops->starts[at] - drops->starts[at - 1]};
}

static inline bool sf_drops_level(const sf_level_drops *drops, int64_t row) {
    return sf_levels_dropped_with(drops, row).count > 0;
}

#endif
