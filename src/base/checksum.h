/* Noticing accidental changes to bytes. It is no defence against deliberate ones. */
#ifndef SF_BASE_CHECKSUM_H
#define SF_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* XXH3, which is the same on every machine and in every release. To cover several pieces, give
 * each the result of the one before as its seed. */
uint64_t sf_checksum(const void *bytes, size_t size, uint64_t seed);

#endif
