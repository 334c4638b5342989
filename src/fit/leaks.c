/* Each column gets the best rule of its kind, on a sample: cuts in a number, a class or mean for
 * each level, or one for blank cells and one for the others. A regression goes by ranks, so that
 * neither a logarithm nor an outlier hides a leak, or makes one. */
#include "fit/leaks.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/subjects.h"
#include "fit/row_sample.h"
#include "fit/validation.h"

enum { SAMPLED_ROWS = 1000, FEWEST_ROWS = 30, MOST_CLASSES = 200 };
enum { PAIRS = 32, AGREEING_PAIRS = 24, MOST_CANDIDATES = 12 };

/* Smaller levels are subjects, if there are many. Tiny ones fit any target. */
enum { ROWS_PER_LEVEL = 25, ROWS_PER_LEVEL_OF_FEW = 5 };

/* A leak leaves at most these shares of a constant guess's errors, or of the ranks' variance. */
static const double ERRORS_LEFT = 0.05;
static const double VARIANCE_LEFT = 0.01;
static const double VARIANCE_LEFT_BY_LEVELS = 0.02;

/* A target is a series if the row before leaves at most this share of its ranks' variance. A leak
 * then follows its steps too, with at least this rank correlation. */
static const double LEFT_BY_A_SERIES = 0.05;
static const double FOLLOWS_STEPS = 0.9;

/* A sample with few errors to remove may lose them all by luck, so a rule is charged this many. */
static const double UNSEEN_ERRORS = 0.7;

typedef struct search {
    sf_row_sample sample;
    int64_t rows;
    const int32_t *classes; /* for a regression: 1 at its least value, which often means "none" */
    int32_t class_count;
    double *class_copies;
    int32_t commonest, next_commonest;
    double constant_errors;
    double luck;             /* UNSEEN_ERRORS, as a share of those */
    const double *ranks;     /* of a regression's targets; otherwise NULL */
    const sf_ranked *series; /* the order in which those are a series, or NULL */
    sf_leaks *found;
} search;

static void note(const search *work, sf_leak leak) {
    sf_leaks *found = work->found;
    int64_t at = sf_min_count(found->count++, SF_LEAKS_NAMED);
    for (; at > 0 && found->worst[at - 1].left > leak.left; at--) {
        if (at < SF_LEAKS_NAMED) {
            found->worst[at] = found->worst[at - 1];
        }
    }
    if (at < SF_LEAKS_NAMED) {
        found->worst[at] = leak;
    }
}

/* ---- The target ------------------------------------------------------------------------ */

/* Centred, with a weighted sum of squares of 1. Ties share their mean rank. */
static double *standard_ranks(const search *work, const sf_ranked *order, sf_arena *memory) {
    double *ranks = SF_NEW(memory, double, work->rows);
    if (memory->failed) {
        return NULL;
    }
    const double *copies = work->sample.copies;
    double below = 0;
    for (int64_t first = 0, end = 0; first < work->rows; first = end) {
        double tied = 0;
        for (; end < work->rows && order[end].value == order[first].value; end++) {
            tied += copies[order[end].position];
        }
        for (int64_t k = first; k < end; k++) {
            ranks[order[k].position] = below + tied / 2;
        }
        below += tied;
    }
    double squares = 0;
    for (int64_t i = 0; i < work->rows; i++) {
        ranks[i] -= below / 2;
        squares += copies[i] * ranks[i] * ranks[i];
    }
    for (int64_t i = 0; i < work->rows; i++) {
        ranks[i] /= sqrt(squares);
    }
    return ranks;
}

static void rank_targets(search *work, sf_arena *memory) {
    const sf_ranked *order = sf_rank(work->rows, work->sample.targets, memory);
    int32_t *is_least = SF_NEW(memory, int32_t, work->rows);
    work->ranks = standard_ranks(work, order, memory);
    for (int64_t i = 0; i < work->rows && !memory->failed; i++) {
        is_least[i] = work->sample.targets[i] == order[0].value;
    }
    work->classes = is_least;
    work->class_count = 2;
}

