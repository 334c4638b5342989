#include "generated.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "files.h"

double generated_normal(uint64_t key, uint64_t position) {
    const double radius = sqrt(-2 * log(1 - sf_random_unit(key, 2 * position)));
    return radius * cos(2 * M_PI * sf_random_unit(key, 2 * position + 1));
}

static double target_for(const char *loss, double score) {
    if (strcmp(loss, "squared") == 0 || strcmp(loss, "huber") == 0) {
        return 2 + score;
    }
    if (strcmp(loss, "poisson") == 0 || strcmp(loss, "tweedie") == 0) {
        return floor(exp(score));
    }
    if (strcmp(loss, "gamma") == 0) {
        return exp(score);
    }
    if (strcmp(loss, "softmax") == 0) {
        return (score > -0.5) + (score > 0.7);
    }
    return score > 0.3 ? 1 : -1;
}

generated generate(const char *loss, int64_t rows, int64_t columns, double density, uint64_t seed) {
    generated problem = {.rows = rows, .columns = columns};
    problem.x = SF_NEW(&problem.memory, double, rows *columns);
    problem.y = SF_NEW(&problem.memory, double, rows);
    assert_false(problem.memory.failed);
    for (int64_t i = 0; i < rows; i++) {
        double score = 0;
        for (int64_t j = 0; j < columns; j++) {
            const int64_t cell = i * columns + j;
            if (sf_random_unit(sf_random(seed, 0), cell) < density) {
                problem.x[cell] =
                    (float)(generated_normal(sf_random(seed, 1), cell) + 0.25 * (double)(j % 3));
                score += problem.x[cell] * generated_normal(sf_random(seed, 2), j);
            }
        }
        const double noise = 0.6 * generated_normal(sf_random(seed, 3), i);
        problem.y[i] = target_for(loss, score / sqrt(1 + density * (double)columns) + noise);
    }
    return problem;
}

static void put_index(void *array, bool wide, int64_t position, int64_t value) {
    if (wide) {
        ((int64_t *)array)[position] = value;
    } else {
        ((int32_t *)array)[position] = (int32_t)value;
    }
}

sf_matrix generated_matrix(generated *problem, int storage) {
    const bool floats = storage % 2 == 1;
    const bool sparse = storage >= 2;
    const bool wide = storage >= 4;
    int64_t entries = 0;
    for (int64_t cell = 0; cell < problem->rows * problem->columns; cell++) {
        entries += !sparse || problem->x[cell] != 0;
    }
    void *values = sf_arena_take(&problem->memory, entries, floats ? 4 : 8);
    void *indices = sf_arena_take(&problem->memory, entries, wide ? 8 : 4);
    void *offsets = sf_arena_take(&problem->memory, problem->rows + 1, wide ? 8 : 4);
    assert_false(problem->memory.failed);
    int64_t entry = 0;
    for (int64_t cell = 0; cell < problem->rows * problem->columns; cell++) {
        if (!sparse || problem->x[cell] != 0) {
            if (floats) {
                ((float *)values)[entry] = (float)problem->x[cell];
            } else {
                ((double *)values)[entry] = problem->x[cell];
            }
            put_index(indices, wide, entry++, cell % problem->columns);
        }
        put_index(offsets, wide, cell / problem->columns + 1, entry);
    }
    return (sf_matrix){problem->rows, problem->columns,        floats ? SF_FLOATS : SF_DOUBLES,
                       values,        sparse ? offsets : NULL, sparse ? indices : NULL,
                       wide,          .wide_indices = wide};
}

steadfit_data *generated_data(generated *problem, int storage) {
    const sf_matrix x = generated_matrix(problem, storage);
    const steadfit_type values = x.value_type == SF_FLOATS ? STEADFIT_FLOAT32 : STEADFIT_FLOAT64;
    const steadfit_type indices = x.wide_indices ? STEADFIT_INT64 : STEADFIT_INT32;
    steadfit_data *data = NULL;
    steadfit_error error;
    assert_ok(
        sf_matrix_is_sparse(&x)
            ? steadfit_data_from_csr(x.rows, x.columns, indices, x.offsets, indices, x.indices,
                                     values, x.values, NULL, &data, &error)
            : steadfit_data_from_dense(x.rows, x.columns, values, x.values, NULL, &data, &error),
        &error);
    assert_ok(steadfit_data_set_targets(data, problem->y, &error), &error);
    return data;
}

steadfit_options *options_like(const char *format, ...) {
    char settings[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);
    for (size_t end = strlen(settings); end > 0 && settings[end - 1] == ' '; end--) {
        settings[end - 1] = '\0';
    }
    return options_from(settings);
}
