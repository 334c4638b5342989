#include "validate/dropped_levels.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/rare_levels.h"
#include "linalg/rows.h"

/* Rows to spare. With the first, a level is dropped in one of five folds once in 50,000 times, and
 * with the second in none of any number. */
enum { FEW_TO_SPARE = 8, PLENTY_TO_SPARE = 64 };

typedef struct finder {
    const sf_held_out_request *request;
    const sf_units *units;
    double *level_rows;
    double *leaving; /* the unit's rows in each level */
    int64_t *held;   /* the levels that have any */
    double *drops;   /* 1 for a feature that some unit drops */
} finder;

/* Lists the levels that the unit holds, and adds up its rows in them. */
static int64_t list_held(const finder *work, sf_range members) {
    const sf_level_rule *rule = &work->request->sampling.levels;
    const sf_matrix *x = &rule->data->x;
    int64_t count = 0;
    SF_FOR_EACH_LISTED (k, x, work->units->rows, members) {
        const int64_t row = work->units->rows[k];
        const double rows = work->request->sampling.groups != NULL
                                ? sf_rows_in(rule->data, row)
                                : sf_rows_in_one_copy(rule->data, row);
        const int64_t start = sf_matrix_start(x, row);
        if (work->units->leaving[row] == 0) {
            continue;
        }
        for (int64_t entry = start; entry < sf_matrix_start(x, row + 1); entry++) {
            const int64_t j = sf_matrix_is_sparse(x) ? sf_matrix_index(x, entry) : entry - start;
            if (isfinite(work->level_rows[j]) && sf_matrix_value(x, entry) != 0) {
                work->held[count] = j;
                count += work->leaving[j] == 0;
                work->leaving[j] += rows;
            }
        }
    }
    return count;
}

/* Leaves those that it drops at the head of `held`, and counts them. */
static int64_t list_dropped(const finder *work, sf_range members) {
    const sf_level_rule *rule = &work->request->sampling.levels;
    const int64_t held = list_held(work, members);
    int64_t count = 0;
    for (int64_t k = 0; k < held; k++) {
        const int64_t j = work->held[count] = work->held[k];
        const double left = work->level_rows[j] - work->leaving[j];
        count += left > 0 && left < rule->least_rows && sf_level_column(rule, j) >= 0;
        work->leaving[j] = 0;
    }
    return count;
}

/* Leaves features in `levels`. */
static bool list_units(const finder *work, sf_arena *memory, sf_level_drops *drops) {
    SF_SCOPED_BUFFER(levels);
    const sf_units *units = work->units;
    drops->units = SF_NEW(memory, int64_t, units->count);
    drops->starts = SF_NEW(memory, int64_t, units->count + 1);
    drops->of_row = SF_NEW(memory, int64_t, sf_problem_rows(work->request->problem));
    for (int64_t unit = 0; unit < units->count && !memory->failed; unit++) {
        const sf_range members = sf_unit_members(units, units->place.first + unit);
        const int64_t count = list_dropped(work, members);
        if (count == 0) {
            continue;
        }
        memory->failed = !sf_buffer_append(&levels, work->held, (size_t)count * sizeof(int64_t));
        drops->units[drops->count] = units->place.first + unit;
        drops->starts[drops->count + 1] = drops->starts[drops->count] + count;
        drops->count++;
        drops->most = count > drops->most ? count : drops->most;
        for (int64_t k = members.first; k < members.first + members.count; k++) {
            drops->of_row[units->rows[k]] = drops->count;
        }
    }
    drops->levels = SF_NEW(memory, int64_t, (int64_t)(levels.size / sizeof(int64_t)));
    for (size_t k = 0; k < levels.size / sizeof(int64_t) && !memory->failed; k++) {
        drops->levels[k] = ((const int64_t *)levels.start)[k];
        work->drops[drops->levels[k]] = 1;
    }
    return !memory->failed;
}

/* Also turns the features in `levels` into positions. */
static void list_features(const finder *work, sf_level_drops *drops) {
    const sf_level_rule *rule = &work->request->sampling.levels;
    const int64_t features = rule->data->x.columns;
    int64_t *positions = work->held;
    for (int64_t j = 0; j < features; j++) {
        if (work->drops[j] > 0) {
            positions[j] = drops->by_units;
            drops->features[drops->by_units++] = j;
        }
    }
    drops->listed = drops->by_units;
    for (int64_t j = 0; j < features; j++) {
        if (work->drops[j] == 0 && work->level_rows[j] < rule->least_rows + FEW_TO_SPARE &&
            sf_level_column(rule, j) >= 0) {
            drops->features[drops->listed++] = j;
        }
    }
    for (int64_t k = 0; drops->count > 0 && k < drops->starts[drops->count]; k++) {
        drops->levels[k] = positions[drops->levels[k]];
    }
}

steadfit_status sf_find_level_drops(const sf_held_out_request *request, const sf_units *units,
                                    sf_arena *memory, sf_level_drops *drops) {
    SF_SCOPED_ARENA(scratch);
    const sf_level_rule *rule = &request->sampling.levels;
    const sf_run *run = request->problem->design->run;
    *drops = (sf_level_drops){0};
    if (rule->data == NULL) {
        return STEADFIT_OK;
    }
    const int64_t features = rule->data->x.columns;
    const finder work = {request,
                         units,
                         SF_NEW(&scratch, double, features),
                         SF_NEW(&scratch, double, features),
                         SF_NEW(&scratch, int64_t, features + 1),
                         SF_NEW(&scratch, double, features)};
    drops->features = SF_NEW(memory, int64_t, features);
    const bool *absorbed = request->sampling.absorbed;
    double *staying = absorbed != NULL ? SF_NEW(&scratch, double, rule->data->x.rows) : NULL;
    if (scratch.failed || memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t i = 0; i < rule->data->x.rows && absorbed != NULL; i++) {
        staying[i] = !absorbed[i];
    }
    SF_TRY(sf_count_level_rows(run, rule->data, staying, work.level_rows));
    double to_spare = INFINITY;
    for (int64_t j = 0; j < features; j++) {
        to_spare = sf_min(to_spare, work.level_rows[j] - rule->least_rows);
    }
    drops->possible = request->sampling.groups != NULL || to_spare < PLENTY_TO_SPARE;
    if (request->sampling.groups != NULL || to_spare < 1) {
        if (!list_units(&work, memory, drops)) {
            return SF_OUT_OF_MEMORY(run->error);
        }
        const sf_matrix *x = request->problem->design->x;
        sf_rows_max_array(x, features, work.drops);
        drops->total = sf_rows_count(x, drops->count);
        drops->most = (int64_t)sf_rows_max(x, (double)drops->most);
    }
    list_features(&work, drops);
    return STEADFIT_OK;
}
