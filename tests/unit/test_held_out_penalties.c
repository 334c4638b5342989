/* Held-out scores under a penalty of blocks and with offsets, against
 * a solve from nothing for each row. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "objective/penalties/blocks.h"
#include "study.h"

enum { ROWS = 150, COLUMNS = 6 };

/* First differences of three coefficients, which leave their common level free, and the same with
 * a ridge. */
static const double DIFFERENCES[] = {1, -1, 0, -1, 2, -1, 0, -1, 1};
static const double DEFINITE[] = {1.2, -1, 0, -1, 2.2, -1, 0, -1, 1.2};

static void solve(const sf_problem *problem, sf_solution *solution, steadfit_error *error) {
    const sf_stopping stopping = sf_stopping_for(problem, 1e-15);
    memset(solution->coefficients, 0, (COLUMNS + 1) * sizeof(double));
    assert_ok(sf_solve(problem, &stopping, NULL, solution), error);
}

static void refit_each_row(sf_problem problem, double *truths, steadfit_error *error) {
    double coefficients[COLUMNS + 1];
    double scores[ROWS];
    double weights[ROWS];
    problem.weights = weights;
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < ROWS; i++) {
            weights[i] = i != row;
        }
        solve(&problem, &(sf_solution){.coefficients = coefficients, .scores = scores}, error);
        truths[row] = scores[row];
    }
}

/* The error of the scores, as a share of their true moves. */
static double expect_method(study *s, const char *estimator, sf_held_out_method method,
                            const double *truths) {
    sf_held_out_request request = {.problem = &s->fit.problem};
    assert_ok(sf_estimator_find(estimator, &request.estimator, &s->error), &s->error);
    sf_validator_free(s->validator);
    assert_ok(sf_validator_create(&request, SF_AUDIT, &s->validator), &s->error);
    const sf_held_out *result = study_measure(s);
    assert_int_equal(result->method, method);
    double losses[ROWS];
    double slopes[ROWS];
    sf_problem_losses(request.problem, (sf_range){0, ROWS}, truths, losses, slopes, NULL);
    double errors = 0;
    double moves = 0;
    double loss = 0;
    for (int i = 0; i < ROWS; i++) {
        const double offset = request.problem->offsets[i];
        errors += pow(result->scores[i] - truths[i], 2);
        moves += pow(s->fit.solution.scores[i] - truths[i], 2);
        loss += losses[i] / ROWS;
        assert_true(method != SF_HELD_OUT_BRACKETED ||
                    (result->scores[i] + offset > 0) == (truths[i] + offset > 0));
    }
    assert_true(method != SF_HELD_OUT_BRACKETED ||
                (result->loss_low <= loss && loss <= result->loss_high));
    return sqrt(errors / moves);
}

static void blocks_and_offsets_are_held_out_like_a_ridge(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 4; variant++) {
        const bool squared = variant % 2 == 0;
        const char *loss = squared ? "squared" : "logistic";
        s = (study){generate(loss, ROWS, COLUMNS, 0.8, variant), loss, 0.05, true, .kind = PLAIN};
        study_fit(&s, variant, SF_AUDIT);
        double offsets[ROWS];
        for (int i = 0; i < ROWS; i++) {
            offsets[i] = 2 * sf_random_unit(7, i) - 1;
        }
        sf_penalty_block parts[] = {
            {.size = 3, .factor = 4, .matrix = variant < 2 ? DEFINITE : DIFFERENCES},
            {.size = 3, .factor = 0.5}};
        const sf_penalty_blocks blocks = {2, parts};
        assert_ok(sf_penalty_blocks_decompose(&s.run, &blocks, &s.rows.memory), &s.error);
        s.fit.problem.penalty.blocks = &blocks;
        s.fit.problem.offsets = offsets;
        solve(&s.fit.problem, &s.fit.solution, &s.error);
        double truths[ROWS];
        refit_each_row(s.fit.problem, truths, &s.error);

        assert_true(expect_method(&s, "refit", SF_HELD_OUT_EXACT, truths) < 1e-4);
        const sf_held_out_method refined = squared ? SF_HELD_OUT_EXACT : SF_HELD_OUT_BRACKETED;
        assert_true(expect_method(&s, "refined-alo", refined, truths) < (squared ? 1e-6 : 0.05));
        assert_true(expect_method(&s, "hutchinson", SF_HELD_OUT_APPROXIMATE, truths) < 0.45);
        study_release(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_and_offsets_are_held_out_like_a_ridge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
