/* One thread's words of one column, few enough to stay in its cache. A word that is new to the
 * thread has a provisional cell until its chunk is merged. */
#ifndef SF_IO_VOCABULARY_H
#define SF_IO_VOCABULARY_H

#include "scan/bulk.h"
#include "table/frame.h"

typedef struct sf_vocabulary {
    sf_names words;
    sf_buffer shared; /* an int32_t for each word that is merged: its number in the column */
    int64_t uses;
    bool is_varied; /* words seldom repeat, so searching for them does not pay */

    /* A shortcut from a short cell, just as the file spells it, to its final form. */
    struct sf_memo *memos;
    int memo_bits; /* there are 2^bits slots */
    int memo_count;
} sf_vocabulary;

/* Gives the word's cell, and says whether it had to be added. False when memory runs out. */
bool sf_vocabulary_enter(sf_vocabulary *own, sf_cell word, double *cell, bool *is_new);

/* Adds the new words to the column's, and makes their cells final. False when memory runs out. */
bool sf_vocabulary_merge(sf_vocabulary *own, sf_names *column_words, double *cells, int64_t stride,
                         int64_t rows);

void sf_vocabulary_release(sf_vocabulary *own);

/* Gives the cells that it has memos of, lists the rows of the others, and returns their number. */
int64_t sf_vocabulary_recall(sf_vocabulary *own, const sf_cell_run *raw, double *cells,
                             int64_t stride, int32_t *other_rows);

/* Keeps a memo, if the cell is final, is no number, and there is room. Needs SF_TEXT_PADDING. */
void sf_vocabulary_remember(sf_vocabulary *own, sf_cell raw, double cell);

#endif
