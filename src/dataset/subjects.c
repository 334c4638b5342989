/* A one-way analysis of variance. Classes vary by Gini's measure, and numbers by their ranks, which
 * no large value can sway. */
#include "dataset/subjects.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "base/ranking.h"
#include "dataset/patterns.h"
#include "linalg/submatrix.h"

/* The sample grows with the root of the rows, which keeps some hundreds of pairs of a subject. */
static const double LEAST_SAMPLE = 1024;
static const double SAMPLE_PER_ROOT = 16;

/* In standard errors. */
static const double BEYOND_CHANCE = 4;

/* The variation within subjects, as a share of all. The first is one label in twenty, and the
 * second a spread of 7%. */
static const double HARDLY_FOR_CLASSES = 0.25;
static const double HARDLY_FOR_NUMBERS = 0.005;

/* Beyond so many rows those limits fall, to one odd label in each subject. A product of hundreds of
 * rows, of which a few differ, is known by its rate and not by a label. */
static const double ROWS_OF_A_NAME = 16;

/* A column of fewer values in its first rows is a code or a count, and is not read further. */
enum { FIRST_ROWS = 64, FEWEST_VALUES = 8 };

/* ---- A row's subject ------------------------------------------------------------------- */

/* NaN for none. */
static double key_of(const steadfit_data *data, const sf_subject_column *column, int64_t row) {
    if (column->kind == SF_SUBJECT_IDS) {
        const char *id = sf_data_id_at(data, sf_data_position(data, row));
        return id[0] != '\0' ? (double)(sf_hash(id, strlen(id)) >> 11) : NAN;
    }
    const sf_matrix *x = &data->x;
    for (int64_t entry = sf_entry_from(x, row, column->features.first);
         entry < sf_matrix_start(x, row + 1); entry++) {
        const int64_t j = sf_entry_column(x, row, entry);
        if (j >= column->features.first + column->features.count) {
            break;
        }
        const double value = sf_matrix_value(x, entry);
        if (value != 0) {
            const double whole = value == trunc(value) ? value : NAN;
            return column->kind == SF_SUBJECT_LEVELS ? (double)j : whole;
        }
    }
    return column->kind == SF_SUBJECT_LEVELS ? NAN : 0;
}

