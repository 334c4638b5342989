/* A category's levels, and the Schur complement that they allow, against the plain Hessian. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "linalg/schur.h"
#include "solvers/smooth/inverse_hessian.h"
#include "study.h"

enum { LEVELS = 300 };

/* Dense columns, then skewed levels, then more. Some rows have no level, and some levels no row. */
static generated with_levels(const char *loss, int64_t before, int64_t after) {
    const int64_t d = before + LEVELS + after;
    generated rows = generate(loss, 700, d, 1, (uint64_t)d);
    for (int64_t i = 0; i < rows.rows; i++) {
        const int64_t level = i % 11 == 0 ? -1 : (int64_t)(LEVELS * pow(sf_random_unit(5, i), 3));
        for (int64_t k = 0; k < LEVELS; k++) {
            rows.x[i * d + before + k] = k == level ? 1 + (double)(i % 3) / 2 : 0;
        }
    }
    return rows;
}

static void levels_are_found_unless_a_row_has_two(void **state) {
    (void)state;
    generated rows = with_levels("squared", 3, 2);
    const sf_matrix dense = generated_matrix(&rows, 0);
    assert_int_equal(sf_find_one_hot_block(&dense).count, 0);
    /* The last row gets a pair of columns; the run then starts after one or ends before the other.
     */
    static const int64_t CASES[][4] = {
        {0, 1, 3, LEVELS}, {3, 200, 4, LEVELS - 1}, {50, 290, 3, 287}, {120, 180, 0, 0}};
    double *last = rows.x + (rows.rows - 1) * rows.columns;
    for (int k = 0; k < 4; k++) {
        memset(last, 0, (size_t)rows.columns * sizeof *last);
        last[CASES[k][0]] = last[CASES[k][1]] = 1;
        const sf_matrix x = generated_matrix(&rows, 2 + k);
        assert_int_equal(sf_find_one_hot_block(&x).first, CASES[k][2]);
        assert_int_equal(sf_find_one_hot_block(&x).count, CASES[k][3]);
    }
    sf_arena_release(&rows.memory);
}

static void expect_same_inverse(const sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    sf_design design = *validator->problem.design;
    design.levels.count = 0;
    sf_problem plain = validator->problem;
    plain.design = &design;
    sf_hessian triangle = {.problem = &plain};
    assert_int_equal(sf_hessian_update(&triangle, (sf_hessian_plan){.sample = INFINITY},
                                       validator->point.curvatures),
                     STEADFIT_OK);
    const int64_t size = sf_problem_size(&plain);
    double *wanted = SF_NEW(&memory, double, (size * size));
    double *found = SF_NEW(&memory, double, (size * size));
    sf_factor_invert(&triangle, wanted);
    sf_factor_invert(&validator->hessian, found);
    for (int64_t at = 0; at < size * size; at++) {
        assert_true(fabs(found[at] - wanted[at]) < 1e-10 / plain.penalty.lambda);
    }
    sf_arena_release(&triangle.memory);
}

/* The brute force is on dense rows, which have no levels. */
static void schur_complements_agree_with_triangles_and_refits(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 6; variant++) {
        const char *loss = variant == 1 || variant == 2 ? "logistic" : "squared";
        s = (study){
            with_levels(loss, variant % 2 == 1 ? 3 : 0, variant < 4 ? 30 * (variant % 3) : 0), loss,
            1e-3, variant != 0 && variant != 5, .kind = (weighing)(variant % 4)};
        study_fit(&s, 2 + variant % 4, SF_AUDIT);
        const sf_held_out *result = study_measure(&s);
        assert_non_null(s.validator->hessian.schur);
        expect_same_inverse(s.validator);
        const bool exact = result->method == SF_HELD_OUT_EXACT;
        assert_true(exact || result->method == SF_HELD_OUT_BRACKETED);
        assert_true(study_relative_error(&s, result, 139) < (exact ? 1e-5 : 0.05));
        study_release(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_are_found_unless_a_row_has_two),
        cmocka_unit_test(schur_complements_agree_with_triangles_and_refits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
