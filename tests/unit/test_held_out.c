/* Held-out scores against brute force: a fit from scratch on a matrix that lacks the rows. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "study.h"

static const char *const LOSSES[] = {"logistic",      "softmax", "hinge",
                                     "squared-hinge", "squared", "huber"};

enum { LOSS_COUNT = 6 };

static void expect_exact(study *s, int storage) {
    study_fit(s, storage, SF_AUDIT);
    const sf_held_out *result = study_measure(s);
    /* Wide rows are separable, so any small lambda gives hinge the hard margin. At this one the
     * brute force is not lost in rounding. */
    if (strcmp(s->loss, "hinge") == 0 && s->rows.columns > s->rows.rows) {
        s->lambda = fmax(s->lambda, 1e-4);
    }
    const double error = study_relative_error(s, result, 2);
    /* At a tiny lambda F is near its floor for rounding, for the brute force too. */
    if (result->method != SF_HELD_OUT_EXACT || !(error < (s->lambda < 1e-8 ? 3e-3 : 1e-4))) {
        fail_msg("%s, lambda %g, %d x %d, kind %d, intercept %d: %s, error %g", s->loss, s->lambda,
                 (int)s->rows.rows, (int)s->rows.columns, s->kind, s->intercept, result->how,
                 error);
    }
    study_release(s);
}

/* Hinge's free intercept need not be unique, so hinge goes without. */
static bool takes_intercept(int loss, int variant) {
    return variant % 3 != 0 && strcmp(LOSSES[loss], "hinge") != 0;
}

static void small_problems_are_exact(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int variant = 0; variant < 8; variant++) {
            const bool wide = variant >= 4;
            s = (study){generate(LOSSES[loss], wide ? 24 : 40, wide ? 60 : 5, 0.6, variant),
                        LOSSES[loss], 0.03, takes_intercept(loss, variant),
                        .kind = (weighing)(variant % 4)};
            expect_exact(&s, (loss + variant) % GENERATED_STORAGES);
        }
    }
}

/* A tiny lambda, with a row whose leverage is all but 1, duplicate rows, or separable classes. */
static void hard_problems_are_exact(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int variant = 0; variant < 4; variant++) {
            const bool wide = variant == 3;
            s = (study){generate(LOSSES[loss], wide ? 16 : 36, wide ? 30 : 4, 1, 3), LOSSES[loss],
                        variant == 2 ? 1e-6 : 1e-9, takes_intercept(loss, 1), .kind = PLAIN};
            double *x = s.rows.x;
            for (int64_t i = 0; i < s.rows.rows && !wide; i++) {
                x[i * 4] = variant == 0 ? i == 6 : x[i * 4];
                x[i * 4 + 1] =
                    variant == 2 ? (float)(s.rows.y[i] + x[i * 4 + 1] / 16) : x[i * 4 + 1];
                if (variant == 1 && i % 3 == 1) {
                    memcpy(x + i * 4, x + (i - 1) * 4, 4 * sizeof *x);
                    s.rows.y[i] = s.rows.y[i - 1];
                }
            }
            expect_exact(&s, 2 * (variant % 2));
        }
    }
}

static void least_squares_is_exact_with_dependent_columns(void **state) {
    (void)state;
    static study s;
    for (int kind = PLAIN; kind <= GROUPS; kind++) {
        s = (study){generate("squared", 40, 5, 0.7, 1), "squared", 0, true, .kind = (weighing)kind};
        for (int64_t i = 0; i < 40; i++) {
            s.rows.x[i * 5] = 2 * s.rows.x[i * 5 + 1];
        }
        expect_exact(&s, 2);
    }
}

static void newton_steps_are_close_and_called_approximate(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int kind = PLAIN; kind <= GROUPS && strcmp(LOSSES[loss], "hinge") != 0;
             kind += GROUPS) {
            s = (study){generate(LOSSES[loss], 400, 5, 0.8, 2), LOSSES[loss], 0.01, true,
                        .kind = (weighing)kind};
            study_fit(&s, 2, SF_SURVEY);
            const sf_held_out *result = study_measure(&s);
            const bool squared = strcmp(s.loss, "squared") == 0;
            assert_int_equal(result->method, squared ? SF_HELD_OUT_EXACT : SF_HELD_OUT_APPROXIMATE);
            assert_true(study_relative_error(&s, result, 20) < (squared ? 1e-6 : 0.2));
            study_release(&s);
        }
    }
}

static void hutchinson_comes_near_and_reports_its_error(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 2; variant++) {
        const char *loss = variant == 0 ? "logistic" : "squared";
        s = (study){
            generate(loss, 60, 90, 0.2, 4), loss, 0.05, true, .kind = variant == 0 ? PLAIN : COUNTS,
            .estimator = "hutchinson"};
        study_fit(&s, 2, SF_AUDIT);

        const sf_held_out *result = study_measure(&s);
        const double error = study_relative_error(&s, result, 1);
        assert_true(error > 0.01 && error < 0.45);
        assert_true(result->checked >= 6 && result->check_score_rms > 1e-3 &&
                    result->check_score_rms < 0.5);
        study_release(&s);
    }
}

/* With as many folds as groups, cross-validation is leave-one-group-out. */
static void folds_keep_groups_whole(void **state) {
    (void)state;
    static study s;
    s = (study){generate("squared", 30, 4, 0.8, 5),
                "squared",
                0.1,
                true,
                .kind = GROUPS,
                .estimator = "k-fold"};
    study_fit(&s, 0, SF_AUDIT);
    const sf_held_out *result = study_measure(&s);
    assert_int_equal(result->method, SF_HELD_OUT_K_FOLD);
    assert_true(study_relative_error(&s, result, 1) < 1e-5);
    study_release(&s);
}

static void moves_match_refits(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 4; variant++) {
        const int64_t d = variant % 2 == 0 ? 4 : 50;
        const char *loss = variant < 2 ? "squared" : "hinge";
        s = (study){generate(loss, 24, d, 0.8, 6), loss, 0.2, false,
                    .kind = variant == 0 ? GROUPS : PLAIN};
        study_fit(&s, 0, SF_AUDIT);
        const sf_held_out *result = study_measure(&s);
        int64_t row = 0;
        for (int64_t i = 0; i < 24; i++) {
            row = result->influences[i] > result->influences[row] ? i : row;
        }
        double change[50];
        assert_ok(sf_validator_coefficient_changes(s.validator, 1, &row, change), &s.error);
        steadfit_model *model = study_fit_without(&s, row);
        for (int64_t j = 0; j < d; j++) {
            assert_close(s.fit.solution.coefficients[j] + change[j],
                         steadfit_model_weights(model)[j], variant < 2 ? 1e-8 : 2e-3);
        }
        /* Influence is the rise of the summed objective. */
        sf_passes passes = sf_passes_create(s.fit.problem.design, 1, &s.rows.memory);
        sf_point refitted = {.coefficients = (double *)steadfit_model_weights(model)};
        sf_problem_evaluate(&s.fit.problem, &passes, &refitted);
        assert_close(result->influences[row],
                     s.fit.problem.total_weight * (refitted.objective - s.fit.solution.objective),
                     1e-4);
        steadfit_model_free(model);
        study_release(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems_are_exact),
        cmocka_unit_test(hard_problems_are_exact),
        cmocka_unit_test(least_squares_is_exact_with_dependent_columns),
        cmocka_unit_test(newton_steps_are_close_and_called_approximate),
        cmocka_unit_test(hutchinson_comes_near_and_reports_its_error),
        cmocka_unit_test(folds_keep_groups_whole),
        cmocka_unit_test(moves_match_refits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
