#include "base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t sf_checksum(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}
