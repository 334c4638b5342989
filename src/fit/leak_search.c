#include "fit/leak_search.h"

#include <math.h>

#include "base/random.h"
#include "base/scalar.h"
#include "dataset/schema.h"

enum { SAMPLED_ROWS = 1000 };

/* A target is a series if the row before leaves at most this share of its ranks' variance. */
static const double LEFT_BY_A_SERIES = 0.05;

/* A sample with few errors to remove may lose them all by luck, so a rule is charged this many. */
static const double UNSEEN_ERRORS = 0.7;

double *sf_standard_ranks(const sf_leak_search *work, const sf_ranked *order, sf_arena *memory) {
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

static void rank_targets(sf_leak_search *work, sf_arena *memory) {
    const sf_ranked *order = sf_rank(work->rows, work->sample.targets, memory);
    int32_t *is_least = SF_NEW(memory, int32_t, work->rows);
    work->ranks = sf_standard_ranks(work, order, memory);
    for (int64_t i = 0; i < work->rows && !memory->failed; i++) {
        is_least[i] = work->sample.targets[i] == order[0].value;
    }
    work->classes = is_least;
    work->class_count = 2;
}

static void count_classes(sf_leak_search *work, sf_arena *memory) {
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

/* A target that never turns back may be what the rows were sorted by. */
static bool is_series(const sf_leak_search *work, const sf_ranked *order) {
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
static void find_series(sf_leak_search *work, const sf_schema *schema, sf_arena *memory) {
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

sf_leak_search sf_begin_leak_search(const sf_fit *fit, sf_leaks *found, sf_arena *memory) {
    const int32_t classes = fit->spec->task.classes.count;
    sf_leak_search work = {.sample = sf_take_row_sample(fit, SAMPLED_ROWS, true, memory),
                           .class_count = classes,
                           .found = found};
    work.rows = work.sample.x.rows;
    work.classes = work.sample.strata;
    if (memory->failed || work.rows < SF_LEAK_FEWEST_ROWS) {
        return work;
    }
    if (classes == 0) {
        rank_targets(&work, memory);
    }
    if (classes == 0 && !memory->failed) {
        find_series(&work, fit->data->schema, memory);
    }
    count_classes(&work, memory);
    return work;
}

int64_t sf_pick_leak_row(const sf_leak_search *work, int pair, bool upper) {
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

void sf_note_leak(const sf_leak_search *work, sf_leak leak) {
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
