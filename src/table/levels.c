#include "table/levels.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/number.h"
#include "table/contents.h"
#include "table/fold.h"

/* Pooling costs accuracy on held-out rows (docs/benchmarks.md), so only too many levels are. */
enum { MOST_LEVELS = 10000, FEWEST_POOLED_COPIES = 2, SURELY_ENOUGH_COPIES = 10 };

/* With this share of different texts, a column names its rows. */
static const double FREE_TEXT_SHARE = 0.9;

static sf_cell text_of(const sf_frame_column *column, int32_t word, sf_buffer *room,
                       char number[SF_NUMBER_BYTES]) {
    const sf_cell text = sf_names_cell(&column->words, word);
    double value = 0;
    if ((sf_is_digit(text.text[0]) || sf_is_digit(text.text[1])) &&
        sf_parse_number(text.text, text.length, &value) && sf_is_short_number(value)) {
        return (sf_cell){number, sf_format_number(value + 0.0, number)};
    }
    return sf_compose(text, room);
}

steadfit_status sf_list_texts(sf_frame_column *column, sf_texts *texts, steadfit_error *error) {
    SF_SCOPED_BUFFER(room);
    texts->of_word = SF_NEW(&column->memory, int32_t, column->words.count);
    texts->copies = SF_NEW(&column->memory, double, column->words.count);
    if (column->memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t word = 0; word < column->words.count; word++) {
        texts->of_word[word] = -1;
        if (column->contents.meanings[word] == SF_MEANS_MISSING) {
            continue;
        }
        char number[SF_NUMBER_BYTES];
        const sf_cell text = text_of(column, word, &room, number);
        const int32_t known =
            text.text == NULL ? -1 : sf_names_add(&texts->names, text.text, text.length);
        if (known < 0) {
            return SF_OUT_OF_MEMORY(error);
        }
        texts->of_word[word] = known;
        texts->copies[known] += column->contents.copies[word];
    }
    return STEADFIT_OK;
}

/* ---- Choosing -------------------------------------------------------------------------- */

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

/* Drops each text of one row that another spells alike. The candidates come most frequent first.
 * Returns how many stay, or -1 for no memory. */
static int32_t drop_respellings(int32_t count, candidate *candidates) {
    SF_SCOPED_BUFFER(room);
    sf_names keys = {0};
    int32_t kept = 0;
    for (int32_t k = 0; k < count && kept >= 0; k++) {
        const sf_cell key = sf_loose_key(sf_cell_of(candidates[k].name), &room);
        const int32_t known = keys.count;
        const int32_t number = key.text == NULL ? -1 : sf_names_add(&keys, key.text, key.length);
        candidates[kept] = candidates[k];
        kept = number < 0 ? -1 : kept + (number == known || candidates[k].copies > 1);
    }
    sf_names_release(&keys);
    return kept;
}

