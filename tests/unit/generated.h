/* Seeded random problems, in every storage. */
#ifndef TESTS_GENERATED_H
#define TESTS_GENERATED_H

#include "base/arena.h"
#include "kernels/matrix.h"
#include "steadfit.h"

enum { GENERATED_STORAGES = 6 }; /* dense, CSR and wide CSR; each in double and float */

typedef struct generated {
    sf_arena memory;
    int64_t rows;
    int64_t columns;
    double *x; /* dense; every value is exact in float */
    double *y;
} generated;

double generated_normal(uint64_t key, uint64_t position);

/* Noisy linear targets that suit the loss: two classes, three for softmax, or numbers. */
generated generate(const char *loss, int64_t rows, int64_t columns, double density, uint64_t seed);

sf_matrix generated_matrix(generated *problem, int storage);
steadfit_data *generated_data(generated *problem, int storage);

/* options_from, with printf's formats. */
steadfit_options *options_like(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
