/* What is drawn at random: whole groups, single copies of counted rows, or else whole rows. */
#ifndef SF_RESAMPLE_POOL_H
#define SF_RESAMPLE_POOL_H

#include "fit/training.h"

typedef enum sf_pool_kind { SF_ROW_UNITS, SF_COPY_UNITS, SF_GROUP_UNITS } sf_pool_kind;

/* Each unit belongs to one holder: its row, or its group. Nothing of weight 0 is a unit. */
typedef struct sf_pool {
    const sf_training *training;
    sf_pool_kind kind;
    int64_t count;
    int64_t holder_count;
    int64_t *holders; /* those that hold a unit */
    int64_t *ends;    /* with copies: the units up to and including each of them */
} sf_pool;

steadfit_status sf_pool_create(const sf_training *training, sf_arena *memory, sf_pool *pool);

/* "rows", "copies" or "groups". */
const char *sf_pool_unit_name(const sf_pool *pool);

int64_t sf_pool_holder(const sf_pool *pool, int64_t unit);

static inline int64_t sf_row_holder(const sf_pool *pool, int64_t row) {
    return pool->kind == SF_GROUP_UNITS ? pool->training->data->groups[row] : row;
}

/* Draws as many units as there are, with replacement, and writes the data's weights for them.
 * No model can be fitted for a class without rows, so such a class gets one of its units back, and
 * `lost_class` is set. */
steadfit_status sf_pool_resample(const sf_pool *pool, uint64_t key, double *weights,
                                 bool *lost_class, steadfit_error *error);

#endif
