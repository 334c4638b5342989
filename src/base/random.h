/* Counter-based random numbers: a draw depends on its key and position alone. */
#ifndef SF_BASE_RANDOM_H
#define SF_BASE_RANDOM_H

#include <stdint.h>

/* Draw number `position` of SplitMix64 (Steele, Lea and Flood 2014). A draw is a good key for
 * a further stream; draw one from a user's seed before using it, as near seeds overlap. */
static inline uint64_t sf_random(uint64_t key, uint64_t position) {
    uint64_t bits = key + (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Uniform in [0, 1). */
static inline double sf_random_unit(uint64_t key, uint64_t position) {
    return (double)(int64_t)(sf_random(key, position) >> 11) * 0x1p-53;
}

/* Uniform in [0, bound), but for a bias of bound / 2^64. */
static inline int64_t sf_random_below(uint64_t key, uint64_t position, int64_t bound) {
    return (int64_t)(((unsigned __int128)sf_random(key, position) * (uint64_t)bound) >> 64);
}

/* Shuffles `count` streaks of `length` items each, and keeps the order within them. */
static inline void sf_shuffle_streaks(uint64_t key, int64_t count, int64_t length, int64_t *items) {
    for (int64_t i = count - 1; i > 0; i--) {
        const int64_t j = sf_random_below(key, (uint64_t)i, i + 1);
        for (int64_t k = 0; k < length; k++) {
            const int64_t held = items[i * length + k];
            items[i * length + k] = items[j * length + k];
            items[j * length + k] = held;
        }
    }
}

static inline void sf_shuffle(uint64_t key, int64_t count, int64_t *items) {
    sf_shuffle_streaks(key, count, 1, items);
}

#ifdef __cplusplus
extern "C" {
#endif

/* The successes in so many trials, in constant time. */
int64_t sf_random_binomial(uint64_t key, int64_t trials, double chance);

#ifdef __cplusplus
}
#endif

#endif
