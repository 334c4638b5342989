#include "table/texts.h"

#include <stdlib.h>

#include "base/error.h"
#include "table/contents.h"

/* Pooling costs accuracy on held-out rows (docs/benchmarks.md), so only too many levels are. */
enum { MOST_LEVELS = 10000, FEWEST_POOLED_COPIES = 2, SURELY_ENOUGH_COPIES = 10 };

/* With this share of different texts, a column names its rows. */
static const double FREE_TEXT_SHARE = 0.9;

/* At most the number of different words, and within a few percent of it. A bit for each hash stays
 * in the cache, where a set of a million names would not. */
static double fewest_different(const sf_frame_column *column, double cells) {
    SF_SCOPED_ARENA(scratch);
    const uint64_t bits = 64 + 16 * (uint64_t)cells;
    uint8_t *seen = SF_NEW(&scratch, uint8_t, (int64_t)(bits / 8));
    int64_t different = 0;
    for (int32_t word = 0; seen != NULL && word < column->words.count;) {
        /* Several are fetched at once. */
        uint64_t places[64];
        size_t count = 0;
        for (; count < sizeof places / sizeof *places && word < column->words.count; word++) {
            if (column->contents.copies[word] > 0 &&
                column->contents.meanings[word] != SF_MEANS_MISSING) {
                const sf_cell text = sf_names_cell(&column->words, word);
                places[count] = (sf_hash(text.text, text.length) >> 32) * (bits >> 3) >> 29;
                __builtin_prefetch(&seen[places[count++] / 8]);
            }
        }
        for (const uint64_t *bit = places; bit < places + count; bit++) {
            different += (seen[*bit / 8] >> *bit % 8 & 1) == 0;
            seen[*bit / 8] |= (uint8_t)(1 << *bit % 8);
        }
    }
    return (double)different;
}

typedef struct candidate {
    const char *name;
    double copies;
} candidate;

static int by_name(const void *left, const void *right) {
    return strcmp(((const candidate *)left)->name, ((const candidate *)right)->name);
}

static int by_falling_copies(const void *left, const void *right) {
    const double more = ((const candidate *)right)->copies - ((const candidate *)left)->copies;
    return more != 0 ? (more > 0) - (more < 0) : by_name(left, right);
}

/* A level with just enough rows would be pooled if one of them were new, so holding those rows out
 * flatters the model. The bar rises until few rows stand on it. */
static int pooling_bar(const sf_frame_column *column, const sf_texts *texts) {
    enum { FEW_IS_ONE_IN = 50 };
    const double rows = sf_cells_meaning(column, SF_NOT_MISSING | 1 << SF_MEANS_MISSING);
    int needed = FEWEST_POOLED_COPIES;
    for (; needed < SURELY_ENOUGH_COPIES; needed++) {
        double on_the_bar = 0;
        for (int32_t k = 0; k < texts->names.count; k++) {
            on_the_bar += texts->copies[k] == needed ? needed : 0;
        }
        if (on_the_bar <= rows / FEW_IS_ONE_IN) {
            break;
        }
    }
    return needed;
}

static steadfit_status keep_frequent(sf_frame_column *column, const sf_texts *texts,
                                     double different, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    candidate *kept = SF_NEW(&scratch, candidate, texts->names.count);
    bool *is_listed = SF_NEW(&scratch, bool, texts->names.count);
    if (scratch.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const int needed = different > MOST_LEVELS ? pooling_bar(column, texts) : 1;
    /* A caller may list levels that no row has yet. */
    for (int32_t word = 0;
         column->keeps_all_levels && column->is_callers && word < column->words.count; word++) {
        if (texts->of_word[word] >= 0) {
            is_listed[texts->of_word[word]] = true;
        }
    }
    int32_t count = 0;
    for (int32_t k = 0; k < texts->names.count; k++) {
        kept[count] = (candidate){sf_names_get(&texts->names, k), texts->copies[k]};
        count += texts->copies[k] >= needed || is_listed[k];
    }
    qsort(kept, (size_t)count, sizeof *kept, by_falling_copies);
    count = count < MOST_LEVELS ? count : MOST_LEVELS;
    qsort(kept, (size_t)count, sizeof *kept, by_name);
    const char **levels = SF_NEW(&column->memory, const char *, count);
    for (int32_t k = 0; levels != NULL && k < count; k++) {
        levels[k] = sf_arena_copy_text(&column->memory, kept[k].name);
    }
    column->encoding.levels = levels;
    column->encoding.level_count = count;
    return column->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

/* Leaves the words' levels in `level_of_word`. */
static steadfit_status match(sf_frame_column *column, const sf_texts *texts,
                             steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    int32_t *level_of_text = SF_NEW(&scratch, int32_t, texts->names.count);
    if (level_of_text == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(sf_match_texts(column, texts, column->encoding.levels, column->encoding.level_count,
                          level_of_text, error));
    column->level_of_word = texts->of_word;
    for (int32_t word = 0; word < column->words.count; word++) {
        const int32_t text = texts->of_word[word];
        const int32_t level = text < 0 ? SF_MISSING_LEVEL : level_of_text[text];
        column->level_of_word[word] = text >= 0 && level < 0 ? SF_OTHER_LEVEL : level;
    }
    return STEADFIT_OK;
}

steadfit_status sf_match_levels(sf_frame_column *column, steadfit_error *error) {
    SF_SCOPED_TEXTS(texts);
    SF_TRY(sf_list_texts(column, &texts, error));
    return match(column, &texts, error);
}

static double count_different(const sf_texts *texts) {
    double different = 0;
    for (int32_t k = 0; k < texts->names.count; k++) {
        different += texts->copies[k] > 0;
    }
    return different;
}

steadfit_status sf_choose_levels(const sf_frame *frame, sf_frame_column *column, bool may_be_free,
                                 steadfit_error *error) {
    SF_SCOPED_TEXTS(texts);
    sf_column *encoding = &column->encoding;
    const double cells = sf_cells_meaning(column, SF_NOT_MISSING);
    const double free_above = may_be_free && cells > 1 ? FREE_TEXT_SHARE * cells : INFINITY;
    encoding->kind = SF_COLUMN_FREE_TEXT;
    if (column->words.count > free_above && fewest_different(column, cells) > free_above) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_list_texts(column, &texts, error));
    if (count_different(&texts) > free_above) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_merge_lookalikes(frame, column, &texts, error));
    const double different = count_different(&texts);
    SF_TRY(keep_frequent(column, &texts, different, error));
    encoding->is_verbatim = column->is_verbatim;
    encoding->keeps_all_levels = column->keeps_all_levels;
    encoding->is_declared = column->is_categorical;
    encoding->matches_truths = true;
    SF_TRY(match(column, &texts, error));
    encoding->kind = SF_COLUMN_CATEGORY;
    encoding->pooled_levels = (int32_t)column->oddities->others.texts;
    encoding->marks_others = column->oddities->others.cells > 0;
    encoding->marks_missing = column->contents.of_meaning[SF_MEANS_MISSING] > 0;
    if (sf_column_features(encoding) < 2) {
        *encoding =
            (sf_column){.kind = different > 1 && encoding->marks_others ? SF_COLUMN_FREE_TEXT
                                                                        : SF_COLUMN_CONSTANT};
    }
    return STEADFIT_OK;
}
