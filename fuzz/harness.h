/* What the fuzzers share. A broken promise aborts, which libFuzzer reports with its input. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include <stddef.h>

#include "steadfit.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes,
                           size_t size); // NOLINT(readability-identifier-naming)

void require(bool promise);

/* The path of a file in memory that holds the bytes, until the next call. */
const char *file_of(const void *bytes, size_t size);

/* Reads the bytes whole and in small chunks, with the options in `settings` (names and values, then
 * NULL). Both ways must agree, and the schema that they give must read them to the same rows. */
void check_reader(const uint8_t *bytes, size_t size, const char *const *settings);

#endif
