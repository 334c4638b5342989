#include "table/texts.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/number.h"
#include "table/contents.h"
#include "table/spelling.h"

/* ---- Listing --------------------------------------------------------------------------- */

static bool reads_as_number(sf_cell text, char mark, double *value) {
    const char *end = text.text + text.length;
    return text.length > 0 && (sf_is_digit(text.text[0]) || sf_is_digit(text.text[1])) &&
           sf_scan_number(text.text, end, mark, value) == end && sf_is_short_number(*value);
}

static sf_cell text_of(const sf_frame_column *column, int32_t word, sf_buffer *room,
                       char number[SF_NUMBER_BYTES]) {
    const sf_cell text = sf_names_cell(&column->words, word);
    double value = 0;
    if (column->is_verbatim) {
        return text;
    }
    if (text.length >= SF_NUMBER_BYTES || !(reads_as_number(text, '.', &value) ||
                                            reads_as_number(text, column->contents.mark, &value))) {
        return sf_compose(text, room);
    }
    if (value == trunc(value) && !sf_has_leading_zero(text) && strpbrk(text.text, "eE") == NULL) {
        return (sf_cell){number, sf_format_number(value + 0.0, number)};
    }
    /* With a point, so that the level is the same in a file of either decimal mark. */
    char *comma = strchr(memcpy(number, text.text, text.length + 1), ',');
    if (comma != NULL) {
        *comma = '.';
    }
    return (sf_cell){number, text.length};
}

steadfit_status sf_list_texts(sf_frame_column *column, sf_texts *texts, steadfit_error *error) {
    SF_SCOPED_BUFFER(room);
    texts->of_word = SF_NEW(&column->memory, int32_t, column->words.count);
    texts->copies = SF_NEW(&column->memory, double, column->words.count);
    column->oddities = SF_NEW(&column->memory, sf_oddities, 1);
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

static void count_oddity(sf_oddity *oddity, sf_cell text, double copies) {
    if (copies > 0) {
        if (oddity->texts++ == 0 || strcmp(text.text, oddity->first) < 0) {
            oddity->example = sf_excerpt_of(text.text, text.length);
            (void)snprintf(oddity->first, sizeof oddity->first, "%s", text.text);
        }
        oddity->cells += copies;
    }
}

/* Equal for texts that people take for the same. It lives in `room`. */
static sf_cell looks_of(sf_cell text, sf_buffer *room) {
    const sf_cell key = sf_loose_key(text, room);
    const int truth = key.text == NULL ? -1 : sf_truth_of(key);
    if (truth >= 0) {
        *(char *)room->start = "01"[truth];
        return (sf_cell){room->start, 1};
    }
    /* "1 23" stays apart from "12 3". */
    bool is_kept = key.text != NULL;
    room->size = key.length;
    size_t digits = 0;
    for (const char *at = text.text; *at != '\0' && is_kept;) {
        const char *next = at + 1;
        if (sf_is_digit(*at)) {
            digits++;
            while (sf_is_blank(*next) || *next == '_') {
                next++;
            }
            is_kept = next == at + 1 || !sf_is_digit(*next) ||
                      sf_buffer_append(room, &digits, sizeof digits);
        }
        at = next;
    }
    return (sf_cell){is_kept ? room->start : NULL, room->size};
}

/* ---- Merging --------------------------------------------------------------------------- */

static bool is_small(char byte) {
    return byte >= 'a' && byte <= 'z';
}

/* A word with both small letters and a capital after its first, as in aXb. */
static bool has_odd_capitals(const char *text) {
    bool has_small = false;
    bool has_inner = false;
    for (int letters = 0; *text != '\0' && !(has_small && has_inner); text++) {
        const bool is_capital = sf_lower(*text) != *text;
        letters = is_small(*text) || is_capital ? letters + 1 : 0;
        has_small = letters > 0 && (has_small || is_small(*text));
        has_inner = letters > 1 && (has_inner || is_capital);
    }
    return has_small && has_inner;
}

/* A grade or an allele such as b, a genotype such as Aa, or a unit such as mW; but no initial of
 * yes, no, male, female or true, and no tick. */
static bool is_symbol(sf_cell text) {
    const char first = sf_lower(text.text[0]);
    if (text.length == 1) {
        return is_small(first) && strchr("ynmftx", first) == NULL;
    }
    return text.length == 2 && (first == sf_lower(text.text[1]) || has_odd_capitals(text.text));
}

static bool comes_first(const sf_texts *texts, int32_t a, int32_t b) {
    return texts->copies[a] != texts->copies[b]
               ? texts->copies[a] > texts->copies[b]
               : strcmp(sf_names_get(&texts->names, a), sf_names_get(&texts->names, b)) < 0;
}

/* Gives each text the one that it merges into. Returns how many stay, or -1 for no memory. */
static int32_t find_leaders(const sf_texts *texts, int32_t *leaders) {
    SF_SCOPED_ARENA(scratch);
    SF_SCOPED_BUFFER(room);
    SF_SCOPED_NAMES(keys);
    int32_t *leader_of_key = SF_NEW(&scratch, int32_t, texts->names.count);
    int32_t staying = 0;
    for (int32_t k = 0; k < texts->names.count; k++) {
        const sf_cell key = looks_of(sf_names_cell(&texts->names, k), &room);
        const int32_t known = keys.count;
        const int32_t number = key.text == NULL ? -1 : sf_names_add(&keys, key.text, key.length);
        if (number < 0 || leader_of_key == NULL) {
            return -1;
        }
        if (number == known || comes_first(texts, k, leader_of_key[number])) {
            leader_of_key[number] = k;
        }
        leaders[k] = number;
    }
    for (int32_t k = 0; k < texts->names.count; k++) {
        leaders[k] = leader_of_key[leaders[k]];
        staying += leaders[k] == k && texts->copies[k] > 0;
    }
    return staying;
}

/* A whole number is one level however it is written, but ICD-9 tells 250.0 from 250.00. */
static steadfit_status refuse_unclear_decimals(const sf_frame *frame, const sf_frame_column *column,
                                               const sf_texts *texts, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    sf_cell *spellings = SF_NEW(&scratch, sf_cell, texts->names.count);
    if (spellings == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t word = 0; word < column->words.count; word++) {
        const sf_cell own = sf_names_cell(&column->words, word);
        const char *point = strstr(own.text, ".0");
        if (texts->of_word[word] < 0 || column->contents.copies[word] == 0 || point == NULL ||
            column->contents.meanings[word] != SF_MEANS_NUMBER) {
            continue;
        }
        sf_cell *first = &spellings[texts->of_word[word]];
        if (first->text != NULL && strcmp(strstr(first->text, ".0"), point) != 0) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "%s, column '%s': '%s' may or may not be '%s'; spell them alike, or "
                           "give the column to --verbatim to keep them apart",
                           frame->data->name, sf_excerpt_of_string(column->name).text,
                           sf_excerpt_of_string(own.text).text,
                           sf_excerpt_of_string(first->text).text);
        }
        *first = own;
    }
    return STEADFIT_OK;
}

