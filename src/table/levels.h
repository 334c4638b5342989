/* The different texts of a column, and a category's levels. Numbers must be words by now. */
#ifndef SF_TABLE_LEVELS_H
#define SF_TABLE_LEVELS_H

#include "table/frame.h"

/* Each text once: accents composed, and numbers in their shortest form, so that 1.0 is 1. */
typedef struct sf_texts {
    sf_names names;
    int32_t *of_word; /* -1 for a word that means missing */
    double *copies;
} sf_texts;

/* The caller releases `names`. The rest lives in the column's memory. */
steadfit_status sf_list_texts(sf_frame_column *column, sf_texts *texts, steadfit_error *error);

/* Fills in the encoding of a column of text, and matches its words. It may turn out to be
 * constant or, if that is allowed, free text. */
steadfit_status sf_choose_levels(sf_frame_column *column, bool may_be_free, steadfit_error *error);

/* Finds each word's level among the levels of the encoding. */
steadfit_status sf_match_levels(sf_frame_column *column, steadfit_error *error);

#endif
