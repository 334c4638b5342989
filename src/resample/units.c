#include "resample/units.h"

#include "base/error.h"
#include "base/random.h"

enum { UNSEEN = -1, SEVERAL = -2 };
enum { DRAW_STREAM, RESTORE_STREAM };

/* Beyond this the binomial draws lose their accuracy. */
static const double MOST_COPIES = 1e12;

int32_t sf_stratum_of(const sf_problem *problem, int64_t row) {
    switch (problem->loss.kind->task) {
    case SF_TWO_CLASSES:
        return problem->targets[row] > 0;
    case SF_MANY_CLASSES:
        return (int32_t)problem->targets[row];
    default:
        return 0;
    }
}

const char *sf_units_name(const sf_units *units) {
    static const char *const NAMES[] = {"rows", "copies", "groups"};
    return NAMES[units->kind];
}

/* The rows of a unit share a key: their group, or the row's own number. */
static int64_t key_of(const sf_units *units, int64_t row) {
    return units->kind == SF_GROUP_UNITS ? units->sampling.groups[row] : row;
}

static int64_t key_count(const sf_problem *problem, const sf_units *units) {
    return units->kind == SF_GROUP_UNITS ? units->sampling.group_count : sf_problem_rows(problem);
}

static double copies_of(const sf_units *units, int64_t row) {
    return units->kind == SF_COPY_UNITS ? units->sampling.copies[row] : 1;
}

/* Marks the classes that lie wholly in one unit. Regression is one class. */
static void mark_lost_classes(const sf_problem *problem, const sf_units *units, sf_arena *scratch,
                              bool *lost) {
    const int32_t strata = problem->loss.outputs + 1;
    int64_t *holders = SF_NEW(scratch, int64_t, strata);
    double *tallies = SF_NEW(scratch, double, strata);
    if (scratch->failed) {
        return;
    }
    for (int32_t k = 0; k < strata; k++) {
        holders[k] = UNSEEN;
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        int64_t *holder = &holders[sf_stratum_of(problem, i)];
        if (sf_problem_share(problem, i) > 0) {
            const bool same = *holder == UNSEEN || *holder == key_of(units, i);
            *holder = same && copies_of(units, i) <= 1 ? key_of(units, i) : SEVERAL;
        }
    }
    for (int32_t k = 0; k < strata; k++) {
        tallies[k] = (holders[k] != UNSEEN) + (holders[k] == SEVERAL);
    }
    sf_rows_sum_array(problem->design->x, strata, tallies);
    for (int32_t k = 0; k < strata; k++) {
        lost[k] = tallies[k] == 1;
    }
}

static bool leaves(const sf_units *units, int64_t row) {
    return units->leaving[row] > 0 ||
           (units->sampling.absorbed != NULL && units->sampling.absorbed[row]);
}

/* Sorts the rows that leave by their keys, by counting. */
static void gather(const sf_problem *problem, int64_t *next, sf_units *units) {
    const int64_t rows = sf_problem_rows(problem);
    const int64_t keys = key_count(problem, units);
    for (int64_t i = 0; i < rows; i++) {
        next[key_of(units, i)] += leaves(units, i);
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
        if (leaves(units, i)) {
            units->rows[next[key_of(units, i)]++] = i;
        }
    }
}

static sf_units list_units(const sf_problem *problem, const sf_sampling *sampling,
                           bool spares_lost_classes, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const int64_t rows = sf_problem_rows(problem);
    const sf_unit_kind ungrouped = sampling->copies != NULL ? SF_COPY_UNITS : SF_ROW_UNITS;
    sf_units units = {.sampling = *sampling,
                      .kind = sampling->groups != NULL ? SF_GROUP_UNITS : ungrouped,
                      .rows = SF_NEW(memory, int64_t, rows),
                      .leaving = SF_NEW(memory, double, rows),
                      .alone = SF_NEW(memory, bool, rows)};
    const int64_t keys = key_count(problem, &units);
    units.starts = SF_NEW(memory, int64_t, keys + 1);
    int64_t *next = SF_NEW(&scratch, int64_t, keys);
    bool *lost = SF_NEW(&scratch, bool, problem->loss.outputs + 1);
    if (spares_lost_classes) {
        mark_lost_classes(problem, &units, &scratch, lost);
    }
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return units;
    }
    for (int64_t i = 0; i < rows; i++) {
        const double share = sf_problem_share(problem, i);
        units.alone[i] = share > 0 && lost[sf_stratum_of(problem, i)];
        if (share > 0 && !units.alone[i]) {
            units.leaving[i] = share / copies_of(&units, i);
        }
    }
    gather(problem, next, &units);
    units.place = sf_rows_place(problem->design->x, units.count);
    units.largest = (int64_t)sf_rows_max(problem->design->x, (double)units.largest);
    return units;
}

