/* Scratch files for tests of reading and writing. */
#ifndef TESTS_FILES_H
#define TESTS_FILES_H

#include "check.h"
#include "model/model.h"

/* Group fixtures for cmocka: the tests run in an empty directory of their own. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

/* With a NUL at the end. The caller frees it. `size` may be NULL. */
char *read_bytes(const char *path, size_t *size);

/* From "name=value name=value"; a space may stand for each "=". */
steadfit_options *options_from(const char *settings);

/* Both write the text to the file "data" and read it. */
steadfit_data *read_text(const char *text, const char *settings, const steadfit_model *model);
void expect_refusal(const char *text, const char *settings, const steadfit_model *model,
                    const char *message);

/* Reads "data" in chunks of the given size. */
steadfit_status read_chunked(const char *settings, int threads, size_t chunk_bytes,
                             steadfit_data **data, steadfit_error *error);

/* The model that training on the data would start from, with zero weights. */
steadfit_model *untrained_model(const steadfit_data *data, const char *loss);

double value_at(const steadfit_data *data, int64_t row, int64_t column);
void expect_matrix(const steadfit_data *data, int64_t rows, int64_t columns, const double *values);
void expect_part(const char *text, const char *part);

/* A seeded stream. */
uint64_t next_bits(uint64_t *state);
int next_below(uint64_t *state, int bound);

/* Writes a number in one of many spellings, and returns what strtod makes of it. */
double next_spelled_number(uint64_t *state, char text[40]);

#endif
