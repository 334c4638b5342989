/* The layout of a cache (docs/saved-files.md): a header, the sections, and a checksum for each
 * block of those. Numbers are little-endian, and the arrays are used where they lie. */
#ifndef SF_IO_CACHE_FORMAT_H
#define SF_IO_CACHE_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/checksum.h"

#define SF_CACHE_MAGIC "\x89SFIT\r\n"

enum { SF_CACHE_VERSION = 2, SF_CACHE_ALIGNMENT = 64, SF_CACHE_BLOCK = 256 << 10 };

/* In the file's order. An absent one is empty. */
typedef enum sf_section_id {
    SF_SECTION_DESCRIPTION, /* JSON: io/cache/cache.h */
    SF_SECTION_SPREADS,
    SF_SECTION_OFFSETS,
    SF_SECTION_INDICES,
    SF_SECTION_VALUES,
    SF_SECTION_SQUARES,
    SF_SECTION_UNKNOWN_SQUARES,
    SF_SECTION_TARGETS,
    SF_SECTION_WEIGHTS,
    SF_SECTION_GROUPS,
    SF_SECTION_POSITIONS,
    SF_SECTION_LINES,
    SF_SECTION_ID_STARTS,
    SF_SECTION_ID_TEXT,
    SF_SECTION_SCORE_OFFSETS, /* from version 2 */
    SF_SECTIONS
} sf_section_id;

/* Version 1 ends before the size of the score offsets. Read sizes with sf_section_size. */
typedef struct sf_cache_header {
    char magic[sizeof SF_CACHE_MAGIC];
    uint64_t version;
    uint64_t sizes[SF_SECTIONS]; /* in bytes, without the zeros that align the next */
} sf_cache_header;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a cache's arrays are used in place");

static inline uint64_t sf_cache_aligned(uint64_t size) {
    return (size + SF_CACHE_ALIGNMENT - 1) / SF_CACHE_ALIGNMENT * SF_CACHE_ALIGNMENT;
}

static inline uint64_t sf_section_size(const sf_cache_header *header, sf_section_id section) {
    return header->version > 1 || section < SF_SECTION_SCORE_OFFSETS ? header->sizes[section] : 0;
}

/* Without the zeros that align the first section. */
static inline uint64_t sf_header_size(const sf_cache_header *header) {
    return header->version > 1 ? sizeof *header
                               : offsetof(sf_cache_header, sizes[SF_SECTION_SCORE_OFFSETS]);
}

/* Where a section starts. For SF_SECTIONS, where the checksums do. */
static inline uint64_t sf_section_start(const sf_cache_header *header, sf_section_id section) {
    uint64_t start = sf_cache_aligned(sf_header_size(header));
    for (sf_section_id before = 0; before < section; before++) {
        start += sf_cache_aligned(sf_section_size(header, before));
    }
    return start;
}

static inline uint64_t sf_cache_blocks(const sf_cache_header *header) {
    return (sf_section_start(header, SF_SECTIONS) + SF_CACHE_BLOCK - 1) / SF_CACHE_BLOCK;
}

static inline uint64_t sf_cache_size(const sf_cache_header *header) {
    return sf_section_start(header, SF_SECTIONS) + sf_cache_blocks(header) * sizeof(uint64_t);
}

/* Of one of the blocks of a cache that starts at `file`. */
static inline uint64_t sf_block_checksum(const char *file, uint64_t block) {
    const uint64_t end = sf_section_start((const sf_cache_header *)file, SF_SECTIONS);
    const uint64_t left = end - block * SF_CACHE_BLOCK;
    return sf_checksum(file + block * SF_CACHE_BLOCK, left < SF_CACHE_BLOCK ? left : SF_CACHE_BLOCK,
                       block);
}

#endif