static steadfit_status keep_frequent(sf_frame_column *column, const sf_texts *texts,
                                     double different, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    candidate *kept = SF_NEW(&scratch, candidate, texts->names.count);
    if (kept == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const int needed = different > MOST_LEVELS ? pooling_bar(column, texts) : 1;
    int32_t count = 0;
    for (int32_t k = 0; k < texts->names.count; k++) {
        kept[count] = (candidate){sf_names_get(&texts->names, k), texts->copies[k]};
        count += texts->copies[k] >= needed;
    }
    qsort(kept, (size_t)count, sizeof *kept, by_falling_copies);
    count = drop_respellings(count < MOST_LEVELS ? count : MOST_LEVELS, kept);
    if (count < 0) {
        return SF_OUT_OF_MEMORY(error);
    }
    qsort(kept, (size_t)count, sizeof *kept, by_name);
    const char **levels = SF_NEW(&column->memory, const char *, count);
    for (int32_t k = 0; levels != NULL && k < count; k++) {
        levels[k] = sf_arena_copy_text(&column->memory, kept[k].name);
    }
    column->encoding.levels = levels;
    column->encoding.level_count = count;
    return column->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

/* ---- Matching -------------------------------------------------------------------------- */

typedef struct matcher {
    sf_names exact, loose;
    int32_t *level_of_key; /* -1 where several levels share it */
    sf_buffer room;
} matcher;

static bool enter_levels(matcher *levels, const sf_column *encoding) {
    for (int32_t k = 0; k < encoding->level_count; k++) {
        const sf_cell name = sf_cell_of(encoding->levels[k]);
        const sf_cell key = sf_loose_key(name, &levels->room);
        const int32_t known = levels->loose.count;
        const int32_t number =
            key.text == NULL ? -1 : sf_names_add(&levels->loose, key.text, key.length);
        if (number < 0 || sf_names_add(&levels->exact, name.text, name.length) < 0) {
            return false;
        }
        levels->level_of_key[number] = number < known ? -1 : k;
    }
    return true;
}

static void count_oddity(sf_oddity *oddity, sf_cell text, double copies) {
    if (copies > 0) {
        const sf_excerpt excerpt = sf_excerpt_of(text.text, text.length);
        if (oddity->texts++ == 0 || strcmp(excerpt.text, oddity->example.text) < 0) {
            oddity->example = excerpt;
        }
        oddity->cells += copies;
    }
}

/* A text that is no level may be one in another letter case. Two levels that differ only so stay
 * apart, as the genotypes Aa and AA must. Returns -1 for no level, and -2 for no memory. */
static int32_t find_level(matcher *levels, sf_frame_column *column, sf_cell text, double copies) {
    int32_t level = sf_names_find(&levels->exact, text.text, text.length);
    if (level >= 0) {
        return level;
    }
    const sf_cell key = sf_loose_key(text, &levels->room);
    if (key.text == NULL) {
        return -2;
    }
    const int32_t number = sf_names_find(&levels->loose, key.text, key.length);
    level = number < 0 ? -1 : levels->level_of_key[number];
    count_oddity(level < 0 ? &column->oddities->others : &column->oddities->respelled, text,
                 copies);
    return level;
}

static bool match_texts(matcher *levels, sf_frame_column *column, const sf_texts *texts,
                        int32_t *level_of_text) {
    for (int32_t k = 0; k < texts->names.count; k++) {
        level_of_text[k] =
            find_level(levels, column, sf_names_cell(&texts->names, k), texts->copies[k]);
        if (level_of_text[k] < -1) {
            return false;
        }
    }
    column->oddities->has_lookalikes = levels->loose.count < levels->exact.count;
    return true;
}

/* Leaves the words' levels in `level_of_word`. */
static steadfit_status match(sf_frame_column *column, const sf_texts *texts,
                             steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    int32_t *level_of_text = SF_NEW(&scratch, int32_t, texts->names.count);
    matcher levels = {.level_of_key = SF_NEW(&scratch, int32_t, column->encoding.level_count)};
    column->oddities = SF_NEW(&column->memory, sf_oddities, 1);
    const bool matched = !scratch.failed && !column->memory.failed &&
                         enter_levels(&levels, &column->encoding) &&
                         match_texts(&levels, column, texts, level_of_text);
    sf_names_release(&levels.exact);
    sf_names_release(&levels.loose);
    sf_buffer_release(&levels.room);
    if (!matched) {
        return SF_OUT_OF_MEMORY(error);
    }
    column->level_of_word = texts->of_word;
    for (int32_t word = 0; word < column->words.count; word++) {
        const int32_t text = texts->of_word[word];
        const int32_t level = text < 0 ? SF_MISSING_LEVEL : level_of_text[text];
        column->level_of_word[word] = text >= 0 && level < 0 ? SF_OTHER_LEVEL : level;
    }
    return STEADFIT_OK;
}

steadfit_status sf_match_levels(sf_frame_column *column, steadfit_error *error) {
    sf_texts texts = {0};
    steadfit_status status = sf_list_texts(column, &texts, error);
    status = status == STEADFIT_OK ? match(column, &texts, error) : status;
    sf_names_release(&texts.names);
    return status;
}

static steadfit_status choose_among(sf_frame_column *column, sf_texts *texts, double free_above,
                                    steadfit_error *error) {
    sf_column *encoding = &column->encoding;
    SF_TRY(sf_list_texts(column, texts, error));
    double different = 0;
    for (int32_t k = 0; k < texts->names.count; k++) {
        different += texts->copies[k] > 0;
    }
    if (different > free_above) {
        return STEADFIT_OK;
    }
    SF_TRY(keep_frequent(column, texts, different, error));
    SF_TRY(match(column, texts, error));
    encoding->kind = SF_COLUMN_CATEGORY;
    encoding->marks_others = column->oddities->others.cells > 0;
    encoding->marks_missing = column->contents.of_meaning[SF_MEANS_MISSING] > 0;
    if (sf_column_features(encoding) < 2) {
        *encoding =
            (sf_column){.kind = different > 1 && encoding->marks_others ? SF_COLUMN_FREE_TEXT
                                                                        : SF_COLUMN_CONSTANT};
    }
    return STEADFIT_OK;
}

steadfit_status sf_choose_levels(sf_frame_column *column, bool may_be_free, steadfit_error *error) {
    const double cells = sf_cells_meaning(column, SF_NOT_MISSING);
    const double free_above = may_be_free && cells > 1 ? FREE_TEXT_SHARE * cells : INFINITY;
    column->encoding.kind = SF_COLUMN_FREE_TEXT;
    if (column->words.count > free_above && fewest_different(column, cells) > free_above) {
        return STEADFIT_OK;
    }
    sf_texts texts = {0};
    const steadfit_status status = choose_among(column, &texts, free_above, error);
    sf_names_release(&texts.names);
    return status;
}
