/* Each column gets the best rule of its kind, on a sample: cuts in a number, a class or mean for
 * each level, or one for blank cells and one for the others. A regression goes by ranks, so that
 * neither a logarithm nor an outlier hides a leak, or makes one. */
#include "fit/leaks.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/subjects.h"
#include "fit/leak_pairs.h"
#include "fit/leak_search.h"

enum { MOST_CLASSES = 200 };
enum { PAIRS = 32, AGREEING_PAIRS = 24, MOST_CANDIDATES = 12 };

/* Smaller levels are subjects, if there are many. Tiny ones fit any target. */
enum { ROWS_PER_LEVEL = 25, ROWS_PER_LEVEL_OF_FEW = 5 };

/* A leak leaves at most these shares of a constant guess's errors, or of the ranks' variance. */
static const double ERRORS_LEFT = 0.05;
static const double VARIANCE_LEFT = 0.01;
static const double VARIANCE_LEFT_BY_LEVELS = 0.02;

/* A leak of a series follows its steps too, with at least this rank correlation. */
static const double FOLLOWS_STEPS = 0.9;

static double errors_left(const sf_leak_search *work, double right) {
    const double all = work->constant_errors + work->class_copies[work->commonest];
    return (all - right) / work->constant_errors + work->luck;
}

/* ---- Series ---------------------------------------------------------------------------- */

static double *rank_steps(const sf_leak_search *work, const double *values, sf_arena *memory) {
    double *steps = SF_NEW(memory, double, work->rows);
    for (int64_t k = 1; k < work->rows && steps != NULL; k++) {
        const int64_t row = work->series[k].position;
        steps[row] = values[row] - values[work->series[k - 1].position];
    }
    return steps != NULL ? sf_standard_ranks(work, sf_rank(work->rows, steps, memory), memory)
                         : NULL;
}

static double correlation_of(const sf_leak_search *work, const double *ranks,
                             const double *others) {
    double sum = 0;
    for (int64_t i = 0; i < work->rows && ranks != NULL && others != NULL; i++) {
        sum += work->sample.copies[i] * ranks[i] * others[i];
    }
    return sum;
}

/* Any two series that grow steadily have nearly the same ranks. */
static bool only_shares_a_trend(const sf_leak_search *work, const double *values,
                                sf_arena *memory) {
    return work->series != NULL &&
           fabs(correlation_of(work, rank_steps(work, values, memory),
                               rank_steps(work, work->sample.targets, memory))) < FOLLOWS_STEPS;
}

/* ---- Numbers --------------------------------------------------------------------------- */

/* A leak puts nearly every such pair of rows in the same order, so a few pairs rule out nearly all
 * columns, and spare their sorting. */
static double *count_votes(const sf_leak_search *work, sf_arena *memory) {
    const sf_matrix *x = &work->sample.x;
    double *zeros = SF_NEW(memory, double, x->columns);
    sf_moves *moves = SF_NEW(memory, sf_moves, x->columns);
    double *votes = SF_NEW(memory, double, x->columns);
    for (int pair = 0; pair < PAIRS && !memory->failed; pair++) {
        sf_compare_rows(x, sf_pick_leak_row(work, pair, false), sf_pick_leak_row(work, pair, true),
                        zeros, moves);
    }
    for (int64_t j = 0; j < x->columns && !memory->failed; j++) {
        votes[j] = abs(moves[j].up - moves[j].down);
    }
    return votes;
}

/* The most rows that cuts get right, with the classes in the order of their mean ranks. best[k] is
 * the most among the rows so far, by the first k + 1 classes. */
static double right_by_cuts(const sf_leak_search *work, const sf_ranked *order, const double *ranks,
                            sf_arena *memory) {
    const int32_t count = work->class_count;
    double *means = SF_NEW(memory, double, count);
    double *tied = SF_NEW(memory, double, count);
    double *best = SF_NEW(memory, double, count);
    for (int64_t i = 0; i < work->rows && !memory->failed; i++) {
        const int32_t own = work->classes[i];
        means[own] += ranks[i] * work->sample.copies[i] / work->class_copies[own];
    }
    const sf_ranked *classes = memory->failed ? NULL : sf_rank(count, means, memory);
    for (int64_t i = 0; i < work->rows && classes != NULL; i++) {
        tied[work->classes[order[i].position]] += work->sample.copies[order[i].position];
        if (i + 1 < work->rows && order[i + 1].value == order[i].value) {
            continue;
        }
        for (int32_t k = 0; k < count; k++) {
            best[k] = sf_max(best[k] + tied[classes[k].position], k > 0 ? best[k - 1] : 0);
            tied[classes[k].position] = 0;
        }
    }
    return classes != NULL ? best[count - 1] : 0;
}

