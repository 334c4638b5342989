/* Every kernel of every set, on every storage, against the plain formula in long double. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "generated.h"
#include "kernels/kernels.h"

extern const sf_kernels sf_kernels_eight_lanes;

enum { ROWS = 11, FIRST = 2, COUNT = ROWS - FIRST, MOST_COLUMNS = 70, MOST_OUTPUTS = 58 };

static const double CLOSE = 1e-13;
static const sf_range RANGE = {FIRST, COUNT};

typedef void kernel_check(const sf_kernels *kernels, const sf_matrix *x, const double *dense);

static void fill(double *values, int64_t count, uint64_t key) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = i % 5 == 3 ? 0 : generated_normal(key, i);
    }
}

static void on_every_set(kernel_check *check, const sf_matrix *x, const double *dense) {
    const sf_kernels *sets[] = {sf_kernels_find("portable"), sf_kernels_find("avx2"),
                                sf_kernels_find("avx512"), &sf_kernels_eight_lanes};
    for (size_t set = 0; set < sizeof sets / sizeof(const sf_kernels *); set++) {
        if (sets[set] != NULL) {
            check(sets[set], x, dense);
        }
    }
}

static void on_every_storage(kernel_check *check) {
    static const int64_t WIDTHS[] = {1, 3, 4, 9, 16, 37, MOST_COLUMNS};
    for (size_t k = 0; k < sizeof WIDTHS / sizeof *WIDTHS; k++) {
        generated problem = generate("squared", ROWS, WIDTHS[k], 0.5, k);
        for (int storage = 0; storage < GENERATED_STORAGES; storage++) {
            const sf_matrix x = generated_matrix(&problem, storage);
            on_every_set(check, &x, problem.x);
        }
        sf_matrix ones = generated_matrix(&problem, 2);
        ones.value_type = SF_ONES;
        ones.values = NULL;
        for (int64_t cell = 0; cell < ROWS * WIDTHS[k]; cell++) {
            problem.x[cell] = problem.x[cell] != 0;
        }
        on_every_set(check, &ones, problem.x);
        sf_arena_release(&problem.memory);
    }
}

static void check_products(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    const int64_t d = x->columns;
    for (int32_t outputs = 1; outputs <= MOST_OUTPUTS; outputs += outputs < 15 ? 1 : 11) {
        static double w[MOST_COLUMNS * MOST_OUTPUTS];
        static double sum[MOST_COLUMNS * MOST_OUTPUTS];
        static double factors[COUNT * MOST_OUTPUTS];
        static double scores[COUNT * MOST_OUTPUTS];
        fill(w, d * outputs, 1);
        fill(factors, (int64_t)COUNT * outputs, 2);
        memcpy(sum, w, sizeof w);
        kernels->scores(x, RANGE, outputs, w, scores);
        kernels->accumulate(x, RANGE, outputs, factors, sum);
        for (int64_t at = 0; at < (int64_t)COUNT * outputs; at++) {
            long double expected = 0;
            for (int64_t j = 0; j < d; j++) {
                expected += (long double)dense[(FIRST + at / outputs) * d + j] *
                            w[j * outputs + at % outputs];
            }
            assert_close(scores[at], (double)expected, CLOSE);
        }
        for (int64_t at = 0; at < d * outputs; at++) {
            long double expected = w[at];
            for (int64_t i = 0; i < COUNT; i++) {
                expected += (long double)dense[(FIRST + i) * d + at / outputs] *
                            factors[i * outputs + at % outputs];
            }
            assert_close(sum[at], (double)expected, CLOSE);
        }
    }
}

static void check_rows(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    const int64_t d = x->columns;
    double w[MOST_COLUMNS];
    double scales[MOST_COLUMNS];
    double squares[COUNT];
    fill(w, MOST_COLUMNS, 3);
    fill(scales, MOST_COLUMNS, 4);
    kernels->row_squares(x, RANGE, squares);
    for (int64_t i = FIRST; i < ROWS; i++) {
        const double *row = dense + i * d;
        double added[MOST_COLUMNS];
        double packed[MOST_COLUMNS];
        float packed_floats[MOST_COLUMNS];
        memcpy(added, w, sizeof w);
        kernels->row_add(x, i, 0.7, added);
        kernels->pack(x, 1, &i, &(double){0.7}, &(sf_packing){w, scales, false, false, 0}, packed);
        kernels->pack(x, 1, &i, &(double){0.7}, &(sf_packing){w, scales, false, true, 0},
                      packed_floats);
        double dot = 0;
        double square = 0;
        for (int64_t j = 0; j < d; j++) {
            dot += row[j] * w[j];
            square += row[j] * row[j];
            assert_close(added[j], w[j] + 0.7 * row[j], CLOSE);
            assert_close(packed[j], 0.7 * (row[j] - w[j]) * scales[j], CLOSE);
            assert_close(packed_floats[j], packed[j], 1e-7);
        }
        assert_close(kernels->row_dot(x, i, w), dot, CLOSE);
        assert_close(kernels->dot(d, row, w), dot, CLOSE);
        assert_close(squares[i - FIRST], square, CLOSE);
    }
}

static void check_second_moments(const sf_kernels *kernels, const sf_matrix *x,
                                 const double *dense) {
    const int64_t d = x->columns;
    const bool sparse = sf_matrix_is_sparse(x);
    double weights[COUNT];
    double shifts[MOST_COLUMNS];
    double sums[3][MOST_COLUMNS] = {{0}};
    double triangle[MOST_COLUMNS * MOST_COLUMNS] = {0};
    fill(weights, COUNT, 5);
    fill(shifts, MOST_COLUMNS, 6);
    kernels->moments(x, RANGE, weights, &(sf_moment_sums){shifts, sums[0], sums[1], sums[2]});
    for (int64_t i = 0; i < COUNT && sparse; i++) {
        kernels->row_outer(x, FIRST + i, weights[i], d, triangle);
    }
    for (int64_t j = 0; j < d; j++) {
        for (int power = sparse ? 0 : 1; power < 3; power++) {
            double expected = 0;
            for (int64_t i = 0; i < COUNT; i++) {
                const double value = dense[(FIRST + i) * d + j];
                expected += sparse && value == 0 ? 0 : weights[i] * pow(value - shifts[j], power);
            }
            assert_close(sums[power][j], expected, CLOSE);
        }
        for (int64_t k = 0; k < d && sparse; k++) {
            double expected = 0;
            for (int64_t i = 0; i < COUNT && k <= j; i++) {
                expected += weights[i] * dense[(FIRST + i) * d + j] * dense[(FIRST + i) * d + k];
            }
            assert_close(triangle[j * d + k], expected, CLOSE);
        }
    }
}

/* The upper triangle is never read. */
static void check_forms(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    const int64_t d = x->columns;
    double triangle[MOST_COLUMNS * MOST_COLUMNS] = {0};
    for (int64_t at = 0; at < d * d; at++) {
        triangle[at] = at % d <= at / d ? generated_normal(9, at) : NAN;
    }
    for (int64_t i = 0; i < ROWS && sf_matrix_is_sparse(x); i++) {
        long double expected = 0;
        for (int64_t j = 0; j < d; j++) {
            for (int64_t k = 0; k <= j; k++) {
                expected +=
                    (k < j ? 2.0L : 1) * triangle[j * d + k] * dense[i * d + j] * dense[i * d + k];
            }
        }
        assert_close(kernels->row_form(x, i, d, triangle), (double)expected, CLOSE);
    }
}

