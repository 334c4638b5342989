/* The different texts of a column whose cells are levels, classes or groups, and when two spellings
 * are one of them. Numbers must be words by now. */
#ifndef SF_TABLE_TEXTS_H
#define SF_TABLE_TEXTS_H

#include "table/frame.h"

typedef struct sf_texts {
    sf_names names;
    int32_t *of_word; /* -1 for a word that means missing */
    double *copies;
    bool are_merged;
} sf_texts;

static inline void sf_texts_release(sf_texts *texts) {
    sf_names_release(&texts->names);
}

#define SF_SCOPED_TEXTS(name) sf_texts name __attribute__((cleanup(sf_texts_release))) = {0}

/* Lists each text once, with accents composed. 1, +1 and 1.0 are one text; 01, 2.1 and 2.10 are
 * codes, and stay as they are. The arrays live in the column's memory. */
steadfit_status sf_list_texts(sf_frame_column *column, sf_texts *texts, steadfit_error *error);

/* Gives the rows of texts that differ only in letter case or spacing, or as TRUE does from 1, to
 * the most frequent of them. Fails where the letter case seems to mean something. */
steadfit_status sf_merge_lookalikes(const sf_frame *frame, sf_frame_column *column, sf_texts *texts,
                                    steadfit_error *error);

/* Finds each text's position among the known ones, or -1: by its spelling or else, where that
 * leaves one choice, by its looks or its value. Adds to the column's oddities. */
steadfit_status sf_match_texts(sf_frame_column *column, const sf_texts *texts,
                               const char *const *known, int32_t known_count, int32_t *positions,
                               steadfit_error *error);

/* ---- levels.c: a category's levels ----------------------------------------------------- */

/* Fills in the encoding of a column of text, and matches its words. It may turn out to be
 * constant or, if that is allowed, free text. */
steadfit_status sf_choose_levels(const sf_frame *frame, sf_frame_column *column, bool may_be_free,
                                 steadfit_error *error);

/* Finds each word's level among the levels of the encoding. */
steadfit_status sf_match_levels(sf_frame_column *column, steadfit_error *error);

#endif
