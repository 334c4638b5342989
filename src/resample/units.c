#include "resample/units.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

enum { UNSEEN = -1, SEVERAL = -2 };

/* The row's class, from 0, in an order of the loss's own; 0 for regression. */
static int32_t class_of_row(const sf_problem *problem, int64_t row) {
    switch (problem->loss.kind->task) {
    case SF_TWO_CLASSES:
        return problem->targets[row] > 0;
    case SF_MANY_CLASSES:
        return (int32_t)problem->targets[row];
    default:
        return 0;
    }
}

static int64_t key_of(const sf_held_out_request *request, int64_t row) {
    return request->groups != NULL ? request->groups[row] : row;
}

/* Marks the keys that hold the whole of some class. Regression is one class. */
static void mark_sole_holders(const sf_held_out_request *request, int64_t *holders, double *tallies,
                              bool *sole) {
    const sf_problem *problem = request->problem;
    for (int32_t k = 0; k <= problem->loss.outputs; k++) {
        holders[k] = UNSEEN;
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        int64_t *holder = &holders[class_of_row(problem, i)];
        const bool copies_stay =
            request->groups == NULL && request->copies != NULL && request->copies[i] > 1;
        if (sf_problem_share(problem, i) > 0) {
            const bool same = *holder == UNSEEN || *holder == key_of(request, i);
            *holder = same && !copies_stay ? key_of(request, i) : SEVERAL;
        }
    }
    for (int32_t k = 0; k <= problem->loss.outputs; k++) {
        tallies[k] = (holders[k] != UNSEEN) + (holders[k] == SEVERAL);
    }
    sf_sum_across(sf_problem_cluster(problem), problem->loss.outputs + 1, tallies);
    for (int32_t k = 0; k <= problem->loss.outputs; k++) {
        if (holders[k] >= 0 && tallies[k] == 1) {
            sole[holders[k]] = true;
        }
    }
}

/* Sorts the rows that leave by their keys, by counting. */
static void gather(const sf_held_out_request *request, int64_t keys, int64_t *next,
                   sf_units *units) {
    const int64_t rows = sf_problem_rows(request->problem);
    for (int64_t i = 0; i < rows; i++) {
        next[key_of(request, i)] += units->leaving[i] > 0;
    }
    for (int64_t key = 0; key < keys; key++) {
        const int64_t size = next[key];
        next[key] = units->starts[units->count];
        if (size > 0) {
            units->starts[++units->count] = next[key] + size;
            units->largest = size > units->largest ? size : units->largest;
        }
    }
    for (int64_t i = 0; i < rows; i++) {
        if (units->leaving[i] > 0) {
            units->rows[next[key_of(request, i)]++] = i;
        }
    }
}

sf_units sf_units_create(const sf_held_out_request *request, sf_arena *memory) {
    const sf_problem *problem = request->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t keys = request->groups != NULL ? request->group_count : rows;
    sf_units units = {.starts = SF_NEW(memory, int64_t, keys + 1),
                      .rows = SF_NEW(memory, int64_t, rows),
                      .leaving = SF_NEW(memory, double, rows),
                      .alone = SF_NEW(memory, bool, rows)};
    SF_SCOPED_ARENA(scratch);
    int64_t *holders = SF_NEW(&scratch, int64_t, problem->loss.outputs + 1);
    double *tallies = SF_NEW(&scratch, double, problem->loss.outputs + 1);
    int64_t *next = SF_NEW(&scratch, int64_t, keys);
    bool *sole = SF_NEW(&scratch, bool, keys);
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return units;
    }
    mark_sole_holders(request, holders, tallies, sole);
    for (int64_t i = 0; i < rows; i++) {
        const double share = sf_problem_share(problem, i);
        const bool by_copy = request->groups == NULL && request->copies != NULL;
        units.alone[i] = share > 0 && sole[key_of(request, i)];
        if (share > 0 && !units.alone[i]) {
            units.leaving[i] = by_copy ? share / request->copies[i] : share;
        }
    }
    gather(request, keys, next, &units);
    units.place = sf_place_of(sf_problem_cluster(problem), units.count);
    units.largest = (int64_t)sf_most(sf_problem_cluster(problem), (double)units.largest);
    return units;
}

sf_folds sf_deal_folds(const sf_problem *problem, const sf_units *units, int32_t count,
                       uint64_t seed, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const int64_t total = units->place.total;
    int64_t *order = SF_NEW(&scratch, int64_t, total);
    int32_t *own_classes = SF_NEW(&scratch, int32_t, units->count);
    int64_t *next = SF_NEW(&scratch, int64_t, problem->loss.outputs + 2);
    const sf_folds folds = {count, SF_NEW(memory, int32_t, units->count)};
    for (int64_t unit = 0; unit < units->count && !scratch.failed; unit++) {
        own_classes[unit] = class_of_row(problem, units->rows[units->starts[unit]]);
    }
    const int32_t *classes = scratch.failed
                                 ? NULL
                                 : sf_gather_across(sf_problem_cluster(problem), own_classes,
                                                    units->count, sizeof *classes, &scratch, NULL);
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return folds;
    }
    for (int64_t unit = 0; unit < total; unit++) {
        order[unit] = unit;
        next[1 + classes[unit]]++;
    }
    for (int32_t k = 1; k <= problem->loss.outputs; k++) {
        next[k] += next[k - 1];
    }
    sf_shuffle(sf_random(seed, 2), total, order);
    for (int64_t k = 0; k < total; k++) {
        const int32_t fold = (int32_t)(next[classes[order[k]]]++ % count);
        if (sf_unit_members(units, order[k]).count > 0) {
            folds.of_unit[order[k] - units->place.first] = fold;
        }
    }
    return folds;
}

double sf_weigh_fold(const sf_problem *problem, const sf_units *units, const sf_folds *folds,
                     int32_t fold, double *weights) {
    double left = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        weights[i] = sf_problem_weight(problem, i);
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int32_t turn = (fold + folds->count - folds->of_unit[unit]) % folds->count;
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double copies = round(sf_problem_share(problem, row) / units->leaving[row]);
            const double leaving = weights[row] * (ceil((copies - turn) / folds->count) / copies);
            weights[row] -= leaving;
            left += leaving;
        }
    }
    return problem->total_weight - sf_total(sf_problem_cluster(problem), left);
}