static steadfit_status ask_about_case(const sf_frame *frame, const sf_frame_column *column,
                                      const sf_texts *texts, const bool *is_unclear,
                                      const int32_t *leaders, steadfit_error *error) {
    for (int64_t row = 0; row < frame->rows; row++) {
        const int32_t word = sf_cell_word(sf_frame_cell(column, row));
        const int32_t text = word == SF_NO_WORD ? -1 : texts->of_word[word];
        if (text >= 0 && is_unclear[text]) {
            return sf_refuse_cell(
                frame, column, row, error,
                "may or may not be '%s'; spell them alike, or give the column to --verbatim to "
                "keep them apart",
                sf_excerpt_of_string(sf_names_get(&texts->names, leaders[text])).text);
        }
    }
    return STEADFIT_OK;
}

/* Letter case may be all that a column holds, though not where x and X tick a box that is mostly
 * empty. It is no slip in keys such as aXb and aXB either, or in symbols that are both frequent. */
static steadfit_status refuse_unclear(const sf_frame *frame, const sf_frame_column *column,
                                      const sf_texts *texts, const int32_t *leaders,
                                      int32_t staying, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    bool *is_unclear = SF_NEW(&scratch, bool, texts->names.count);
    if (is_unclear == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const bool is_all = staying == 1 && 2 * column->contents.of_meaning[SF_MEANS_MISSING] <
                                            sf_cells_meaning(column, SF_NOT_MISSING);
    bool has_unclear = false;
    for (int32_t k = 0; k < texts->names.count; k++) {
        const sf_cell own = sf_names_cell(&texts->names, k);
        const sf_cell leader = sf_names_cell(&texts->names, leaders[k]);
        const bool are_symbols = 10 * texts->copies[k] > texts->copies[leaders[k]] &&
                                 (is_symbol(own) || is_symbol(leader));
        is_unclear[k] = leaders[k] != k && texts->copies[k] > 0 && own.length == leader.length &&
                        (is_all || are_symbols ||
                         (has_odd_capitals(own.text) && has_odd_capitals(leader.text)));
        has_unclear |= is_unclear[k];
    }
    return has_unclear
               ? sf_agree(frame->data->cluster,
                          ask_about_case(frame, column, texts, is_unclear, leaders, error), error)
               : STEADFIT_OK;
}

steadfit_status sf_merge_lookalikes(const sf_frame *frame, sf_frame_column *column, sf_texts *texts,
                                    steadfit_error *error) {
    if (column->is_verbatim) {
        return STEADFIT_OK;
    }
    SF_TRY(refuse_unclear_decimals(frame, column, texts, error));
    SF_SCOPED_ARENA(scratch);
    int32_t *leaders = SF_NEW(&scratch, int32_t, texts->names.count);
    const int32_t staying = leaders == NULL ? -1 : find_leaders(texts, leaders);
    if (staying < 0) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(refuse_unclear(frame, column, texts, leaders, staying, error));
    for (int32_t k = 0; k < texts->names.count; k++) {
        if (leaders[k] != k) {
            count_oddity(&column->oddities->respelled, sf_names_cell(&texts->names, k),
                         texts->copies[k]);
            texts->copies[leaders[k]] += texts->copies[k];
            texts->copies[k] = 0;
        }
    }
    texts->are_merged = true;
    for (int32_t word = 0; word < column->words.count; word++) {
        texts->of_word[word] = texts->of_word[word] < 0 ? -1 : leaders[texts->of_word[word]];
    }
    return STEADFIT_OK;
}

/* ---- Matching -------------------------------------------------------------------------- */

static bool enter(sf_lookup *known, sf_cell key, int32_t position) {
    const int32_t count = known->keys.count;
    const int32_t number = key.text == NULL ? -1 : sf_names_add(&known->keys, key.text, key.length);
    if (number >= 0 && number < count) {
        ((int32_t *)known->positions.start)[number] = -1;
        known->has_shared = true;
        return true;
    }
    return number >= 0 && sf_buffer_append(&known->positions, &position, sizeof position);
}

static int32_t look_up(const sf_lookup *known, sf_cell key) {
    const int32_t number = sf_names_find(&known->keys, key.text, key.length);
    const int32_t *positions = (const int32_t *)known->positions.start;
    return number < 0 || positions == NULL ? -1 : positions[number];
}

typedef struct matcher {
    const char *const *known;
    int32_t count;
    sf_cell (*key_of)(sf_cell text, sf_buffer *room);
    sf_level_index *index;
    bool may_be_rounded;
    sf_buffer room;
} matcher;

/* Whether the text is a number from 10^15 on. */
static bool reads_as_long_number(sf_cell text, double *value) {
    return text.length < SF_NUMBER_BYTES && sf_parse_number(text.text, text.length, value) &&
           isfinite(*value) && !sf_is_short_number(*value);
}

/* Whether the text is the double's shortest form, or all its digits. */
static bool spells_exactly(sf_cell text, double value) {
    char number[SF_NUMBER_BYTES];
    sf_format_number(value, number);
    return strcmp(number, text.text) == 0 ||
           (snprintf(number, sizeof number, "%.0f", value) == (int)text.length &&
            strcmp(number, text.text) == 0);
}

/* A number's shortest form; empty for any other text, and for digits that a double would round. */
static sf_cell value_of(sf_cell text, char number[SF_NUMBER_BYTES]) {
    double value = 0;
    const bool is_number = reads_as_number(text, '.', &value) ||
                           (reads_as_long_number(text, &value) && spells_exactly(text, value));
    return (sf_cell){number, is_number ? sf_format_number(value + 0.0, number) : 0};
}

static int32_t find_rounded(const matcher *work, sf_cell text) {
    char number[SF_NUMBER_BYTES];
    double value = 0;
    return work->may_be_rounded && !work->index->has_exact_numbers &&
                   reads_as_long_number(text, &value)
               ? look_up(&work->index->by_spelling,
                         (sf_cell){number, sf_format_number(value, number)})
               : -1;
}

/* A spreadsheet or a data frame turns 0071 into 71 and 2.50 into 2.5. That is undone, unless the
 * known texts show that the spelling counts. */
static int32_t find_by_value(const matcher *work, sf_cell text) {
    char number[SF_NUMBER_BYTES];
    const sf_cell value = value_of(text, number);
    const int32_t position = value.length == 0 || work->index->by_value.has_shared
                                 ? -1
                                 : look_up(&work->index->by_value, value);
    return position >= 0 &&
                   (strcmp(number, text.text) == 0 || strcmp(number, work->known[position]) == 0)
               ? position
               : -1;
}

/* A database reads a column of yes and no as TRUE and FALSE, so each stands for the other. */
static int32_t find_truth(const matcher *work, sf_cell text) {
    static const char *const PAIRS[][2] = {{"no", "yes"}, {"n", "y"}, {"f", "t"}};
    const sf_lookup *known = &work->index->by_looks;
    const int32_t truths[2] = {look_up(known, sf_cell_of("0")), look_up(known, sf_cell_of("1"))};
    const bool knows_truths =
        truths[0] >= 0 && truths[1] >= 0 && sf_truth_of(sf_cell_of(work->known[truths[1]])) == 1;
    for (size_t k = 0; k < sizeof PAIRS / sizeof *PAIRS && work->key_of == looks_of; k++) {
        const int32_t words[2] = {look_up(known, sf_cell_of(PAIRS[k][0])),
                                  look_up(known, sf_cell_of(PAIRS[k][1]))};
        for (int truth = 0; truth < 2; truth++) {
            if (sf_truth_of(text) == truth && words[0] >= 0 && words[1] >= 0) {
                return words[truth];
            }
            if (knows_truths && sf_cell_is_spelled(text, PAIRS[k][truth])) {
                return truths[truth];
            }
        }
    }
    return -1;
}

static bool enter_loosely(matcher *work) {
    bool entered = true;
    for (int32_t k = 0; k < work->count && entered; k++) {
        char number[SF_NUMBER_BYTES];
        const sf_cell text = sf_cell_of(work->known[k]);
        const sf_cell value = value_of(text, number);
        work->index->has_exact_numbers |=
            value.length == 0 && reads_as_long_number(text, &(double){0});
        entered = enter(&work->index->by_looks, work->key_of(text, &work->room), k) &&
                  (value.length == 0 || enter(&work->index->by_value, value, k));
    }
    return entered;
}

static bool match(matcher *work, sf_frame_column *column, const sf_texts *texts,
                  int32_t *positions) {
    /* A caller's numbers have no spelling to keep. */
    const bool is_loose = !column->is_verbatim || column->had_numbers;
    for (int32_t k = 0; k < texts->names.count; k++) {
        const sf_cell text = sf_names_cell(&texts->names, k);
        positions[k] = look_up(&work->index->by_spelling, text);
        if (positions[k] >= 0) {
            continue;
        }
        if (is_loose) {
            if (work->index->by_looks.keys.count == 0 && !enter_loosely(work)) {
                return false;
            }
            /* Texts that were merged have found their looks already. */
            const sf_cell looks = texts->are_merged ? text : work->key_of(text, &work->room);
            if (looks.text == NULL) {
                return false;
            }
            positions[k] = texts->are_merged ? -1 : look_up(&work->index->by_looks, looks);
            positions[k] = positions[k] < 0 ? find_by_value(work, text) : positions[k];
            positions[k] =
                positions[k] < 0 && !texts->are_merged ? find_truth(work, text) : positions[k];
            positions[k] = positions[k] < 0 ? find_rounded(work, text) : positions[k];
        }
        if (positions[k] < 0) {
            count_oddity(&column->oddities->others, text, texts->copies[k]);
        } else if (!column->had_numbers &&
                   !(column->is_callers && reads_as_long_number(text, &(double){0})) &&
                   sf_truth_of(text) < 0 &&
                   sf_truth_of(sf_cell_of(work->known[positions[k]])) < 0) {
            /* To read 1 as TRUE, or a caller's 71 as 0071, would be no news. */
            count_oddity(&column->oddities->respelled, text, texts->copies[k]);
        }
    }
    return true;
}

static bool make_index(matcher *work) {
    work->index = calloc(1, sizeof *work->index);
    bool made = work->index != NULL;
    for (int32_t k = 0; k < work->count && made; k++) {
        made = enter(&work->index->by_spelling, sf_cell_of(work->known[k]), k);
    }
    return made;
}

/* Threads that come at once each make one, and the first is kept. */
static bool share_index(matcher *work, sf_level_index *_Atomic *kept) {
    sf_level_index *first = *kept;
    if (first == NULL && make_index(work) && enter_loosely(work) &&
        atomic_compare_exchange_strong(kept, &first, work->index)) {
        return true;
    }
    sf_level_index_free(work->index);
    work->index = first;
    return first != NULL;
}

steadfit_status sf_match_texts(sf_frame_column *column, const sf_texts *texts,
                               const char *const *known, int32_t known_count, int32_t *positions,
                               steadfit_error *error) {
    const bool has_old_looks =
        column->role == SF_ROLE_FEATURE && !column->encoding.matches_truths && !column->had_numbers;
    sf_level_index *_Atomic *shared = column->encoding.indexes;
    matcher work = {.known = known,
                    .count = known_count,
                    .key_of = has_old_looks ? sf_loose_key : looks_of,
                    .may_be_rounded = has_old_looks && column->is_callers};
    const bool matched =
        (shared != NULL ? share_index(&work, &shared[has_old_looks]) : make_index(&work)) &&
        match(&work, column, texts, positions);
    sf_level_index_free(shared != NULL ? NULL : work.index);
    sf_buffer_release(&work.room);
    return matched ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
