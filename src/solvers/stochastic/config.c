#include "solvers/stochastic/config.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/scalar.h"

enum { ORDER_STREAM, MASK_STREAM, ORIGIN_STREAM };

/* A window is at most a 32nd of the rows, however wide they are. */
enum { FEWEST_BLOCKS = 4096, WINDOW_BLOCKS = 128, LARGEST_BLOCK = 1024 };

static uint64_t key_of(const sf_sgd_config *config, uint64_t stream, int64_t epoch) {
    return sf_random(sf_random(sf_random(config->seed, 0), stream), (uint64_t)epoch);
}

static int64_t planned_steps(const sf_sgd_config *config) {
    return config->planned_epochs * sf_sgd_epoch_steps(config);
}

sf_row_blocks sf_sgd_blocks(const sf_sgd_config *config, int64_t epoch) {
    const int64_t size = config->rows < FEWEST_BLOCKS
                             ? 1
                             : sf_min_count(config->rows / FEWEST_BLOCKS, LARGEST_BLOCK);
    const uint64_t key = key_of(config, ORIGIN_STREAM, config->earlier_epochs + epoch);
    return (sf_row_blocks){size, size * WINDOW_BLOCKS, sf_random_below(key, 0, config->rows)};
}

static void shuffle_by_blocks(uint64_t key, sf_row_blocks blocks, int64_t count, int64_t *rows) {
    const int64_t whole = count / blocks.size;
    for (int64_t block = 0; block < whole; block++) {
        rows[block] = block;
    }
    sf_shuffle(sf_random(key, 0), whole, rows);
    /* From the back, so that no block's number is overwritten before its turn. */
    for (int64_t place = (count - 1) / blocks.size; place >= 0; place--) {
        const int64_t first = blocks.origin + (place < whole ? rows[place] : whole) * blocks.size;
        for (int64_t k = 0; k < blocks.size && place * blocks.size + k < count; k++) {
            rows[place * blocks.size + k] = first + k < count ? first + k : first + k - count;
        }
    }
    for (int64_t start = 0; start < count; start += blocks.window) {
        sf_shuffle(sf_random(key, 1 + (uint64_t)start), sf_min_count(blocks.window, count - start),
                   rows + start);
    }
}

void sf_sgd_rows(const sf_sgd_config *config, int64_t epoch, int64_t *rows) {
    const int64_t drawn =
        config->order == SF_ORDER_SHUFFLE_ONCE ? 0 : config->earlier_epochs + epoch;
    const uint64_t key = key_of(config, ORDER_STREAM, drawn);
    const int64_t count = config->rows;
    if (config->order == SF_ORDER_BLOCKS) {
        shuffle_by_blocks(key, sf_sgd_blocks(config, epoch), count, rows);
        return;
    }
    const bool replaces = config->order == SF_ORDER_REPLACEMENT;
    for (int64_t i = 0; i < count; i++) {
        rows[i] = replaces ? sf_random_below(key, (uint64_t)i, count) : i;
    }
    if (!replaces && config->order != SF_ORDER_FILE) {
        sf_shuffle(key, count, rows);
    }
}

uint64_t sf_sgd_mask_key(const sf_sgd_config *config, int64_t epoch) {
    return key_of(config, MASK_STREAM, config->earlier_epochs + epoch);
}

static double scheduled_step(const sf_sgd_config *config, int64_t t) {
    const double time = (double)(config->earlier_steps + t);
    switch (config->schedule) {
    case SF_SCHEDULE_LINEAR:
    case SF_SCHEDULE_QUADRATIC: {
        const double end = (double)planned_steps(config);
        const double left = (end + 1 - (double)t) * (1 / end);
        return config->step * left * (config->schedule == SF_SCHEDULE_QUADRATIC ? left : 1);
    }
    case SF_SCHEDULE_INVERSE:
        return config->step / time;
    case SF_SCHEDULE_INVERSE_SQRT:
        return config->step / sqrt(time);
    case SF_SCHEDULE_INVERSE_SHIFTED:
        return config->step / (time + 1);
    default:
        return config->step;
    }
}

double sf_sgd_step(const sf_sgd_config *config, int64_t t) {
    const double step = scheduled_step(config, t);
    if (!config->prorated || t % sf_sgd_epoch_steps(config) != 0) {
        return step;
    }
    return step * (double)((config->rows - 1) % config->batch + 1) / (double)config->batch;
}

double sf_sgd_weight(const sf_sgd_config *config, int64_t t) {
    switch (config->average) {
    case SF_AVERAGE_UNIFORM:
        return t > 0;
    case SF_AVERAGE_TAIL:
        return t > planned_steps(config) / 2;
    case SF_AVERAGE_VISITED:
        return t < planned_steps(config);
    case SF_AVERAGE_BY_STEP:
        return t < planned_steps(config) ? sf_sgd_step(config, t + 1) : 0;
    case SF_AVERAGE_BY_TIME:
        return t < planned_steps(config) ? (double)(config->earlier_steps + t + 1) : 0;
    default:
        return 0;
    }
}

static void fill_stretch(const sf_sgd_config *config, int64_t first, int64_t count, double *steps,
                         double *weights) {
    for (int64_t k = 0; k < count; k++) {
        steps[k] = sf_sgd_step(config, first + k);
    }
    if (config->average == SF_AVERAGE_NONE) {
        memset(weights, 0, (size_t)count * sizeof *weights);
        return;
    }
    for (int64_t k = 0; k < count; k++) {
        weights[k] = sf_sgd_weight(config, first + k);
    }
}

__attribute__((flatten)) void sf_sgd_stretch(const sf_sgd_config *config, int64_t first,
                                             int64_t count, double *steps, double *weights) {
    /* The same run as one epoch of single rows, which spares each call a division. */
    sf_sgd_config flat = *config;
    flat.rows = planned_steps(config);
    flat.batch = flat.planned_epochs = 1;
    flat.prorated = false;
    if (config->prorated) {
        fill_stretch(config, first, count, steps, weights);
    } else {
        fill_stretch(&flat, first, count, steps, weights);
    }
}
