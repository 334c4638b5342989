/* The inner loops of one gradient step, each on one row. */
#ifndef SF_KERNELS_STEPS_H
#define SF_KERNELS_STEPS_H

#include "kernels/upcoming.h"

/* Weights that owe a soft threshold: v_j is stored_j, moved towards 0 by `threshold`. Thresholds
 * add up, so raising this one shrinks every weight without touching any. */
typedef struct sf_lazy_vector {
    double *stored;
    double threshold;
    double *sum;       /* sum + sum_factor v is a running sum, which changing v leaves alone */
    double sum_factor; /* 0 if there is a threshold */
} sf_lazy_vector;

/* Keeps a column if a hash of its number and the key reaches `cut`, and multiplies it by `gain`. */
typedef struct sf_mask {
    uint64_t key;
    uint32_t cut;
    int32_t shift; /* is added to the number */
    double gain;
} sf_mask;

static inline bool sf_mask_keeps(sf_mask mask, int64_t column) {
    uint32_t bits = ((uint32_t)(column + mask.shift) ^ (uint32_t)mask.key) * UINT32_C(0x7feb352d);
    bits = (bits ^ (bits >> 15) ^ (uint32_t)(mask.key >> 32)) * UINT32_C(0x846ca68b);
    return bits >= mask.cut;
}

/* Steps on single rows of one output, with weight decay and no other operation. */
typedef struct sf_plain_steps {
    const int64_t *rows;
    const double *sizes;
    int64_t count;
    double lambda;
    double (*slope)(double parameter, double score, double target);
    double parameter;
    const double *targets;
    const double *weights; /* NULL for all 1 */
    double per_weight;
    double *stored; /* the weights are *scale times these; the caller keeps *scale well above 0 */
    double *scale;
    double *intercept; /* NULL for none */
    double intercept_lambda;
} sf_plain_steps;

/* Steps of dual coordinate ascent, each on one row's dual. */
typedef struct sf_dual_steps {
    const int64_t *rows; /* may be read SF_LOOKAHEAD past their end */
    int64_t count;
    double (*step)(double parameter, double target, double dual, double score,
                   double row_curvature);
    double parameter;
    const double *targets;
    const double *offsets; /* NULL for none */
    const double *weights; /* NULL for all 1 */
    const double *row_squares;
    double intercept_square; /* of the constant feature that carries the intercept */
    double reach;            /* a dual of weight 1 adds this much of its row to w */
    double give;             /* the share of its curvature that a step reckons with */
    double gearing;          /* w moves this many times as far as the duals say */
    double near, far;        /* distances of a score from its target; see `idle_visits` */
    double *duals;
    /* Visits running that left the dual alone: none that is near, and twice one that is far. */
    uint8_t *idle_visits;
    double *w;
    double *intercept;
} sf_dual_steps;

/* Sums over the steps that moved a dual. */
typedef struct sf_dual_tally {
    double count;
    double lengths; /* squared, in w, before the gearing */
    double shifts;  /* squared, of the row's own score */
} sf_dual_tally;

typedef struct sf_step_kernels {
    /* Adds to the tally. */
    void (*dual_steps)(const sf_matrix *x, const sf_dual_steps *steps, sf_dual_tally *tally);

    /* The commonest run in one loop, which spares short rows the calls and long ones a pass. */
    void (*plain_steps)(const sf_matrix *x, const sf_plain_steps *steps);

    /* x_row . v */
    double (*dot)(const sf_matrix *x, int64_t row, const double *stored, double threshold,
                  const sf_upcoming *upcoming);
    /* v += factor x_row. If it `measures`, without a threshold, returns the growth of |v|^2. */
    double (*add)(const sf_matrix *x, int64_t row, double factor, const sf_lazy_vector *v,
                  bool measures);
    /* Completes the sum, stores scale v outright, and returns its squared norm. */
    double (*flush)(int64_t count, double scale, const sf_lazy_vector *v);

    /* These write one value for each of the row's entries, and may do so in place. */
    void (*mask)(const sf_matrix *x, int64_t row, sf_mask mask, double *out);
    void (*clamp)(const sf_matrix *x, int64_t row, double bound, double *out);
} sf_step_kernels;

/* The table of the kernel set that is being compiled. */
#define SF_JOIN(set, suffix) set##suffix
#define SF_STEPS_OF(set) SF_JOIN(set, _steps)

#endif
