/* A random sample of a fit's rows, for checks whose cost must not grow with the data. Every process
 * gets the same one, whatever their number, so a check needs no further exchange. */
#ifndef SF_FIT_ROW_SAMPLE_H
#define SF_FIT_ROW_SAMPLE_H

#include "fit/fit.h"
#include "linalg/submatrix.h"

/* In the data's order, and without rows of weight 0. */
typedef struct sf_row_sample {
    sf_matrix x;
    const double *targets; /* as the loss reads them */
    const int32_t *strata; /* as sf_stratum_of gives them */
    const double *copies;  /* how many of the data's rows each stands for */
    const double *weights; /* and how much of their weight */
    double *scores;        /* the solution's, with the offsets: rows x outputs */
    const double *slopes;  /* of the solution's loss, rows x outputs; NULL if taken by class */
} sf_row_sample;

/* About `most` rows, or fewer if they are long. With `by_class`, each class gets an equal share of
 * those, so a rare one is taken whole. Check `memory`. */
sf_row_sample sf_take_row_sample(const sf_fit *fit, int64_t most, bool by_class, sf_arena *memory);

/* Writes one column, for every local row. */
void sf_read_column(const sf_matrix *x, int64_t column, double *values);

/* Which of a category's indicators a row has, or their number if it has none. */
int64_t sf_level_of_row(const sf_matrix *x, int64_t row, sf_range features);

typedef struct sf_moves {
    int32_t up, down;
} sf_moves;

/* Counts each column's move from one row to another. `zeros` has one for each, and is left so. */
void sf_compare_rows(const sf_matrix *x, int64_t from, int64_t to, double *zeros, sf_moves *moves);

#endif
