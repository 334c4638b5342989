/* The different rows of a data set, and how often each occurs. Rows are told apart by 64-bit
 * hashes, which do not depend on how they are stored. */
#ifndef SF_DATASET_PATTERNS_H
#define SF_DATASET_PATTERNS_H

#include "dataset/dataset.h"

/* Numbers hashes in order of appearance, up to the capacity that it was made for. */
typedef struct sf_hash_set {
    uint64_t *hashes; /* by number */
    uint32_t *slots;  /* a number plus 1, or 0 */
    uint64_t mask;
    int64_t count;
} sf_hash_set;

/* Check `memory` afterwards. */
sf_hash_set sf_hash_set_create(int64_t capacity, sf_arena *memory);

/* Where the hash is, or would go. */
static inline uint32_t *sf_hash_slot(const sf_hash_set *set, uint64_t hash) {
    uint64_t at = hash & set->mask;
    while (set->slots[at] != 0 && set->hashes[set->slots[at] - 1] != hash) {
        at = (at + 1) & set->mask;
    }
    return &set->slots[at];
}

/* The hash's number, or -1. */
static inline int64_t sf_hash_find(const sf_hash_set *set, uint64_t hash) {
    return (int64_t)*sf_hash_slot(set, hash) - 1;
}

/* Its number, new if need be. */
static inline int64_t sf_hash_add(sf_hash_set *set, uint64_t hash) {
    uint32_t *slot = sf_hash_slot(set, hash);
    if (*slot == 0) {
        set->hashes[set->count++] = hash;
        *slot = (uint32_t)set->count;
    }
    return *slot - 1;
}

/* 0 and -0 have the same. */
uint64_t sf_hash_number(double value);

typedef struct sf_pattern {
    uint64_t halves[2]; /* hashes of the even features with the offset, and of the odd ones */
    double target;
    double rows; /* a counted row is so many */
} sf_pattern;

static inline uint64_t sf_pattern_features(const sf_pattern *pattern) {
    return pattern->halves[0] + pattern->halves[1];
}

/* Common to a cluster. */
typedef struct sf_patterns {
    sf_pattern *each;
    int64_t count;
    int32_t *of_row; /* for all processes' rows that were drawn; -1 for a row of weight 0 */
} sf_patterns;

/* Among a random share of the rows, or all if `drawn` is 1. */
steadfit_status sf_find_patterns(const sf_run *run, const steadfit_data *data, double drawn,
                                 sf_arena *memory, sf_patterns *patterns);

/* The local rows of weight above 0 in a random sample of about `size` of all rows, which is the
 * same for any number of processes. Check `memory` afterwards. */
int64_t *sf_sample_rows(const steadfit_data *data, double size, sf_arena *memory, int64_t *count);

#endif
