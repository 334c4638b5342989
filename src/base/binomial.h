#ifndef SF_BASE_BINOMIAL_H
#define SF_BASE_BINOMIAL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The successes in so many trials, in constant time. The key is one of base/random.h. */
int64_t sf_random_binomial(uint64_t key, int64_t trials, double chance);

#ifdef __cplusplus
}
#endif

#endif
