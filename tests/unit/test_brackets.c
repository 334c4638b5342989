/* The brackets around held-out scores, and the sums that tighten them, against brute force. */
#include <math.h>
#include <string.h>

#include "base/ranking.h"
#include "check.h"
#include "linalg/statistics.h"
#include "study.h"
#include "validate/brackets.h"
#include "validate/cross_leverages.h"

/* Takes each row's Newton step from a point this far short of the optimum. */
static void step_near_optimum(study *s, double miss) {
    sf_validator *validator = s->validator;
    memcpy(validator->point.coefficients, s->fit.solution.coefficients,
           (size_t)sf_problem_size(&validator->problem) * sizeof(double));
    validator->point.coefficients[0] += miss;
    sf_problem_evaluate(&validator->problem, &validator->passes, &validator->point);
    assert_ok(sf_optimum_accept(validator, false), &s->error);
    assert_ok(sf_alo(validator, INFINITY), &s->error);
}

/* Returns the median width of the brackets, as a share of the true move. */
static double expect_within(const study *s, const sf_brackets *brackets, const double *truths) {
    SF_SCOPED_ARENA(memory);
    double shares[STUDY_MOST_ROWS];
    int64_t count = 0;
    for (int64_t i = 0; i < s->rows.rows; i++) {
        const double low = fmin(brackets->nearest[i], brackets->farthest[i]);
        const double high = fmax(brackets->nearest[i], brackets->farthest[i]);
        const double move = fabs(truths[i] - s->fit.solution.scores[i]);
        if (s->weights[i] > 0) {
            assert_true(truths[i] >= low - 1e-7 && truths[i] <= high + 1e-7);
            shares[count] = (high - low) / move;
            count += move > 0.03;
        }
    }
    return sf_rank(count, shares, &memory)[count / 2].value;
}

static void brackets_hold_the_true_scores(void **state) {
    (void)state;
    enum { ROWS = 120, COLUMNS = 6 };
    static study s;
    double narrowing = 0;
    for (int variant = 0; variant < 12; variant++) {
        s = (study){generate("logistic", ROWS, COLUMNS, 0.8, variant), "logistic",
                    variant < 6 ? 1e-3 : 0.03, variant % 2 == 0, .kind = (weighing)(variant % 3)};
        study_fit(&s, variant % GENERATED_STORAGES, SF_AUDIT);
        double truths[ROWS + 2] = {0};
        for (int64_t i = 0; i < ROWS; i++) {
            study_brute_force(&s, i, truths + i);
        }
        for (int short_of_it = 0; short_of_it < 2; short_of_it++) {
            step_near_optimum(&s, 0.01 * short_of_it);
            sf_error_bounds bounds = sf_error_bounds_create(s.validator, &s.rows.memory);
            assert_ok(sf_bracket(s.validator, &bounds.brackets), &s.error);
            assert_true(bounds.brackets.proven);
            const double before = expect_within(&s, &bounds.brackets, truths);
            assert_ok(sf_tighten_widest(&bounds), &s.error);
            const double after = expect_within(&s, &bounds.brackets, truths);
            assert_true(after <= before && after < (short_of_it ? 2 : 0.5));
            narrowing += after / before / 24;
        }
        study_release(&s);
    }
    assert_true(narrowing < 0.8); /* with so few columns a step does move most rows far */
}

static sf_cross_leverages plain_sums(const study *s, const sf_watched *watched, int64_t row) {
    SF_SCOPED_ARENA(memory);
    const sf_validator *validator = s->validator;
    const int64_t width = sf_problem_size(&validator->problem);
    const sf_packer packer = sf_packer_create(validator->problem.design, &memory);
    double *direction = SF_NEW(&memory, double, width);
    double *other = SF_NEW(&memory, double, width);
    sf_pack_row(&packer, row, 1, false, direction);
    sf_hessian_solve(&validator->hessian, direction);
    sf_cross_leverages sums = {0};
    for (const int64_t *j = watched->rows; j < watched->rows + watched->count; j++) {
        sf_pack_row(&packer, *j, *j != row, false, other);
        const double move = fabs(validator->problem.loss.kernels->dot(width, other, direction));
        const double curvature = validator->point.curvatures[*j] / (double)s->rows.rows;
        sums.squares += curvature * pow(move, 2);
        sums.rooted += curvature * pow(move, 2) * sqrt(validator->forms[*j]);
        sums.cubes += curvature * pow(move, 3);
        sums.fourths += curvature * pow(move, 4);
        sums.largest = fmax(sums.largest, move);
    }
    for (int64_t j = 0; j < s->rows.columns; j++) {
        sums.penalty += s->lambda * pow(direction[j], 2);
    }
    return sums;
}

static void expect_just_above(double high, double low) {
    assert_true(high >= low * (1 - 1e-10) && high <= low * 1.01);
}

/* Whatever the storage and the precision, and with a column too large for floats to serve. */
static void cross_leverages_bound_their_sums(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 2 * GENERATED_STORAGES; variant++) {
        s = (study){generate("logistic", 900, 40, 0.5, 1), "logistic", 1e-3, true, .kind = PLAIN};
        for (int64_t i = 0; i < s.rows.rows && variant % 2 == 1; i++) {
            s.rows.x[i * 40] *= 0x1p20;
        }
        study_fit(&s, variant / 2, SF_AUDIT);
        step_near_optimum(&s, 0);
        const sf_watched watched = sf_watch_rows(s.validator, &s.rows.memory);
        assert_in_range(watched.count, 100, 800);
        const int64_t units[] = {watched.rows[0], 7, 8, 450, 899};
        sf_cross_leverages found[5];
        assert_ok(sf_find_cross_leverages(s.validator, &watched, 5, units, found), &s.error);
        for (int k = 0; k < 5; k++) {
            const sf_cross_leverages plain = plain_sums(&s, &watched, units[k]);
            expect_just_above(plain.squares, found[k].squares);
            expect_just_above(found[k].rooted, plain.rooted);
            expect_just_above(found[k].cubes, plain.cubes);
            expect_just_above(found[k].fourths, plain.fourths);
            expect_just_above(found[k].largest, plain.largest);
            expect_just_above(found[k].penalty, plain.penalty);
        }
        study_release(&s);
    }
}

/* Every row near the cut is checked, and a sample of the rest. */
static void refined_alo_decides_every_class(void **state) {
    (void)state;
    static study s;
    s = (study){generate("logistic", 2500, 12, 0.9, 0),
                "logistic",
                1e-4,
                true,
                .kind = PLAIN,
                .estimator = "refined-alo"};
    study_fit(&s, 0, SF_AUDIT);
    const sf_held_out *result = study_measure(&s);
    assert_int_equal(result->method, SF_HELD_OUT_BRACKETED);
    assert_true(result->loss_high - result->loss_low <= 0.01 * result->loss_low);
    sf_moments loss;
    assert_ok(sf_held_out_loss(&s.fit, result, &loss), &s.error);
    assert_true(result->loss_low <= loss.mean && loss.mean <= result->loss_high);
    for (int64_t i = 0; i < s.rows.rows; i++) {
        double truth[3] = {0};
        if (fabs(result->scores[i]) < 0.02) {
            study_brute_force(&s, i, truth);
            assert_int_equal(truth[0] > 0, result->scores[i] > 0);
        }
    }
    assert_true(study_relative_error(&s, result, 100) < 0.01);
    study_release(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brackets_hold_the_true_scores),
        cmocka_unit_test(cross_leverages_bound_their_sums),
        cmocka_unit_test(refined_alo_decides_every_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
