#include "resample/pool.h"

#include "base/binomial.h"
#include "base/error.h"
#include "base/random.h"

enum { DRAW_STREAM, RESTORE_STREAM };

/* Beyond this the binomial draws lose their accuracy. */
static const double MOST_COPIES = 1e12;

static double weight_of(const steadfit_data *data, int64_t row) {
    return data->weights != NULL ? data->weights[row] : 1;
}

static int64_t possible_holders(const steadfit_data *data) {
    return data->groups != NULL ? data->group_count : data->x.rows;
}

steadfit_status sf_pool_create(const sf_training *training, sf_arena *memory, sf_pool *pool) {
    const steadfit_data *data = training->data;
    const bool counted = data->weights != NULL && data->weights_are_counts && data->groups == NULL;
    *pool = (sf_pool){.training = training,
                      .kind = data->groups != NULL ? SF_GROUP_UNITS
                              : counted            ? SF_COPY_UNITS
                                                   : SF_ROW_UNITS,
                      .holders = SF_NEW(memory, int64_t, possible_holders(data)),
                      .ends = SF_NEW(memory, int64_t, counted ? data->x.rows : 0)};
    SF_SCOPED_ARENA(scratch);
    bool *listed = SF_NEW(&scratch, bool, possible_holders(data));
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    for (int64_t row = 0; row < data->x.rows; row++) {
        const int64_t holder = sf_row_holder(pool, row);
        if (weight_of(data, row) == 0 || listed[holder]) {
            continue;
        }
        if (counted && (double)pool->count + data->weights[row] > MOST_COPIES) {
            return SF_FAIL(training->run.error, STEADFIT_BAD_DATA,
                           "%s: the counts add up to more than 1e12, too many to draw from",
                           data->name);
        }
        listed[holder] = true;
        pool->count += counted ? (int64_t)data->weights[row] : 1;
        if (counted) {
            pool->ends[pool->holder_count] = pool->count;
        }
        pool->holders[pool->holder_count++] = holder;
    }
    if (pool->count < 2) {
        return SF_FAIL(training->run.error, STEADFIT_BAD_DATA,
                       "%s: --bootstrap and --replace need at least two %s", data->name,
                       sf_pool_unit_name(pool));
    }
    return STEADFIT_OK;
}

const char *sf_pool_unit_name(const sf_pool *pool) {
    static const char *const NAMES[] = {"rows", "copies", "groups"};
    return NAMES[pool->kind];
}

int64_t sf_pool_holder(const sf_pool *pool, int64_t unit) {
    if (pool->kind != SF_COPY_UNITS) {
        return pool->holders[unit];
    }
    int64_t low = 0;
    for (int64_t high = pool->holder_count - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (pool->ends[middle] > unit) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return pool->holders[low];
}

/* Copies are shared out by one binomial draw for each row, however many there are. */
static void draw(const sf_pool *pool, uint64_t key, double *times) {
    if (pool->kind != SF_COPY_UNITS) {
        for (int64_t k = 0; k < pool->count; k++) {
            times[pool->holders[sf_random_below(key, (uint64_t)k, pool->count)]]++;
        }
        return;
    }
    int64_t left = pool->count;
    for (int64_t k = 0, passed = 0; k < pool->holder_count; passed = pool->ends[k++]) {
        const double chance = (double)(pool->ends[k] - passed) / (double)(pool->count - passed);
        const int64_t drawn = sf_random_binomial(sf_random(key, (uint64_t)k), left, chance);
        times[pool->holders[k]] = (double)drawn;
        left -= drawn;
    }
}

typedef struct class_tally {
    bool drawn;
    int64_t rows;
    int64_t spare; /* one of them, each as likely as the next */
} class_tally;

/* Returns whether a class was missing. */
static bool restore_classes(const sf_pool *pool, uint64_t key, class_tally *classes,
                            double *times) {
    const sf_training *training = pool->training;
    int32_t missing = training->task.classes.count;
    for (int64_t row = 0; row < training->data->x.rows && missing > 0; row++) {
        if (weight_of(training->data, row) > 0) {
            class_tally *tally = &classes[sf_row_class(training, row)];
            const bool drawn = times[sf_row_holder(pool, row)] > 0;
            missing -= drawn && !tally->drawn;
            tally->drawn |= drawn;
            if (sf_random_below(key, (uint64_t)row, ++tally->rows) == 0) {
                tally->spare = row;
            }
        }
    }
    bool lost = false;
    for (int32_t k = 0; k < training->task.classes.count; k++) {
        if (!classes[k].drawn && classes[k].rows > 0) {
            times[sf_row_holder(pool, classes[k].spare)] = 1;
            lost = true;
        }
    }
    return lost;
}

steadfit_status sf_pool_resample(const sf_pool *pool, uint64_t key, double *weights,
                                 bool *lost_class, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *data = pool->training->data;
    double *times = SF_NEW(&memory, double, possible_holders(data));
    class_tally *classes = SF_NEW(&memory, class_tally, pool->training->task.classes.count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    draw(pool, sf_random(key, DRAW_STREAM), times);
    *lost_class = restore_classes(pool, sf_random(key, RESTORE_STREAM), classes, times);
    for (int64_t row = 0; row < data->x.rows; row++) {
        weights[row] = times[sf_row_holder(pool, row)] *
                       (pool->kind == SF_COPY_UNITS ? 1 : weight_of(data, row));
    }
    return STEADFIT_OK;
}
