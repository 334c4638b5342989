/* What each unit's bracket leaves unknown of its class, and of the mean loss. */
#ifndef SF_VALIDATE_DOUBTS_H
#define SF_VALIDATE_DOUBTS_H

#include "validate/bracket.h"

/* Of the mean loss: what unfinished units may leave uncertain, and what finished ones may. */
#define SF_UNFINISHED_SHARE 0.0093
#define SF_FINISHED_SHARE 0.0006

typedef struct sf_doubt {
    int64_t unit;
    bool open;    /* no step, or an unsettled class */
    double width; /* of its part of the mean loss */
} sf_doubt;

typedef struct sf_doubts {
    sf_validator *validator;
    sf_arena *memory;
    sf_brackets brackets;
    double *near_losses;
    double *far_losses;
    double *slopes; /* scratch */
    sf_doubt *own;  /* for each of this process's units */
    double least_loss;
} sf_doubts;

/* Check `memory` afterwards. The brackets are still to be filled. */
sf_doubts sf_doubts_create(sf_validator *validator, sf_arena *memory);

/* Reads the brackets, and sets the result's range of the mean loss. */
void sf_weigh_doubts(sf_doubts *doubts);

/* All processes' units, the most doubtful first. */
typedef struct sf_doubt_list {
    int64_t count;
    const sf_doubt *doubts; /* until they are weighed again */
    int64_t *units;
    double unlisted; /* the sum of the widths that are left out */
} sf_doubt_list;

/* Weighs the doubts first. Unless `all`, the slightest are left out. Check the memory. */
sf_doubt_list sf_list_doubts(sf_doubts *doubts, bool all);

/* How many must be resolved, for the rest to leave at most this share of the loss uncertain. */
int64_t sf_count_doubtful(const sf_doubts *doubts, const sf_doubt_list *list, double share);

/* tighten.c: narrows the widest of proven brackets, unless that costs more cycles than `budget`. */
steadfit_status sf_tighten_widest(sf_doubts *doubts, double budget);

#endif