static bool try_number(const sf_leak_search *work, int64_t feature, int64_t column) {
    SF_SCOPED_ARENA(memory);
    double *values = SF_NEW(&memory, double, work->rows);
    if (values == NULL) {
        return false;
    }
    sf_read_column(&work->sample.x, feature, values);
    const sf_ranked *order = sf_rank(work->rows, values, &memory);
    const double *ranks = sf_standard_ranks(work, order, &memory);
    if (memory.failed) {
        return false;
    }
    const double correlation = correlation_of(work, ranks, work->ranks);
    const double left = work->ranks != NULL
                            ? 1 - correlation * correlation
                            : errors_left(work, right_by_cuts(work, order, ranks, &memory));
    if (left <= (work->ranks != NULL ? VARIANCE_LEFT : ERRORS_LEFT) &&
        (left < 1e-12 || !only_shares_a_trend(work, values, &memory))) {
        sf_note_leak(work, (sf_leak){.column = column, .left = left});
    }
    return !memory.failed;
}

/* ---- Levels and blanks ----------------------------------------------------------------- */

/* Of the rows with each level of a column. The last level is that of rows with no indicator. */
typedef struct tallies {
    int64_t levels;
    double *copies, *rank_sums;
    double *of_class; /* levels x classes */
} tallies;

static tallies tally_levels(const sf_leak_search *work, sf_range features, sf_arena *memory) {
    const int64_t levels = features.count + 1;
    const tallies sums = {levels, SF_NEW(memory, double, levels), SF_NEW(memory, double, levels),
                          SF_NEW(memory, double, (levels * work->class_count))};
    for (int64_t i = 0; i < work->rows && !memory->failed; i++) {
        const int64_t level = sf_level_of_row(&work->sample.x, i, features);
        const double copies = work->sample.copies[i];
        sums.copies[level] += copies;
        sums.rank_sums[level] += work->ranks != NULL ? copies * work->ranks[i] : 0;
        sums.of_class[level * work->class_count + work->classes[i]] += copies;
    }
    return sums;
}

static double most_of_a_class(const sf_leak_search *work, const tallies *sums, int64_t level) {
    double most = 0;
    for (int32_t k = 0; k < work->class_count; k++) {
        most = sf_max(most, sums->of_class[level * work->class_count + k]);
    }
    return most;
}

static bool try_levels(const sf_leak_search *work, sf_range features, int64_t column) {
    SF_SCOPED_ARENA(memory);
    const tallies sums = tally_levels(work, features, &memory);
    double explained = 0;
    for (int64_t k = 0; k < sums.levels && !memory.failed; k++) {
        if (sums.copies[k] > 0) {
            explained += work->ranks != NULL ? pow(sums.rank_sums[k], 2) / sums.copies[k]
                                             : most_of_a_class(work, &sums, k);
        }
    }
    const double left = work->ranks != NULL ? 1 - explained : errors_left(work, explained);
    if (left <= (work->ranks != NULL ? VARIANCE_LEFT_BY_LEVELS : ERRORS_LEFT)) {
        sf_note_leak(work, (sf_leak){.column = column, .left = left});
    }
    return !memory.failed;
}

/* A reason for leaving is filled in only for those who left, though not for all of them. So it is
 * enough that one side is all of one class, and holds most of what a constant guess gets wrong. */
