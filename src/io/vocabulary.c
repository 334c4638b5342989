#include "io/vocabulary.h"

#include <stdlib.h>

#include "scan/digits.h"

enum { MOST_OWN_WORDS = 1 << 14, FEWEST_MEMO_BITS = 5, MOST_MEMO_BITS = 15 };

/* ---- Words ----------------------------------------------------------------------------- */

/* A provisional cell has the word's own number, and a sign. */
static bool is_provisional(double cell) {
    return isnan(cell) && signbit(cell);
}

static int32_t merged_words(const sf_vocabulary *own) {
    return (int32_t)(own->shared.size / sizeof(int32_t));
}

bool sf_vocabulary_enter(sf_vocabulary *own, sf_cell word, double *cell, bool *is_new) {
    const int32_t known = own->words.count;
    const int32_t number = own->is_varied ? sf_names_append(&own->words, word.text, word.length)
                                          : sf_names_add(&own->words, word.text, word.length);
    if (number < 0) {
        return false;
    }
    own->uses++;
    *is_new = number == known;
    *cell = number < merged_words(own) ? sf_word_cell(((int32_t *)own->shared.start)[number])
                                       : copysign(sf_word_cell(number), -1);
    return true;
}

bool sf_vocabulary_merge(sf_vocabulary *own, sf_names *column_words, double *cells, int64_t stride,
                         int64_t rows) {
    const int32_t merged = merged_words(own);
    const int32_t shift = column_words->count - merged;
    if (merged == own->words.count) {
        return true;
    }
    if (sf_buffer_extend(&own->shared, (size_t)(own->words.count - merged) * sizeof(int32_t)) ==
            NULL ||
        !sf_names_append_all(column_words, &own->words, merged)) {
        return false;
    }
    int32_t *shared = own->shared.start;
    for (int32_t word = merged; word < own->words.count; word++) {
        shared[word] = word + shift;
    }
    for (double *cell = cells; cell < cells + rows * stride; cell += stride) {
        if (is_provisional(*cell)) {
            *cell = sf_word_cell(sf_cell_word(*cell) + shift);
        }
    }
    if (own->is_varied || own->words.count > MOST_OWN_WORDS) {
        own->is_varied |= own->uses < own->words.count + own->words.count / 8;
        own->uses = 0;
        own->shared.size = 0;
        sf_names_clear(&own->words);
    }
    return true;
}

/* ---- Memos ----------------------------------------------------------------------------- */

/* The key is a cell's bytes, the one that stops it, and zeros. A longer cell is cut off before its
 * stop, and so matches none. */
typedef struct sf_memo {
    uint64_t front, middle, back;
    double cell; /* 0 in a free slot */
} memo;

enum { KEY_BYTES = offsetof(memo, cell) };

static inline memo key_of(sf_cell raw) {
    static const int8_t ONES_THEN_ZEROS[2 * KEY_BYTES] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                          -1, -1, -1, -1, -1, -1, -1, -1,
                                                          -1, -1, -1, -1, -1, -1, -1, -1};
    const size_t spare = raw.length < KEY_BYTES ? KEY_BYTES - 1 - raw.length : 0;
    const char *mask = (const char *)ONES_THEN_ZEROS + spare;
    return (memo){sf_load_bytes(raw.text) & sf_load_bytes(mask),
                  sf_load_bytes(raw.text + 8) & sf_load_bytes(mask + 8),
                  sf_load_bytes(raw.text + 16) & sf_load_bytes(mask + 16), 0};
}

static inline bool is_match(const memo *held, memo key) {
    return ((held->front ^ key.front) | (held->middle ^ key.middle) | (held->back ^ key.back)) == 0;
}

/* A key has two slots to choose from, so no search is long. */
static inline uint64_t first_slot(memo key, int bits) {
    const uint64_t sum =
        key.front + (key.middle + key.back * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;
    return (sum ^ sum >> 32) * 0xd6e8feb86659fd93U >> (64 - bits);
}

int64_t sf_vocabulary_recall(sf_vocabulary *own, const sf_cell_run *raw, double *cells,
                             int64_t stride, int32_t *other_rows) {
    const sf_cell_run run = *raw;
    const memo *const memos = own->is_varied ? NULL : own->memos;
    const int bits = own->memo_bits;
    int32_t *other = other_rows;
    for (int32_t row = 0; row < run.count; row++, cells += stride) {
        if (memos != NULL) {
            const memo key = key_of(sf_cell_in_run(&run, row));
            const uint64_t slot = first_slot(key, bits);
            const memo *held = __builtin_expect(is_match(&memos[slot], key), 1) ? &memos[slot]
                               : is_match(&memos[slot ^ 1], key)                ? &memos[slot ^ 1]
                                                                                : NULL;
            if (held != NULL && held->cell != 0) {
                *cells = held->cell;
                continue;
            }
        }
        *other++ = row;
    }
    own->uses += run.count - (other - other_rows);
    return other - other_rows;
}

/* The memos that matter will soon be made again. */
static void enlarge_memos(sf_vocabulary *own) {
    enum { CACHE_LINE = 64 };
    const int bits = own->memos == NULL ? FEWEST_MEMO_BITS : own->memo_bits + 2;
    memo *memos = aligned_alloc(CACHE_LINE, sizeof *memos << bits);
    if (memos != NULL) {
        free(own->memos);
        own->memos = memset(memos, 0, sizeof *memos << bits);
        own->memo_bits = bits;
        own->memo_count = 0;
    }
}

void sf_vocabulary_remember(sf_vocabulary *own, sf_cell raw, double cell) {
    if (!isnan(cell) || is_provisional(cell) || raw.length >= KEY_BYTES) {
        return;
    }
    if (own->memo_count >= (1 << own->memo_bits) / 8 && own->memo_bits < MOST_MEMO_BITS) {
        enlarge_memos(own);
    }
    memo made = key_of(raw);
    made.cell = cell;
    for (int way = 0; way < 2 && own->memos != NULL; way++) {
        memo *held = &own->memos[first_slot(made, own->memo_bits) ^ way];
        if (held->cell == 0 || is_match(held, made)) {
            own->memo_count += held->cell == 0;
            *held = made;
            return;
        }
    }
}

void sf_vocabulary_release(sf_vocabulary *own) {
    /* Writing to those of a wide table of numbers would fault them all in. */
    if (own->words.text.start != NULL || own->words.slots != NULL || own->memos != NULL) {
        sf_names_release(&own->words);
        sf_buffer_release(&own->shared);
        free(own->memos);
    }
}
