/* What rests on a sample of the rows: importance-sampled sums, and the gap with a free intercept.
 */
#include <float.h>
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "generated.h"
#include "linalg/sampling.h"
#include "objective/duality.h"
#include "solvers/solver.h"

enum { ROWS = 1500, COLUMNS = 4, MOST_OUTPUTS = 3, MOST_SIZE = (COLUMNS + 1) * MOST_OUTPUTS };

static void sampling_twice_keeps_every_rows_expected_weight(void **state) {
    (void)state;
    enum { COUNT = 60, KEYS = 20000, FIRST_SIZE = 30, SECOND_SIZE = 10 };
    const sf_matrix x = {.rows = COUNT};
    double means[COUNT] = {0};
    double kept = 0;
    for (uint64_t key = 0; key < KEYS; key++) {
        int64_t rows[2][COUNT];
        double factors[COUNT];
        for (int i = 0; i < COUNT; i++) {
            factors[i] = i % 7 == 0 ? 0 : 1 + i % 4;
        }
        sf_weighted_rows first = {COUNT, rows[0], factors};
        sf_importance_sample(&(sf_run){.threads = 3}, &x, NULL, FIRST_SIZE, sf_random(1, key),
                             &first);
        sf_weighted_rows second = {first.count, rows[1], factors};
        sf_importance_sample(&(sf_run){.threads = 3}, &x, first.rows, SECOND_SIZE,
                             sf_random(2, key), &second);
        for (int64_t k = 0; k < second.count; k++) {
            means[second.rows[k]] += second.weights[k] / KEYS;
        }
        kept += (double)second.count / KEYS;
    }
    assert_true(fabs(kept - SECOND_SIZE) < 0.1);
    for (int i = 0; i < COUNT; i++) {
        assert_true(i % 7 == 0 ? means[i] == 0 : fabs(means[i] / (1 + i % 4) - 1) < 0.1);
    }
}

static void any_number_of_threads_draws_the_same_sample(void **state) {
    (void)state;
    enum { COUNT = 40001, SIZE = 3000 };
    static int64_t rows[2][COUNT];
    static double weights[2][COUNT];
    const sf_matrix x = {.rows = COUNT};
    sf_weighted_rows samples[2];
    for (int k = 0; k < 2; k++) {
        for (int i = 0; i < COUNT; i++) {
            weights[k][i] = sf_random_unit(0, (uint64_t)i);
        }
        samples[k] = (sf_weighted_rows){COUNT, rows[k], weights[k]};
        sf_importance_sample(&(sf_run){.threads = 1 + 4 * k}, &x, NULL, SIZE, 1, &samples[k]);
    }
    assert_in_range(samples[0].count, SIZE - 200, SIZE + 200);
    assert_int_equal(samples[1].count, samples[0].count);
    assert_memory_equal(rows[1], rows[0], (size_t)samples[0].count * sizeof **rows);
    assert_memory_equal(weights[1], weights[0], (size_t)samples[0].count * sizeof **weights);
}

/* At points around the optimum. */
static void check_gaps(const sf_problem *problem) {
    static double scores[ROWS * MOST_OUTPUTS];

    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    const int64_t penalised = sf_problem_penalised(problem);
    double optimum[MOST_SIZE] = {0};
    sf_solution best = {.coefficients = optimum, .scores = scores};
    const sf_stopping goal = {.tolerance = 1e-14, .max_passes = 200};
    assert_int_equal(sf_solve(problem, &goal, "newton", &best), STEADFIT_OK);

    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    int beyond_gradient = 0;
    for (uint64_t trial = 0; trial < 30; trial++) {
        double coefficients[MOST_SIZE];
        double gradient[MOST_SIZE];
        for (int64_t j = 0; j < size; j++) {
            const double reach = j < penalised ? 3e-5 * (double)(trial % 3 * (trial % 10)) : 1e-3;
            coefficients[j] = optimum[j] + reach * generated_normal(trial, j);
        }
        sf_point point = {coefficients, scores, gradient, NULL, 0};
        sf_problem_evaluate(problem, &passes, &point);
        const double excess = point.objective - best.objective;
        double bound = 0;
        assert_int_equal(sf_dual_bound_at_scores(problem, &passes, scores, &bound), STEADFIT_OK);
        const double gap = point.objective - bound;
        assert_true(excess <= gap + 4 * DBL_EPSILON * best.objective &&
                    gap < 0.01 * best.objective);
        beyond_gradient += excess > problem->loss.kernels->dot(size, gradient, gradient) /
                                        (2 * problem->penalty.lambda);
    }
    assert_true(beyond_gradient > 0); /* so a gap that ignored the intercept would have failed */
}

static void the_gap_with_a_free_intercept_is_true(void **state) {
    (void)state;
    static const char *const LOSSES[] = {"logistic", "softmax", "squared-hinge", "squared",
                                         "huber"};
    static double weights[ROWS];
    static double squares[ROWS];
    double total = 0;
    for (int i = 0; i < ROWS; i++) {
        total += weights[i] = i % 3;
    }
    steadfit_error error;
    const sf_run run = {.threads = 1, .kernels = sf_kernels_best(), .error = &error};
    for (int trial = 0; trial < 10; trial++) {
        const char *name = LOSSES[trial / 2];
        generated made = generate(name, ROWS, COLUMNS, 1, (uint64_t)trial);
        const sf_matrix x = {.rows = ROWS, .columns = COLUMNS, .values = made.x};
        run.kernels->row_squares(&x, (sf_range){0, ROWS}, squares);
        sf_design design = {.run = &run, .x = &x, .row_squares = squares, .intercept = true};
        assert_ok(sf_design_adapt(&design, NULL, true, trial % 2 == 1, &made.memory), &error);
        const sf_loss_kind *kind = sf_loss_find(name);
        check_gaps(&(sf_problem){
            .design = &design,
            .loss = {kind, kind->task == SF_MANY_CLASSES ? MOST_OUTPUTS : 1, 0.5, run.kernels, 0},
            .targets = made.y,
            .weights = trial % 2 == 1 ? weights : NULL,
            .total_weight = trial % 2 == 1 ? total : ROWS,
            .penalty.lambda = 5,
            .penalty.free_intercept = true});
        sf_arena_release(&made.memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampling_twice_keeps_every_rows_expected_weight),
        cmocka_unit_test(any_number_of_threads_draws_the_same_sample),
        cmocka_unit_test(the_gap_with_a_free_intercept_is_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
