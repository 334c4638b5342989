/* A run of a gradient method, described without its data. Step t = 1..T takes a batch of m_t rows:
 *
 *   w_(t+1) = P((1 - step_t lambda) w_t - step_t mean gradient),   output = sum a_t w_(t+1).
 *
 * Each row's gradient is taken on its input after dropout, then clipped, then masked. P applies,
 * in turn, the L1 threshold, the proximal L2 step and the projection. */
#ifndef SF_SOLVERS_STOCHASTIC_CONFIG_H
#define SF_SOLVERS_STOCHASTIC_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

typedef enum sf_order {
    SF_ORDER_RESHUFFLE,
    SF_ORDER_SHUFFLE_ONCE,
    SF_ORDER_REPLACEMENT,
    SF_ORDER_FILE,
    SF_ORDER_BLOCKS /* see sf_row_blocks */
} sf_order;

/* With c the config's `step`. Where there is no T, t includes the steps of earlier runs. */
typedef enum sf_schedule {
    SF_SCHEDULE_LINEAR,         /* c (T + 1 - t) / T */
    SF_SCHEDULE_QUADRATIC,      /* c ((T + 1 - t) / T)^2 */
    SF_SCHEDULE_CONSTANT,       /* c */
    SF_SCHEDULE_INVERSE,        /* c / t */
    SF_SCHEDULE_INVERSE_SQRT,   /* c / sqrt(t) */
    SF_SCHEDULE_INVERSE_SHIFTED /* c / (t + 1) */
} sf_schedule;

typedef enum sf_average {
    SF_AVERAGE_NONE,
    SF_AVERAGE_UNIFORM, /* of w_2..w_(T+1) */
    SF_AVERAGE_TAIL,    /* of the last half of those */
    SF_AVERAGE_VISITED, /* of w_1..w_T, where the gradients were taken */
    SF_AVERAGE_BY_STEP, /* of the same, w_t weighted by step_t */
    SF_AVERAGE_BY_TIME  /* of the same, w_t weighted by t */
} sf_average;

typedef enum sf_clipping { SF_CLIP_SCALE, SF_CLIP_TRUNCATE, SF_CLIP_DROP } sf_clipping;

/* What the data decided, though the theorems take it as fixed beforehand. */
typedef struct sf_data_dependent {
    bool step;
    bool centers; /* the steps are taken on centred columns */
    bool start;   /* a saved model, or intercepts that start where the targets suggest */
    bool stop;    /* early stopping */
} sf_data_dependent;

typedef struct sf_sgd_config {
    int64_t rows;
    uint64_t seed;
    sf_order order;
    int64_t batch;          /* 1..rows; an epoch's last batch takes what is left */
    int64_t epochs;         /* behind the output */
    int64_t planned_epochs; /* what T means to schedules and averages; more after an early stop */
    int64_t earlier_epochs; /* of the runs that this one continues */
    int64_t earlier_steps;

    sf_schedule schedule;
    double step;
    bool prorated; /* a short last batch takes only its share of the step */
    sf_average average;

    double lambda;
    bool proximal_l2; /* divide by 1 + step lambda, in place of the decay */
    double l1;
    double radius; /* of the ball, which holds the intercepts too; infinite for none */
    double clip;   /* infinite for none */
    sf_clipping clipping;
    double dropout;          /* the chance of dropping a feature; the rest grow by 1 / (1 - it) */
    double gradient_dropout; /* the same for a coordinate of a row's gradient */
    int32_t mask_shift;      /* -1 or 0: a column's number in a mask, less its position */

    double start_norm;   /* |w_1| */
    bool preconditioned; /* each column has a step of its own, which no theorem covers */
    sf_data_dependent dependent;
} sf_sgd_config;

static inline int64_t sf_sgd_epoch_steps(const sf_sgd_config *config) {
    return (config->rows + config->batch - 1) / config->batch;
}

static inline int64_t sf_sgd_steps(const sf_sgd_config *config) {
    return config->epochs * sf_sgd_epoch_steps(config);
}

static inline bool sf_sgd_redraws(const sf_sgd_config *config) {
    return config->order != SF_ORDER_SHUFFLE_ONCE && config->order != SF_ORDER_FILE;
}

/* An order for rows on disk. The rows are taken as a ring, and cut into
 * blocks from a random origin on. The blocks are shuffled, a short one staying last, and then the
 * rows within each window of them. The origin makes each place equally likely for each row. */
typedef struct sf_row_blocks {
    int64_t size;   /* in rows, and like the window set by their number alone */
    int64_t window; /* a multiple of it */
    int64_t origin;
} sf_row_blocks;

sf_row_blocks sf_sgd_blocks(const sf_sgd_config *config, int64_t epoch);

/* The n rows of an epoch, counted from 0, in order. Its step k takes those from k * batch on. */
void sf_sgd_rows(const sf_sgd_config *config, int64_t epoch, int64_t *rows);

/* The key of an epoch's masks. */
uint64_t sf_sgd_mask_key(const sf_sgd_config *config, int64_t epoch);

/* step_t, for t from 1 in this run. */
double sf_sgd_step(const sf_sgd_config *config, int64_t t);

/* a_t before it is divided by the sum of all, for t from 0: a_0 is the start's weight. Where that
 * sum is 0, as it is without averaging, the output is the last iterate. */
double sf_sgd_weight(const sf_sgd_config *config, int64_t t);

/* The steps and weights of `count` values of t, from `first` on; quicker than one at a time. */
void sf_sgd_stretch(const sf_sgd_config *config, int64_t first, int64_t count, double *steps,
                    double *weights);

#endif
