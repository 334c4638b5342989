#include "dataset/patterns.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "kernels/specialise.h"
#include "platform/parallel.h"

enum { LOOK_AHEAD = 16, WORK_PER_ENTRY = 4 };

sf_hash_set sf_hash_set_create(int64_t capacity, sf_arena *memory) {
    int64_t slots = 16;
    while (slots < 2 * capacity) {
        slots *= 2;
    }
    return (sf_hash_set){.hashes = SF_NEW(memory, uint64_t, capacity),
                         .slots = SF_NEW(memory, uint32_t, slots),
                         .mask = (uint64_t)slots - 1};
}

static inline uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

uint64_t sf_hash_number(double value) {
    return sf_random(value == 0 ? 0 : bits_of(value), UINT64_MAX - 1);
}

int64_t *sf_sample_rows(const steadfit_data *data, double size, sf_arena *memory, int64_t *count) {
    const sf_matrix *x = &data->x;
    const int64_t all = sf_global_rows(x);
    const int64_t first = sf_first_row(x);
    const double chance = fmin(1, size / (double)all);
    const int64_t most = (int64_t)fmin(2 * size, (double)all);
    int64_t *rows = SF_NEW(memory, int64_t, most);
    *count = 0;
    /* The gaps between the rows that are drawn are geometric. */
    const double decay = log1p(-chance);
    for (int64_t k = 0, row = -1; k < most && rows != NULL; k++) {
        const double gap = chance < 1 ? log(1 - sf_random_unit(1, (uint64_t)k)) / decay : 0;
        row += 1 + (int64_t)gap;
        if (row >= first + x->rows) {
            break;
        }
        if (row >= first && (data->weights == NULL || data->weights[row - first] > 0)) {
            rows[(*count)++] = row - first;
        }
    }
    return rows;
}

/* ---- Hashing rows ---------------------------------------------------------------------- */

typedef struct hashing {
    const steadfit_data *data;
    const int64_t *rows; /* NULL for all */
    int64_t count;
    int parts;
    sf_pattern *hashed;
} hashing;

SF_INLINE void hash_entries(const sf_matrix *x, bool sparse, int64_t row, uint64_t halves[2]) {
    const int64_t start = sf_matrix_start(x, row);
    const int64_t end = sf_matrix_start(x, row + 1);
    uint64_t all = 0;
    uint64_t odd = 0;
    for (int64_t entry = start; entry < end; entry++) {
        const uint64_t column = (uint64_t)(sparse ? sf_matrix_index(x, entry) : entry - start);
        const uint64_t bits = bits_of(sf_matrix_value(x, entry));
        const uint64_t hash = sf_random(bits, column) & -(uint64_t)(bits << 1 != 0);
        all += hash;
        odd += hash & -(column & 1);
    }
    halves[0] = all - odd;
    halves[1] = odd;
}

SF_INLINE void dense_hash(const sf_matrix *x, int64_t row, uint64_t halves[2]) {
    hash_entries(x, false, row, halves);
}

SF_INLINE void sparse_hash(const sf_matrix *x, int64_t row, uint64_t halves[2]) {
    hash_entries(x, true, row, halves);
}

static void hash_row(const steadfit_data *data, int64_t row, sf_pattern *pattern) {
    const double weight = data->weights != NULL ? data->weights[row] : 1;
    uint64_t *halves = data->row_hashes != NULL ? data->row_hashes[row] : pattern->halves;
    if (data->row_hashes == NULL || (halves[0] | halves[1]) == 0) {
        SF_SPECIALISE(hash, &data->x, row, halves);
    }
    pattern->halves[0] = halves[0];
    pattern->halves[1] = halves[1];
    pattern->halves[0] += data->offsets != NULL ? sf_hash_number(data->offsets[row]) : 0;
    pattern->target = data->targets[row];
    pattern->rows = data->weights_are_counts ? weight : weight > 0;
}

static void hash_part(const void *context, int64_t part) {
    const hashing *work = context;
    const steadfit_data *data = work->data;
    const sf_range places = sf_even_part(work->count, (int)part, work->parts);
    if (work->rows != NULL) {
        SF_FOR_EACH_LISTED (k, &data->x, work->rows, places) {
            hash_row(data, work->rows[k], &work->hashed[k]);
        }
    } else {
        SF_FOR_EACH_ROW (row, &data->x, places) {
            hash_row(data, row, &work->hashed[row]);
        }
    }
}

/* ---- Merging equal ones ---------------------------------------------------------------- */

static uint64_t hash_of(const sf_pattern *pattern) {
    return sf_pattern_features(pattern) + sf_hash_number(pattern->target);
}

/* In place. */
static void merge(int64_t rows, sf_hash_set *seen, sf_patterns *patterns) {
    sf_pattern *each = patterns->each;
    for (int64_t i = 0; i < rows; i++) {
        if (i + LOOK_AHEAD < rows) {
            __builtin_prefetch(&seen->slots[hash_of(&each[i + LOOK_AHEAD]) & seen->mask]);
        }
        const int64_t number = each[i].rows > 0 ? sf_hash_add(seen, hash_of(&each[i])) : -1;
        patterns->of_row[i] = (int32_t)number;
        if (number == patterns->count) {
            each[patterns->count++] = each[i];
        } else if (number >= 0) {
            each[number].rows += each[i].rows;
        }
    }
}

steadfit_status sf_find_patterns(const sf_run *run, const steadfit_data *data, double drawn,
                                 sf_arena *memory, sf_patterns *patterns) {
    SF_SCOPED_ARENA(scratch);
    const sf_matrix *x = &data->x;
    hashing work = {.data = data,
                    .count = x->rows,
                    .parts = sf_run_threads_for(run, WORK_PER_ENTRY * drawn * sf_product_work(x))};
    if (drawn < 1) {
        work.rows = sf_sample_rows(data, drawn * (double)sf_global_rows(x), memory, &work.count);
    }
    work.hashed = SF_NEW(memory, sf_pattern, work.count);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_for_each_part(work.parts, hash_part, &work);
    sf_place place;
    *patterns = (sf_patterns){
        .each = sf_rows_gather(x, work.hashed, work.count, sizeof *work.hashed, memory, &place)};
    patterns->of_row = SF_NEW(memory, int32_t, place.total);
    sf_hash_set seen = sf_hash_set_create(place.total, &scratch);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    merge(place.total, &seen, patterns);
    return STEADFIT_OK;
}