static void count_classes(search *work, sf_arena *memory) {
    double *copies = work->class_copies = SF_NEW(memory, double, work->class_count);
    if (memory->failed) {
        return;
    }
    for (int64_t i = 0; i < work->rows; i++) {
        copies[work->classes[i]] += work->sample.copies[i];
    }
    sf_ranked common[2];
    (void)sf_largest(work->class_count, copies, -1, 2, common);
    work->commonest = (int32_t)common[0].position;
    work->next_commonest = (int32_t)common[1].position;
    double others = 0;
    for (int64_t i = 0; i < work->rows; i++) {
        others += work->classes[i] != work->commonest;
        work->constant_errors += work->classes[i] != work->commonest ? work->sample.copies[i] : 0;
    }
    work->luck = UNSEEN_ERRORS / others;
}

static double errors_left(const search *work, double right) {
    const double all = work->constant_errors + work->class_copies[work->commonest];
    return (all - right) / work->constant_errors + work->luck;
}

/* ---- Series ---------------------------------------------------------------------------- */

/* A target that never turns back may be what the rows were sorted by. */
static bool is_series(const search *work, const sf_ranked *order) {
    double squares = 0;
    bool rises = false;
    bool falls = false;
    for (int64_t k = 1; k < work->rows; k++) {
        const double step = work->ranks[order[k].position] - work->ranks[order[k - 1].position];
        squares += work->sample.copies[order[k].position] * step * step;
        rises |= step > 0;
        falls |= step < 0;
    }
    return rises && falls && squares / 2 <= LEFT_BY_A_SERIES;
}

/* In the file's order, or else in that of the first column of dates. */
static void find_series(search *work, const sf_schema *schema, sf_arena *memory) {
    double *times = SF_NEW(memory, double, work->rows);
    const sf_ranked *order = memory->failed ? NULL : sf_rank(work->rows, times, memory);
    for (int64_t j = 0, first = 0; order != NULL && schema != NULL && j < schema->column_count;
         first += sf_column_features(&schema->columns[j++])) {
        if (schema->columns[j].kind == SF_COLUMN_DATE && !is_series(work, order)) {
            sf_read_column(&work->sample.x, first, times);
            order = sf_rank(work->rows, times, memory);
            break;
        }
    }
    work->series = order != NULL && is_series(work, order) ? order : NULL;
}

static double *rank_steps(const search *work, const double *values, sf_arena *memory) {
    double *steps = SF_NEW(memory, double, work->rows);
    for (int64_t k = 1; k < work->rows && steps != NULL; k++) {
        const int64_t row = work->series[k].position;
        steps[row] = values[row] - values[work->series[k - 1].position];
    }
    return steps != NULL ? standard_ranks(work, sf_rank(work->rows, steps, memory), memory) : NULL;
}

static double correlation_of(const search *work, const double *ranks, const double *others) {
    double sum = 0;
    for (int64_t i = 0; i < work->rows && ranks != NULL && others != NULL; i++) {
        sum += work->sample.copies[i] * ranks[i] * others[i];
    }
    return sum;
}

/* Any two series that grow steadily have nearly the same ranks. */
static bool only_shares_a_trend(const search *work, const double *values, sf_arena *memory) {
    return work->series != NULL &&
           fabs(correlation_of(work, rank_steps(work, values, memory),
                               rank_steps(work, work->sample.targets, memory))) < FOLLOWS_STEPS;
}

/* ---- Numbers --------------------------------------------------------------------------- */

/* A random row of the upper or the lower side: of two classes, or of a regression's ranks. */
static int64_t pick_row(const search *work, int pair, bool upper) {
    const int64_t start = sf_random_below(upper, (uint64_t)pair, work->rows);
    int64_t row = start;
    for (int64_t k = 1; k < work->rows; row = (start + k++) % work->rows) {
        if (work->ranks != NULL
                ? (work->ranks[row] > 0) == upper
                : work->classes[row] == (upper ? work->commonest : work->next_commonest)) {
            break;
        }
    }
    return row;
}

/* A leak puts nearly every such pair of rows in the same order, so a few pairs rule out nearly all
 * columns, and spare their sorting. */
