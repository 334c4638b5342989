#include "check.h"

#include <math.h>
#include <stdlib.h>

#include "linalg/statistics.h"
#include "model/metrics.h"

enum { ROWS = 400, TRIALS = 1000 };

static double normal(unsigned short seed[3]) {
    const double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

static void assert_same(sf_estimate a, sf_estimate b) {
    assert_close(a.value, b.value, 1e-12);
    assert_close(a.low, b.low, 1e-12);
    assert_close(a.high, b.high, 1e-12);
}

static sf_estimate auc_of(const sf_sample *sample, const double *scores, const double *labels) {
    SF_SCOPED_ARENA(memory);
    const sf_tally tally = sf_tally_of(sample, scores, labels, &memory);
    return sf_auc(&tally, &memory);
}

static void estimate_all(const sf_sample *sample, const double *scores, const double *labels,
                         sf_estimate results[5]) {
    steadfit_error error;
    results[0] = sf_mean_loss(sample, scores);
    results[1] = sf_rate(sample, labels);
    results[2] = auc_of(sample, scores, labels);
    assert_ok(sf_rmse_and_r2(sample, false, scores, labels, &results[3], &results[4], &error),
              &error);
}

static void test_counts_equal_copies(void **state) {
    (void)state;
    const double scores[] = {0.1, 0.4, 0.4, 0.9, 7, 0.6};
    const double labels[] = {0, 1, 0, 1, 0, 0};
    const double counts[] = {2, 1, 1, 3, 0, 1};
    const double copied_scores[] = {0.1, 0.1, 0.4, 0.4, 0.9, 0.9, 0.9, 0.6};
    const double copied_labels[] = {0, 0, 1, 0, 1, 1, 1, 0};
    sf_estimate counted[5];
    sf_estimate copied[5];
    estimate_all(&(sf_sample){6, counts, .counts = counts}, scores, labels, counted);
    estimate_all(&(sf_sample){8, .weights = NULL}, copied_scores, copied_labels, copied);
    for (int i = 0; i < 5; i++) {
        assert_same(counted[i], copied[i]);
    }
    assert_close(copied[2].value, 14.5 / 16, 1e-15);
}

static void test_what_a_sample_cannot_give_is_nan(void **state) {
    (void)state;
    const double scores[] = {1, 2, 3, 4};
    sf_estimate results[5];
    estimate_all(&(sf_sample){4, .weights = NULL}, scores, (double[]){0, 0, 1, 1}, results);
    assert_true(results[2].value == 1 && isnan(results[2].low));
    estimate_all(&(sf_sample){3, .weights = NULL}, scores, (double[]){1, 1, 1}, results);
    assert_true(isnan(results[2].value) && isnan(results[4].value));
    estimate_all(&(sf_sample){1, .weights = NULL}, scores, (double[]){0}, results);
    assert_true(results[0].value == 1 && isnan(results[0].high));
}

/* Each truth is known in closed form. The rows have unequal weights. */
static void test_intervals_cover_the_truth_as_often_as_they_claim(void **state) {
    (void)state;
    const double truths[] = {1, 0.3, (1 + erf(0.5)) / 2, 1, 0.5};
    unsigned short seed[3] = {1, 2, 3};
    int covered[5] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double weights[ROWS], labels[ROWS], scores[ROWS], signals[ROWS], targets[ROWS];
        double losses[ROWS];
        for (int i = 0; i < ROWS; i++) {
            weights[i] = 100 * erand48(seed);
            labels[i] = erand48(seed) < 0.3;
            signals[i] = normal(seed);
            scores[i] = signals[i] + labels[i];
            targets[i] = signals[i] + normal(seed);
            losses[i] = signals[i] * signals[i];
        }
        const sf_sample sample = {ROWS, .weights = weights};
        sf_estimate found[5] = {sf_mean_loss(&sample, losses), sf_rate(&sample, labels)};
        steadfit_error error;
        found[2] = auc_of(&sample, scores, labels);
        assert_ok(sf_rmse_and_r2(&sample, false, signals, targets, &found[3], &found[4], &error),
                  &error);
        for (int i = 0; i < 5; i++) {
            covered[i] += found[i].low <= truths[i] && truths[i] <= found[i].high;
        }
    }
    for (int i = 0; i < 5; i++) {
        assert_in_range(covered[i], 925, 970);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counts_equal_copies),
        cmocka_unit_test(test_what_a_sample_cannot_give_is_nan),
        cmocka_unit_test(test_intervals_cover_the_truth_as_often_as_they_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