sf_units sf_units_create(const sf_problem *problem, const sf_sampling *sampling, sf_arena *memory) {
    return list_units(problem, sampling, true, memory);
}

void sf_weigh_without(const sf_problem *problem, const sf_units *units, int64_t listed,
                      double *weights) {
    const sf_range members = sf_unit_members(units, listed);
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        weights[i] = sf_problem_weight(problem, i);
    }
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = units->rows[k];
        weights[row] -= weights[row] / copies_of(units, row);
    }
}

/* ---- Drawing at random ------------------------------------------------------------------ */

steadfit_status sf_units_to_draw(const sf_problem *problem, const sf_sampling *sampling,
                                 const char *name, sf_arena *memory, sf_units *units) {
    steadfit_error *error = problem->design->run->error;
    *units = list_units(problem, sampling, false, memory);
    const bool counted = units->kind == SF_COPY_UNITS;
    units->draws = counted ? 0 : units->count;
    units->draw_ends = counted ? SF_NEW(memory, int64_t, units->count) : NULL;
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t unit = 0; unit < units->count && counted; unit++) {
        const double copies = sampling->copies[units->rows[unit]];
        if ((double)units->draws + copies > MOST_COPIES) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "%s: the counts add up to more than 1e12, too many to draw from", name);
        }
        units->draw_ends[unit] = units->draws += (int64_t)copies;
    }
    if (units->draws < 2) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s: --bootstrap and --replace need at least two %s", name,
                       sf_units_name(units));
    }
    return STEADFIT_OK;
}

int64_t sf_unit_of_draw(const sf_units *units, int64_t draw) {
    if (units->kind != SF_COPY_UNITS) {
        return draw;
    }
    int64_t low = 0;
    for (int64_t high = units->count - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (units->draw_ends[middle] > draw) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Sets `times` by key. Copies are shared out by one binomial draw for each row, however many there
 * are. */
static void draw_units(const sf_units *units, uint64_t key, double *times) {
    if (units->kind != SF_COPY_UNITS) {
        for (int64_t k = 0; k < units->draws; k++) {
            const int64_t unit = sf_random_below(key, (uint64_t)k, units->draws);
            times[key_of(units, units->rows[units->starts[unit]])]++;
        }
        return;
    }
    int64_t left = units->draws;
    for (int64_t k = 0, passed = 0; k < units->count; passed = units->draw_ends[k++]) {
        const double chance =
            (double)(units->draw_ends[k] - passed) / (double)(units->draws - passed);
        const int64_t drawn = sf_random_binomial(sf_random(key, (uint64_t)k), left, chance);
        times[units->rows[k]] = (double)drawn;
        left -= drawn;
    }
}

typedef struct class_tally {
    bool drawn;
    int64_t rows;
    int64_t spare; /* one of them, each as likely as the next */
} class_tally;

/* Returns whether a class was missing. */
static bool restore_classes(const sf_problem *problem, const sf_units *units, uint64_t key,
                            class_tally *classes, double *times) {
    const int32_t outputs = problem->loss.outputs;
    const int32_t count = problem->loss.kind->task == SF_TWO_CLASSES ? 2 : outputs;
    int32_t missing = count;
    for (int64_t row = 0; row < sf_problem_rows(problem) && missing > 0; row++) {
        if (units->leaving[row] > 0) {
            class_tally *tally = &classes[sf_stratum_of(problem, row)];
            const bool drawn = times[key_of(units, row)] > 0;
            missing -= drawn && !tally->drawn;
            tally->drawn |= drawn;
            if (sf_random_below(key, (uint64_t)row, ++tally->rows) == 0) {
                tally->spare = row;
            }
        }
    }
    bool lost = false;
    for (int32_t k = 0; k < count; k++) {
        if (!classes[k].drawn && classes[k].rows > 0) {
            times[key_of(units, classes[k].spare)] = 1;
            lost = true;
        }
    }
    return lost;
}

steadfit_status sf_weigh_bootstrap(const sf_problem *problem, const sf_units *units,
                                   const double *given, uint64_t key, double *weights,
                                   bool *lost_class, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    double *times = SF_NEW(&memory, double, key_count(problem, units));
    class_tally *classes = SF_NEW(&memory, class_tally, problem->loss.outputs + 1);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    draw_units(units, sf_random(key, DRAW_STREAM), times);
    *lost_class = restore_classes(problem, units, sf_random(key, RESTORE_STREAM), classes, times);
    const bool weighted = given != NULL && units->kind != SF_COPY_UNITS;
    for (int64_t row = 0; row < sf_problem_rows(problem); row++) {
        weights[row] = times[key_of(units, row)] * (weighted ? given[row] : 1);
    }
    return STEADFIT_OK;
}