static bool try_blanks(const sf_leak_search *work, int64_t feature, int64_t column) {
    SF_SCOPED_ARENA(memory);
    const tallies sums = tally_levels(work, (sf_range){feature, 1}, &memory);
    if (memory.failed) {
        return false;
    }
    const double right[] = {most_of_a_class(work, &sums, 0), most_of_a_class(work, &sums, 1)};
    const double left = errors_left(work, right[0] + right[1]);
    bool is_leak = left <= ERRORS_LEFT;
    for (int64_t side = 0; side < 2; side++) {
        const double others = 1 - right[side] / sums.copies[side];
        is_leak |= left <= 0.5 && others + work->luck <= ERRORS_LEFT &&
                   sums.of_class[side * work->class_count + work->commonest] < right[side];
    }
    if (is_leak) {
        sf_note_leak(work, (sf_leak){.column = column, .by_blanks = true, .left = left});
    }
    return true;
}

/* ---- All columns ----------------------------------------------------------------------- */

static bool has_few_levels(const sf_leak_search *work, int64_t levels) {
    const int64_t least = levels < SF_MANY_SUBJECTS ? ROWS_PER_LEVEL_OF_FEW : ROWS_PER_LEVEL;
    return levels <= work->rows / least || levels <= work->class_count + 1;
}

/* Tries the blanks and levels. Only the numbers that remain keep their votes, and `columns` gets
 * the column of each feature. */
static bool try_table(const sf_leak_search *work, const sf_schema *schema, double *votes,
                      int64_t *columns) {
    bool fine = true;
    for (int64_t j = 0, first = 0; j < schema->column_count && fine; j++) {
        const sf_column *column = &schema->columns[j];
        const int64_t count = sf_column_features(column);
        const int64_t before = work->found->count;
        if (column->marks_missing) {
            fine = try_blanks(work, first + count - 1, j);
        }
        const bool is_open = count > 0 && work->found->count == before;
        if (is_open && column->kind == SF_COLUMN_CATEGORY && has_few_levels(work, count)) {
            fine &= try_levels(work, (sf_range){first, count}, j);
        }
        for (int64_t k = is_open && sf_column_is_numeric(column); k < count; k++) {
            votes[first + k] = 0;
        }
        for (int64_t k = 0; k < count; k++) {
            columns[first + k] = j;
        }
        first += count;
    }
    return fine;
}

/* A user who gives no other columns knows what the model goes by. */
static int64_t used_columns(const steadfit_data *data) {
    int64_t used = data->origin == SF_FROM_TABLE ? 0 : data->x.columns;
    for (int64_t j = 0; data->schema != NULL && j < data->schema->column_count; j++) {
        used += sf_column_is_used(&data->schema->columns[j]);
    }
    return used;
}

static bool try_columns(const sf_leak_search *work, const sf_fit *fit, sf_arena *memory) {
    const sf_schema *schema = fit->data->schema;
    const int64_t features = work->sample.x.columns;
    const bool is_table = schema != NULL && schema->origin == SF_FROM_TABLE;
    double *votes = count_votes(work, memory);
    int64_t *columns = SF_NEW(memory, int64_t, is_table ? features : 0);
    bool fine = !memory->failed && (!is_table || try_table(work, schema, votes, columns));
    sf_ranked leading[MOST_CANDIDATES];
    const int count =
        fine ? sf_largest(features, votes, AGREEING_PAIRS - 1, MOST_CANDIDATES, leading) : 0;
    for (int k = 0; k < count && fine; k++) {
        const int64_t feature = leading[k].position;
        fine = try_number(work, feature, is_table ? columns[feature] : feature);
    }
    if (fine && work->found->count == 0 && used_columns(fit->data) > 2) {
        return sf_try_leaking_pairs(work, fit, is_table ? columns : NULL);
    }
    return fine;
}

steadfit_status sf_find_leaks(const sf_fit *fit, sf_leaks *leaks) {
    SF_SCOPED_ARENA(memory);
    const int32_t classes = fit->spec->task.classes.count;
    *leaks = (sf_leaks){0};
    if (used_columns(fit->data) < 2 || classes > MOST_CLASSES) {
        return STEADFIT_OK;
    }
    const sf_leak_search work = sf_begin_leak_search(fit, leaks, &memory);
    if (!memory.failed && work.rows < SF_LEAK_FEWEST_ROWS) {
        return STEADFIT_OK;
    }
    return !memory.failed && try_columns(&work, fit, &memory) ? STEADFIT_OK
                                                              : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}