steadfit_status sf_group_by_subject(const steadfit_data *data, const sf_subject_column *column,
                                    int32_t *groups, int32_t *count, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_hash_set seen = sf_hash_set_create(data->x.rows, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_FOR_EACH_ROW (row, &data->x, sf_all_rows(&data->x)) {
        const double key = key_of(data, column, row); /* which is whole */
        groups[row] =
            (int32_t)sf_hash_add(&seen, sf_hash_number(isnan(key) ? (double)row + 0.5 : key));
    }
    *count = (int32_t)seen.count;
    return STEADFIT_OK;
}

/* ---- The sample ------------------------------------------------------------------------ */

/* Numbers the different values, and ranks them unless they are classes. Ties share their mean. */
static void recode_targets(const sf_ranked *order, bool has_classes, sf_subject_sample *sample) {
    int64_t values = 0;
    for (int64_t k = 0; k < sample->count; k++) {
        values += k == 0 || order[k].value != order[k - 1].value;
    }
    sample->classes = has_classes || values <= 2 ? values : 0;
    for (int64_t first = 0, end = 0, number = 0; first < sample->count; first = end, number++) {
        while (end < sample->count && order[end].value == order[first].value) {
            end++;
        }
        for (int64_t k = first; k < end; k++) {
            sample->targets[order[k].position] =
                sample->classes > 0 ? (double)number : (double)(first + end) / 2;
        }
    }
}

steadfit_status sf_sample_for_subjects(const steadfit_data *data, bool has_classes,
                                       sf_arena *memory, sf_subject_sample *sample,
                                       steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    const double size = LEAST_SAMPLE + SAMPLE_PER_ROOT * sqrt((double)sf_global_rows(&data->x));
    *sample = (sf_subject_sample){.data = data};
    sample->rows = sf_sample_rows(data, size, memory, &sample->local_count);
    const double *own = sf_pick(data->targets, sample->local_count, sample->rows, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_place place;
    sample->targets =
        sf_rows_gather(&data->x, own, sample->local_count, sizeof *own, memory, &place);
    sample->count = place.total;
    const sf_ranked *order =
        memory->failed ? NULL : sf_rank(sample->count, sample->targets, &scratch);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    recode_targets(order, has_classes, sample);
    return STEADFIT_OK;
}

/* ---- The analysis ---------------------------------------------------------------------- */

/* Some rows' targets, summed as vectors: a class is a unit vector. */
typedef struct sums {
    double rows;
    double squares;
    double *totals;
    double length; /* of the totals, squared */
} sums;

static inline void add_target(const sf_subject_sample *sample, int64_t place, sums *to) {
    const double target = sample->targets[place];
    const double size = sample->classes > 0 ? 1 : target;
    double *total = &to->totals[sample->classes > 0 ? (int64_t)target : 0];
    to->rows++;
    to->squares += size * size;
    to->length += (2 * *total + size) * size;
    *total += size;
}

static double spread_of(const sums *rows) {
    return rows->squares - rows->length / rows->rows;
}

typedef struct analysis {
    sums all;
    double subjects;
    double repeated;
    double within;   /* the sum of the subjects' spreads */
    double steps;    /* of half the squared distances between neighbouring subjects' means, */
    double sampling; /* and of what a variance of 1 within them would add to those */
} analysis;

static void clear(const sf_subject_sample *sample, const sf_ranked *order, sums *subject) {
    for (int64_t k = 0; k < (int64_t)subject->rows; k++) {
        subject->totals[sample->classes > 0 ? (int64_t)sample->targets[order[k].position] : 0] = 0;
    }
    *subject = (sums){.totals = subject->totals};
}

/* `order` has the rows that name a subject, by their keys. `room` is for three sets of totals. */
static analysis analyse(const sf_subject_sample *sample, const sf_ranked *order, int64_t count,
                        double *room) {
    const int64_t width = sample->classes + 1;
    analysis found = {.all.totals = room};
    sums last = {.totals = room + width};
    sums own = {.totals = room + 2 * width};
    for (int64_t first = 0, end = 0; first < count; first = end) {
        double product = 0;
        for (; end < count && order[end].value == order[first].value; end++) {
            const double target = sample->targets[order[end].position];
            add_target(sample, order[end].position, &own);
            add_target(sample, order[end].position, &found.all);
            product += sample->classes > 0 ? last.totals[(int64_t)target] : last.totals[0] * target;
        }
        found.subjects++;
        found.repeated += own.rows > 1;
        found.within += spread_of(&own);
        if (last.rows > 0) {
            found.steps += (own.length / pow(own.rows, 2) + last.length / pow(last.rows, 2)) / 2 -
                           product / (own.rows * last.rows);
            found.sampling += (1 / own.rows + 1 / last.rows) / 2;
        }
        clear(sample, order + first - (int64_t)last.rows, &last);
        const sums emptied = last;
        last = own;
        own = emptied;
    }
    return found;
}

static void conclude(const sf_subject_sample *sample, const analysis *found,
                     sf_subject_column *column) {
    const double rows = found->all.rows;
    const double freedom = rows - found->subjects;
    const double variance = spread_of(&found->all) / (rows - 1);
    if (!(freedom > 0 && found->subjects > 1 && variance > 0)) {
        return;
    }
    const double left = found->within / freedom / variance;
    /* A rare class has few rows to show a pattern, however many the others have. */
    const double telling = sample->classes > 0 ? fmin(1, 2 * variance) * freedom : freedom;
    const double by_chance = sqrt(2 * found->subjects / (rows * telling));
    if (1 - left < BEYOND_CHANCE * by_chance) {
        return;
    }
    const double rough = (found->steps / variance - left * found->sampling) / (found->subjects - 1);
    const double between = column->kind == SF_SUBJECT_NUMBERS ? fmin(rough, 1 - left) : 1 - left;
    column->subjects = found->repeated;
    column->explained = between * rows / (double)sample->count;
    const double in_data = (double)sf_global_rows(&sample->data->x) * rows / (double)sample->count;
    const double levels = fmax(found->subjects, (double)column->features.count);
    const double hardly = (sample->classes > 0 ? HARDLY_FOR_CLASSES : HARDLY_FOR_NUMBERS) *
                          fmin(1, ROWS_OF_A_NAME * levels / in_data);
    column->fixes_target = left <= hardly && found->repeated >= 2 * (double)sample->classes;
}

/* The places that have a key, by its size. Keys are few, so only the different ones are sorted. */
static sf_ranked *order_by_key(int64_t count, const double *keys, sf_arena *memory,
                               int64_t *named) {
    sf_hash_set seen = sf_hash_set_create(count, memory);
    int64_t *numbers = SF_NEW(memory, int64_t, count);
    int64_t *next = SF_NEW(memory, int64_t, count);
    double *different = SF_NEW(memory, double, count);
    sf_ranked *order = SF_NEW(memory, sf_ranked, count);
    for (int64_t k = 0; k < count && !memory->failed; k++) {
        if (!isnan(keys[k])) {
            numbers[k] = sf_hash_add(&seen, sf_hash_number(keys[k]));
            different[numbers[k]] = keys[k];
            next[numbers[k]]++;
        }
    }
    const sf_ranked *ranked = memory->failed ? NULL : sf_rank(seen.count, different, memory);
    if (memory->failed) {
        return NULL;
    }
    for (int64_t k = 0; k < seen.count; k++) {
        const int64_t size = next[ranked[k].position];
        next[ranked[k].position] = *named;
        *named += size;
    }
    for (int64_t k = 0; k < count; k++) {
        if (!isnan(keys[k])) {
            order[next[numbers[k]]++] = (sf_ranked){keys[k], k};
        }
    }
    return order;
}

/* From rows that are spread over the sample, since a subject's often stand together. */
static bool has_many_whole_values(const sf_subject_sample *sample,
                                  const sf_subject_column *column) {
    const sf_matrix *x = &sample->data->x;
    const int64_t step = 1 + sample->local_count / FIRST_ROWS;
    double values[FEWEST_VALUES] = {0};
    int found = 0;
    int others = 0; /* such as the stand-in for a missing cell */
    for (int64_t k = 0; k < sample->local_count && found < FEWEST_VALUES && others < FEWEST_VALUES;
         k += step) {
        const double key = key_of(sample->data, column, sample->rows[k]);
        int at = 0;
        for (values[found] = key; !isnan(key) && values[at] != key;) {
            at++;
        }
        found += at == found && !isnan(key);
        others += isnan(key);
    }
    return sf_rows_count(x, found) >= FEWEST_VALUES;
}

steadfit_status sf_judge_subject_column(const sf_subject_sample *sample, sf_subject_column *column,
                                        steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &sample->data->x;
    if (column->kind == SF_SUBJECT_NUMBERS && !has_many_whole_values(sample, column)) {
        return STEADFIT_OK;
    }
    double *own = SF_NEW(&memory, double, sample->local_count);
    double *room = SF_NEW(&memory, double, (3 * (sample->classes + 1)));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_FOR_EACH_LISTED (k, x, sample->rows, ((sf_range){0, sample->local_count})) {
        own[k] = key_of(sample->data, column, sample->rows[k]);
    }
    const double *keys = sf_rows_gather(x, own, sample->local_count, sizeof *own, &memory, NULL);
    int64_t named = 0;
    const sf_ranked *order =
        memory.failed ? NULL : order_by_key(sample->count, keys, &memory, &named);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const analysis found = analyse(sample, order, named, room);
    conclude(sample, &found, column);
    return STEADFIT_OK;
}