static double *count_votes(const search *work, sf_arena *memory) {
    const sf_matrix *x = &work->sample.x;
    double *zeros = SF_NEW(memory, double, x->columns);
    sf_moves *moves = SF_NEW(memory, sf_moves, x->columns);
    double *votes = SF_NEW(memory, double, x->columns);
    for (int pair = 0; pair < PAIRS && !memory->failed; pair++) {
        sf_compare_rows(x, pick_row(work, pair, false), pick_row(work, pair, true), zeros, moves);
    }
    for (int64_t j = 0; j < x->columns && !memory->failed; j++) {
        votes[j] = abs(moves[j].up - moves[j].down);
    }
    return votes;
}

/* The most rows that cuts get right, with the classes in the order of their mean ranks. best[k] is
 * the most among the rows so far, by the first k + 1 classes. */
static double right_by_cuts(const search *work, const sf_ranked *order, const double *ranks,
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

static bool try_number(const search *work, int64_t feature, int64_t column) {
    SF_SCOPED_ARENA(memory);
    double *values = SF_NEW(&memory, double, work->rows);
    if (values == NULL) {
        return false;
    }
    sf_read_column(&work->sample.x, feature, values);
    const sf_ranked *order = sf_rank(work->rows, values, &memory);
    const double *ranks = standard_ranks(work, order, &memory);
    if (memory.failed) {
        return false;
    }
    const double correlation = correlation_of(work, ranks, work->ranks);
    const double left = work->ranks != NULL
                            ? 1 - correlation * correlation
                            : errors_left(work, right_by_cuts(work, order, ranks, &memory));
    if (left <= (work->ranks != NULL ? VARIANCE_LEFT : ERRORS_LEFT) &&
        (left < 1e-12 || !only_shares_a_trend(work, values, &memory))) {
        note(work, (sf_leak){.column = column, .left = left});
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

static tallies tally_levels(const search *work, sf_range features, sf_arena *memory) {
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

static double most_of_a_class(const search *work, const tallies *sums, int64_t level) {
    double most = 0;
    for (int32_t k = 0; k < work->class_count; k++) {
        most = sf_max(most, sums->of_class[level * work->class_count + k]);
    }
    return most;
}

static bool try_levels(const search *work, sf_range features, int64_t column) {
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
        note(work, (sf_leak){.column = column, .left = left});
    }
    return !memory.failed;
}

/* A reason for leaving is filled in only for those who left, though not for all of them. So it is
 * enough that one side is all of one class, and holds most of what a constant guess gets wrong. */
static bool try_blanks(const search *work, int64_t feature, int64_t column) {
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
        note(work, (sf_leak){.column = column, .by_blanks = true, .left = left});
    }
    return true;
}

/* ---- Pairs ----------------------------------------------------------------------------- */

/* Any easy table has two columns that predict well. So only their plain sum or difference counts,
 * and only if the target is defined by it, without noise. */

enum { LEADING_COLUMNS = 3, FEWEST_BESIDE_A_CUT = 60 };

/* Up to a constant and rounding, in nine rows of ten, since some cells may have been missing. */
static bool is_the_target(const search *work, const double *values) {
    const double *targets = work->sample.targets;
    int64_t moving = 0;
    int64_t agreeing = 0;
    for (int64_t i = 0, other = work->rows / 2; other < work->rows; i++, other++) {
        const double step = targets[i] - targets[other];
        moving += step != 0;
        agreeing += fabs(values[i] - values[other] - step) < 0.02 * fabs(step);
    }
    return 2 * moving >= FEWEST_ROWS && 10 * agreeing >= 9 * moving;
}

/* Classes that merely lie far apart thin out towards the cut. Those that it made crowd against it.
 */
static bool is_cut_into_classes(const search *work, const double *values, sf_arena *memory) {
    const sf_ranked *order = sf_rank(work->rows, values, memory);
    int64_t cut = 0;
    int64_t changes = 0;
    for (int64_t k = 1; k < work->rows && order != NULL; k++) {
        if (work->classes[order[k].position] != work->classes[order[k - 1].position]) {
            cut = k;
            changes++;
        }
    }
    const int64_t few = sf_min_count(cut, work->rows - cut);
    if (changes != 1 || few < FEWEST_BESIDE_A_CUT || order[cut].value == order[cut - 1].value) {
        return false;
    }
    const sf_ranked *edge = order + (few == cut ? cut - 1 : cut);
    const int64_t quarter = few == cut ? -(few / 4) : few / 4;
    return fabs(edge[quarter].value - edge->value) <=
           0.4 * fabs(edge[3 * quarter].value - edge->value);
}

/* A model that has such a pair is nearly perfect, which spares most fits the search. */
static bool is_nearly_perfect(const sf_fit *fit) {
    const sf_held_out_figures *known = fit->held_out;
    return known != NULL && fit->problem.loss.outputs == 1 && fit->basis == NULL &&
           (fit->spec->task.classes.count > 0 ? known->error.value < 0.3 * known->constant_error
                                              : known->loss.value < 0.1 * known->constant_loss);
}

/* The model's weights tell which columns to try, and their signs. */
static bool try_pairs(const search *work, const sf_fit *fit, const int64_t *columns) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &work->sample.x;
    const double *weights = fit->solution.coefficients;
    double *effects = SF_NEW(&memory, double, x->columns);
    double *values = SF_NEW(&memory, double, work->rows);
    double *steps = SF_NEW(&memory, double, x->columns);
    for (int pair = 0; pair < PAIRS / 4 && !memory.failed; pair++) {
        sf_fit_run(fit)->kernels->row_add(x, pick_row(work, pair, true), 1, steps);
        sf_fit_run(fit)->kernels->row_add(x, pick_row(work, pair, false), -1, steps);
        for (int64_t j = 0; j < x->columns; j++) {
            effects[j] += fabs(steps[j] * weights[j] * sf_design_scale(fit->problem.design, j));
            steps[j] = 0;
        }
    }
    sf_ranked top[LEADING_COLUMNS];
    const int count = memory.failed ? 0 : sf_largest(x->columns, effects, 0, LEADING_COLUMNS, top);
    for (int k = 0; k < count * (count - 1) / 2 && work->found->count == 0; k++) {
        int64_t a = top[k / 2].position;
        int64_t b = top[k == 0 ? 1 : 2].position;
        if (weights[a] < 0) {
            a = b;
            b = top[k / 2].position;
        }
        for (int64_t i = 0; i < work->rows; i++) {
            values[i] = copysign(1, weights[a]) * sf_matrix_at(x, i, a) +
                        copysign(1, weights[b]) * sf_matrix_at(x, i, b);
        }
        if (work->ranks != NULL ? is_the_target(work, values)
                                : is_cut_into_classes(work, values, &memory)) {
            note(work, (sf_leak){.column = columns != NULL ? columns[a] : a});
            note(work, (sf_leak){.column = columns != NULL ? columns[b] : b});
            work->found->joined_by = weights[a] * weights[b] < 0 ? '-' : '+';
        }
    }
    return !memory.failed;
}

/* ---- All columns ----------------------------------------------------------------------- */

static bool has_few_levels(const search *work, int64_t levels) {
    const int64_t least = levels < SF_MANY_SUBJECTS ? ROWS_PER_LEVEL_OF_FEW : ROWS_PER_LEVEL;
    return levels <= work->rows / least || levels <= work->class_count + 1;
}

/* Tries the blanks and levels. Only the numbers that remain keep their votes, and `columns` gets
 * the column of each feature. */
static bool try_table(const search *work, const sf_schema *schema, double *votes,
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

static bool try_columns(const search *work, const sf_fit *fit, sf_arena *memory) {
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
    if (fine && work->found->count == 0 && used_columns(fit->data) > 2 && is_nearly_perfect(fit)) {
        return try_pairs(work, fit, is_table ? columns : NULL);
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
    search work = {.sample = sf_take_row_sample(fit, SAMPLED_ROWS, true, &memory),
                   .class_count = classes,
                   .found = leaks};
    work.rows = work.sample.x.rows;
    work.classes = work.sample.strata;
    if (!memory.failed && work.rows < FEWEST_ROWS) {
        return STEADFIT_OK;
    }
    if (classes == 0 && !memory.failed) {
        rank_targets(&work, &memory);
    }
    if (classes == 0 && !memory.failed) {
        find_series(&work, fit->data->schema, &memory);
    }
    count_classes(&work, &memory);
    return !memory.failed && try_columns(&work, fit, &memory) ? STEADFIT_OK
                                                              : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}