static void check_exp_and_log(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    (void)x;
    enum { VALUES = 27 };
    double values[VALUES];
    for (int i = 0; i < VALUES; i++) {
        values[i] = dense[i];
    }
    kernels->exp(VALUES, values);
    for (int i = 0; i < VALUES; i++) {
        assert_close((double)(values[i] / expl(dense[i])), 1, 1e-15);
    }
    kernels->log(VALUES, values);
    for (int i = 0; i < VALUES; i++) {
        assert_close(values[i], dense[i], 2e-15);
    }
}

static void check_tile_dot(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    (void)x;
    float panel[COUNT * SF_TILE];
    for (int k = 0; k < COUNT * SF_TILE; k++) {
        panel[k] = (float)dense[k];
    }
    static const int32_t LISTED[] = {FIRST, FIRST + 1, FIRST + 4, FIRST + 5, ROWS - 1};
    static const double VALUES[] = {0.5, -3, 0.1, 7, -1};
    for (int count = 0; count <= 5; count++) {
        double sums[SF_TILE];
        memcpy(sums, dense, sizeof sums);
        kernels->tile_dot(count, LISTED, VALUES, FIRST, panel, sums);
        for (int t = 0; t < SF_TILE; t++) {
            long double expected = dense[t];
            for (int k = 0; k < count; k++) {
                expected += (long double)VALUES[k] * panel[(LISTED[k] - FIRST) * SF_TILE + t];
            }
            assert_close(sums[t], (double)expected, 1e-5);
        }
    }
}

static void tile_dots_match(void **state) {
    (void)state;
    double panel[COUNT * SF_TILE];
    fill(panel, sizeof panel / sizeof *panel, 3);
    on_every_set(check_tile_dot, NULL, panel);
}

static void check_reductions(const sf_kernels *kernels, const sf_matrix *x, const double *dense) {
    (void)x;
    double sum = 0;
    double largest = 0;
    for (int count = 0; count < MOST_COLUMNS; count++) {
        assert_close(kernels->sum(count, dense), sum, CLOSE);
        assert_true(kernels->largest_size(count, dense) == largest);
        sum += dense[count];
        largest = fmax(largest, fabs(dense[count]));
    }
}

static void reductions_match(void **state) {
    (void)state;
    double values[MOST_COLUMNS];
    fill(values, MOST_COLUMNS, 8);
    on_every_set(check_reductions, NULL, values);
}

static void products_match(void **state) {
    (void)state;
    on_every_storage(check_products);
}

static void rows_match(void **state) {
    (void)state;
    on_every_storage(check_rows);
}

static void second_moments_match(void **state) {
    (void)state;
    on_every_storage(check_second_moments);
    on_every_storage(check_forms);
}

static void exp_and_log_match(void **state) {
    (void)state;
    double values[27];
    for (int i = 0; i < 27; i++) {
        values[i] = 90 * generated_normal(7, i) / (1 + i);
    }
    on_every_set(check_exp_and_log, NULL, values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match),   cmocka_unit_test(rows_match),
        cmocka_unit_test(tile_dots_match),  cmocka_unit_test(second_moments_match),
        cmocka_unit_test(reductions_match), cmocka_unit_test(exp_and_log_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
