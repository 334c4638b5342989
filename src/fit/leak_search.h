/* What the searches for leaks share: a sample of rows, and what its targets look like. */
#ifndef SF_FIT_LEAK_SEARCH_H
#define SF_FIT_LEAK_SEARCH_H

#include "base/ranking.h"
#include "fit/leaks.h"
#include "fit/row_sample.h"

enum { SF_LEAK_FEWEST_ROWS = 30 };

typedef struct sf_leak_search {
    sf_row_sample sample;
    int64_t rows;
    const int32_t *classes; /* for a regression: 1 at its least value, which often means "none" */
    int32_t class_count;
    double *class_copies;
    int32_t commonest, next_commonest;
    double constant_errors;
    double luck;         /* what a rule is charged for errors that the sample missed, as a share */
    const double *ranks; /* of a regression's targets; otherwise NULL */
    const sf_ranked *series; /* the order in which those are a series, or NULL */
    sf_leaks *found;
} sf_leak_search;

/* Check `memory`. With too few rows, only `sample` and `rows` tell anything. */
sf_leak_search sf_begin_leak_search(const sf_fit *fit, sf_leaks *found, sf_arena *memory);

void sf_note_leak(const sf_leak_search *work, sf_leak leak);

/* Centred, with a weighted sum of squares of 1. Ties share their mean rank. */
double *sf_standard_ranks(const sf_leak_search *work, const sf_ranked *order, sf_arena *memory);

/* A random row of the upper or the lower side: of two classes, or of a regression's ranks. */
int64_t sf_pick_leak_row(const sf_leak_search *work, int pair, bool upper);

#endif
