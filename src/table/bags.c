#include "table/bags.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/scalar.h"

/* A word of the texts, by its number in `words`. */
typedef struct tally {
    double weight;   /* of the rows that have it */
    int64_t latest;  /* its last entry, from 1 */
    int32_t feature; /* among the column's, or -1 */
} tally;

typedef struct counter {
    sf_frame_column *column;
    sf_names words;
    sf_buffer tallies, folded, tokens;
    double weight; /* of the rows with text */
} counter;

static void release(counter *work) {
    sf_names_release(&work->words);
    sf_buffer_release(&work->tallies);
    sf_buffer_release(&work->folded);
    sf_buffer_release(&work->tokens);
}

static int64_t count_entries(const sf_bags *bags) {
    return (int64_t)(bags->entries.size / sizeof(sf_bag_entry));
}

/* Adds an entry for each different word of the text, with its number and how often it occurs. */
static bool count_words(counter *work, sf_cell text, double weight) {
    sf_bags *bags = &work->column->bags;
    const int64_t first = count_entries(bags);
    const sf_cell folded = sf_fold(text, &work->folded);
    work->tokens.size = 0;
    if (folded.text == NULL || !sf_split_words(folded, &work->tokens)) {
        return false;
    }
    const sf_cell *tokens = work->tokens.start;
    for (size_t k = 0; k < work->tokens.size / sizeof *tokens; k++) {
        const int32_t known = work->words.count;
        const int32_t word = sf_names_add(&work->words, tokens[k].text, tokens[k].length);
        if (word < 0 || (word == known && !sf_buffer_append(&work->tallies, &(tally){.feature = -1},
                                                            sizeof(tally)))) {
            return false;
        }
        tally *own = (tally *)work->tallies.start + word;
        if (own->latest <= first) {
            if (!sf_buffer_append(&bags->entries, &(sf_bag_entry){word, 0}, sizeof(sf_bag_entry))) {
                return false;
            }
            own->latest = count_entries(bags);
            own->weight += weight;
        }
        ((sf_bag_entry *)bags->entries.start)[own->latest - 1].value++;
    }
    work->weight += weight;
    return true;
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The encoding borrows the words. Those that are too rare leave with a category's rare levels. */
static bool learn_vocabulary(counter *work) {
    sf_frame_column *column = work->column;
    tally *tallies = work->tallies.start;
    const char **words = SF_NEW(&column->memory, const char *, work->words.count);
    double *idfs = SF_NEW(&column->memory, double, work->words.count);
    char *text = SF_NEW(&column->memory, char, (int64_t)work->words.text.size);
    if (column->memory.failed) {
        return false;
    }
    int32_t count = 0;
    for (int32_t word = 0; word < work->words.count; word++) {
        if (tallies[word].weight > 0) {
            words[count++] = text;
            text = stpcpy(text, sf_names_get(&work->words, word)) + 1;
        }
    }
    qsort((void *)words, (size_t)count, sizeof *words, by_text);
    double weight = 0;
    double square = 0;
    for (int32_t k = 0; k < count; k++) {
        tally *own = &tallies[sf_names_find(&work->words, words[k], strlen(words[k]))];
        own->feature = k;
        idfs[k] = sf_clamp(1 + log(work->weight / own->weight), 1, SF_LARGEST_IDF);
        weight += own->weight;
        square += own->weight * idfs[k] * idfs[k];
    }
    for (int32_t k = 0; k < count; k++) {
        idfs[k] *= sqrt(weight / square); /* a typical cell then has length 1 */
    }
    column->encoding =
        count == 0 ? (sf_column){.kind = SF_COLUMN_EMPTY}
                   : (sf_column){.kind = SF_COLUMN_TEXT,
                                 .levels = words,
                                 .idfs = idfs,
                                 .level_count = count,
                                 .marks_missing = column->contents.of_meaning[SF_MEANS_MISSING] > 0,
                                 .is_verbatim = column->is_verbatim,
                                 .keeps_all_levels = column->keeps_all_levels};
    return true;
}

static int by_feature(const void *left, const void *right) {
    return ((const sf_bag_entry *)left)->feature - ((const sf_bag_entry *)right)->feature;
}

/* Turns the counts into TF-IDF, and drops the words without a feature. */
static void weigh_entries(const counter *work) {
    sf_frame_column *column = work->column;
    sf_bags *bags = &column->bags;
    const tally *tallies = work->tallies.start;
    const double *idfs = column->encoding.idfs;
    sf_bag_entry *entries = bags->entries.start;
    for (int64_t text = 0, from = 0, to = 0; text < column->words.count && tallies != NULL;
         text++) {
        const int64_t first = to;
        double square = 0;
        for (; from < bags->starts[text + 1]; from++) {
            const sf_bag_entry counted = entries[from];
            const int32_t feature = tallies[counted.feature].feature;
            const double frequency = counted.value > 1 ? 1 + log(counted.value) : 1;
            square += frequency * frequency;
            if (feature >= 0 && idfs != NULL) {
                entries[to++] = (sf_bag_entry){feature, frequency * idfs[feature]};
            }
        }
        for (int64_t k = first; k < to; k++) {
            entries[k].value /= sqrt(square);
        }
        if (to > first) {
            qsort(entries + first, (size_t)(to - first), sizeof *entries, by_feature);
        }
        bags->starts[text + 1] = to;
        bags->longest = sf_max_count(bags->longest, to - first);
    }
}

steadfit_status sf_bag_texts(const sf_frame *frame, sf_frame_column *column,
                             steadfit_error *error) {
    counter work __attribute__((cleanup(release))) = {.column = column};
    const int32_t texts = column->words.count;
    column->bags.entries.spill = column->memory.spill;
    column->bags.starts = SF_NEW(&column->memory, int64_t, texts + 1LL);
    column->level_of_word = SF_NEW(&column->memory, int32_t, texts);
    bool made = !column->memory.failed;
    for (int32_t text = 0; text < texts && made; text++) {
        const bool is_missing = column->contents.meanings[text] == SF_MEANS_MISSING;
        column->level_of_word[text] = is_missing ? SF_MISSING_LEVEL : SF_OTHER_LEVEL;
        made = is_missing || count_words(&work, sf_names_cell(&column->words, text),
                                         column->contents.weights[text]);
        column->bags.starts[text + 1] = count_entries(&column->bags);
    }
    if (!made || (frame->model == NULL && !learn_vocabulary(&work))) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t word = 0; word < work.words.count && frame->model != NULL; word++) {
        ((tally *)work.tallies.start)[word].feature =
            sf_find_level(&column->encoding, sf_names_get(&work.words, word));
    }
    weigh_entries(&work);
    return STEADFIT_OK;
}
