/* The inner loops, in one table for each instruction set. Sums are double unless it is said. */
#ifndef SF_KERNELS_KERNELS_H
#define SF_KERNELS_KERNELS_H

#include "kernels/matrix.h"
#include "kernels/steps.h"

typedef struct sf_range {
    int64_t first;
    int64_t count;
} sf_range;

/* For each column, over the stored entries: sums of c, c (x - shift) and c (x - shift)^2. */
typedef struct sf_moment_sums {
    const double *shifts;
    double *weights; /* sparse only; a dense matrix stores every entry */
    double *firsts;
    double *seconds;
} sf_moment_sums;

enum { SF_TILE = 32 };

typedef struct sf_packing {
    const double *centers;
    const double *scales;
    bool with_constant; /* a line ends with its multiplier */
    bool single;
    int64_t first_index; /* of sparse rows: the index that stands for column 0 */
} sf_packing;

/* out[a] = the sum over b of x[a line_step + b term_step] in[b], or that is added. The lines of
 * `in` and `out` are whole cache lines. */
typedef struct sf_single_product {
    int64_t lines, terms, line_step, term_step, stride;
    const float *x, *in;
    float *out;
    bool adds;
} sf_single_product;

/* A step of dual ascent on one row of softmax. */
typedef struct sf_class_step {
    int32_t classes;
    const double *probabilities; /* of the row's scores; none is 0 */
    double stiffness;            /* how far a score falls for each unit that its dual gains */
    double reach;
    double *duals; /* probabilities too */
    double *moves; /* set to the duals' fall, times the reach */
} sf_class_step;

typedef struct sf_class_progress {
    double gap;     /* about the row's part of the duality gap, before the step */
    double squares; /* of the duals' change */
} sf_class_progress;

/* Arrays with a number for each row start at the range's first row. With several outputs, a
 * column's numbers lie side by side, and so do a row's. */
typedef struct sf_kernels {
    const char *name;

    /* scores = X w */
    void (*scores)(const sf_matrix *x, sf_range rows, int32_t outputs, const double *w,
                   double *scores);
    /* sum += X' multipliers */
    void (*accumulate)(const sf_matrix *x, sf_range rows, int32_t outputs,
                       const double *multipliers, double *sum);
    void (*row_squares)(const sf_matrix *x, sf_range rows, double *squares);
    void (*moments)(const sf_matrix *x, sf_range rows, const double *weights,
                    const sf_moment_sums *sums);

    double (*row_dot)(const sf_matrix *x, int64_t row, const double *w);
    void (*row_add)(const sf_matrix *x, int64_t row, double multiplier, double *w);
    /* Line k of `out` = multipliers[k] (x_rows[k] - centers) scales, as dense floats or doubles */
    void (*pack)(const sf_matrix *x, int64_t count, const int64_t *rows, const double *multipliers,
                 const sf_packing *packing, void *out);
    /* Adds multiplier x_row x_row' to a row-major lower triangle. Sparse only. */
    void (*row_outer)(const sf_matrix *x, int64_t row, double multiplier, int64_t stride,
                      double *triangle);
    /* x_row' M x_row, for the symmetric M that has such a triangle. Sparse only. */
    double (*row_form)(const sf_matrix *x, int64_t row, int64_t stride, const double *triangle);

    /* sums += the sum of values[k] times row rows[k] - first_row of a panel, SF_TILE wide. One
     * call's terms are added in single precision. */
    void (*tile_dot)(int64_t count, const int32_t *rows, const double *values, int64_t first_row,
                     const float *panel, double *sums);

    void (*single_product)(const sf_single_product *product);

    double (*dot)(int64_t count, const double *a, const double *b);
    double (*sum)(int64_t count, const double *values);
    double (*largest)(int32_t count, const double *values);      /* of at least one */
    double (*largest_size)(int64_t count, const double *values); /* 0 of none */
    /* b += multiplier a */
    void (*add)(int64_t count, double multiplier, const double *a, double *b);
    /* In place, within 4 ulp. */
    void (*exp)(int64_t count, double *values);
    void (*log)(int64_t count, double *values);

    /* The probabilities of `count` rows, each above 0. Optionally, each row's sum of
     * exp(score - its largest score). */
    void (*softmax)(int64_t count, int32_t classes, const double *scores, double *probabilities,
                    double *sums);
    sf_class_progress (*class_step)(const sf_class_step *step);

    const sf_step_kernels *steps;
} sf_kernels;

/* The best set that this CPU runs. */
const sf_kernels *sf_kernels_best(void);

/* NULL if the name is unknown or this CPU cannot run the set. */
const sf_kernels *sf_kernels_find(const char *name);

#endif
