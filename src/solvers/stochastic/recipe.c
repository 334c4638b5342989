#include "solvers/stochastic/recipe.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/scalar.h"

enum { ORDER_STREAM, MASK_STREAM, ORIGIN_STREAM };

/* A window is at most a 32nd of the rows, however wide they are. */
enum { FEWEST_BLOCKS = 4096, WINDOW_BLOCKS = 128, LARGEST_BLOCK = 1024 };

static uint64_t key_of(const sf_recipe *recipe, uint64_t stream, int64_t epoch) {
    return sf_random(sf_random(sf_random(recipe->seed, 0), stream), (uint64_t)epoch);
}

static int64_t planned_steps(const sf_recipe *recipe) {
    return recipe->planned_epochs * sf_recipe_epoch_steps(recipe);
}

sf_row_blocks sf_recipe_blocks(const sf_recipe *recipe, int64_t epoch) {
    const int64_t size = recipe->rows < FEWEST_BLOCKS
                             ? 1
                             : sf_min_count(recipe->rows / FEWEST_BLOCKS, LARGEST_BLOCK);
    const uint64_t key = key_of(recipe, ORIGIN_STREAM, recipe->earlier_epochs + epoch);
    return (sf_row_blocks){size, size * WINDOW_BLOCKS, sf_random_below(key, 0, recipe->rows)};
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

void sf_recipe_rows(const sf_recipe *recipe, int64_t epoch, int64_t *rows) {
    const int64_t drawn =
        recipe->order == SF_ORDER_SHUFFLE_ONCE ? 0 : recipe->earlier_epochs + epoch;
    const uint64_t key = key_of(recipe, ORDER_STREAM, drawn);
    const int64_t count = recipe->rows;
    if (recipe->order == SF_ORDER_BLOCKS) {
        shuffle_by_blocks(key, sf_recipe_blocks(recipe, epoch), count, rows);
        return;
    }
    const bool replaces = recipe->order == SF_ORDER_REPLACEMENT;
    for (int64_t i = 0; i < count; i++) {
        rows[i] = replaces ? sf_random_below(key, (uint64_t)i, count) : i;
    }
    if (!replaces && recipe->order != SF_ORDER_FILE) {
        sf_shuffle(key, count, rows);
    }
}

uint64_t sf_recipe_mask_key(const sf_recipe *recipe, int64_t epoch) {
    return key_of(recipe, MASK_STREAM, recipe->earlier_epochs + epoch);
}

static double scheduled_step(const sf_recipe *recipe, int64_t t) {
    const double time = (double)(recipe->earlier_steps + t);
    switch (recipe->schedule) {
    case SF_SCHEDULE_LINEAR:
    case SF_SCHEDULE_QUADRATIC: {
        const double end = (double)planned_steps(recipe);
        const double left = (end + 1 - (double)t) * (1 / end);
        return recipe->step * left * (recipe->schedule == SF_SCHEDULE_QUADRATIC ? left : 1);
    }
    case SF_SCHEDULE_INVERSE:
        return recipe->step / time;
    case SF_SCHEDULE_INVERSE_SQRT:
        return recipe->step / sqrt(time);
    case SF_SCHEDULE_INVERSE_SHIFTED:
        return recipe->step / (time + 1);
    default:
        return recipe->step;
    }
}

double sf_recipe_step(const sf_recipe *recipe, int64_t t) {
    const double step = scheduled_step(recipe, t);
    if (!recipe->prorated || t % sf_recipe_epoch_steps(recipe) != 0) {
        return step;
    }
    return step * (double)((recipe->rows - 1) % recipe->batch + 1) / (double)recipe->batch;
}

double sf_recipe_weight(const sf_recipe *recipe, int64_t t) {
    switch (recipe->average) {
    case SF_AVERAGE_UNIFORM:
        return t > 0;
    case SF_AVERAGE_TAIL:
        return t > planned_steps(recipe) / 2;
    case SF_AVERAGE_VISITED:
        return t < planned_steps(recipe);
    case SF_AVERAGE_BY_STEP:
        return t < planned_steps(recipe) ? sf_recipe_step(recipe, t + 1) : 0;
    case SF_AVERAGE_BY_TIME:
        return t < planned_steps(recipe) ? (double)(recipe->earlier_steps + t + 1) : 0;
    default:
        return 0;
    }
}

static void fill_stretch(const sf_recipe *recipe, int64_t first, int64_t count, double *steps,
                         double *weights) {
    for (int64_t k = 0; k < count; k++) {
        steps[k] = sf_recipe_step(recipe, first + k);
    }
    if (recipe->average == SF_AVERAGE_NONE) {
        memset(weights, 0, (size_t)count * sizeof *weights);
        return;
    }
    for (int64_t k = 0; k < count; k++) {
        weights[k] = sf_recipe_weight(recipe, first + k);
    }
}

__attribute__((flatten)) void sf_recipe_stretch(const sf_recipe *recipe, int64_t first,
                                                int64_t count, double *steps, double *weights) {
    /* The same run as one epoch of single rows, which spares each call a division. */
    sf_recipe flat = *recipe;
    flat.rows = planned_steps(recipe);
    flat.batch = flat.planned_epochs = 1;
    flat.prorated = false;
    if (recipe->prorated) {
        fill_stretch(recipe, first, count, steps, weights);
    } else {
        fill_stretch(&flat, first, count, steps, weights);
    }
}
