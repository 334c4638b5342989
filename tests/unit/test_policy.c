/* The model of processor cycles has no say in how rows are held out. The linker sends the library's
 * calls of two of its costs through the functions here. */
#include <stdatomic.h>

#include "check.h"
#include "study.h"

static double cost_scale = 1;
static atomic_long cost_calls;

double real_pass_cost(const sf_design *design, int32_t outputs) __asm__("__real_sf_pass_cost");
double scaled_pass_cost(const sf_design *design, int32_t outputs) __asm__("__wrap_sf_pass_cost");
double real_cholesky_cost(int64_t size) __asm__("__real_sf_cholesky_cost");
double scaled_cholesky_cost(int64_t size) __asm__("__wrap_sf_cholesky_cost");

double scaled_pass_cost(const sf_design *design, int32_t outputs) {
    cost_calls++;
    return cost_scale * real_pass_cost(design, outputs);
}

double scaled_cholesky_cost(int64_t size) {
    return cost_scale * real_cholesky_cost(size);
}

typedef struct choice {
    const char *loss;
    int64_t rows;
    int64_t columns;
    const char *estimator;
    sf_effort effort;
    sf_held_out_method method;
} choice;

static const choice CHOICES[] = {
    {"logistic", 80, 5, "refit", SF_AUDIT, SF_HELD_OUT_EXACT},
    {"logistic", 4000, 12, "refined-alo", SF_AUDIT, SF_HELD_OUT_BRACKETED},
    {"logistic", 300, 40, "alo", SF_SURVEY, SF_HELD_OUT_APPROXIMATE},
    {"squared", 40, 90, "refined-alo", SF_AUDIT, SF_HELD_OUT_EXACT},
    {"softmax", 50, 4, "refit", SF_AUDIT, SF_HELD_OUT_EXACT},
    {"hinge", 60, 4, "refit", SF_AUDIT, SF_HELD_OUT_EXACT},
    {"hinge", 60, 4, "k-fold", SF_SURVEY, SF_HELD_OUT_K_FOLD},
    {"hinge", 4000, 12, "k-fold", SF_AUDIT, SF_HELD_OUT_K_FOLD}};

static void the_cost_of_a_pass_changes_no_method(void **state) {
    (void)state;
    static const double SCALES[] = {1, 1e-5, 1e5};
    static study s;
    for (size_t k = 0; k < sizeof CHOICES / sizeof *CHOICES; k++) {
        const choice *wanted = &CHOICES[k];
        for (int scale = 0; scale < 3; scale++) {
            cost_scale = SCALES[scale];
            cost_calls = 0;
            s = (study){generate(wanted->loss, wanted->rows, wanted->columns, 0.9, 1), wanted->loss,
                        0.01, false, .kind = PLAIN};
            study_fit(&s, 0, wanted->effort);
            const sf_held_out *result = study_measure(&s);
            assert_true(cost_calls > 0);
            assert_string_equal(result->estimator, wanted->estimator);
            assert_int_equal(result->method, wanted->method);
            study_release(&s);
        }
    }
}

static bool factors(sf_dimensions shape, sf_effort effort) {
    shape.outputs = shape.outputs > 0 ? shape.outputs : 1;
    shape.units = shape.rows;
    shape.unit_rows = 1;
    return sf_policy_takes_alo(&shape, sf_alo_operations(&shape, NULL, effort), effort);
}

static sf_dimensions dense(double rows, double columns) {
    return (sf_dimensions){.rows = rows, .columns = columns, .nonzeros = rows * columns};
}

static sf_dimensions sparse(double columns) {
    return (sf_dimensions){.rows = 1e5, .columns = columns, .nonzeros = 2e6};
}

/* The sizes that docs/leave-one-out.md gives. */
static void the_hessian_is_factored_as_the_manual_says(void **state) {
    (void)state;
    assert_true(factors(sparse(2000), SF_SURVEY) && !factors(sparse(4000), SF_SURVEY));
    assert_true(factors(sparse(7000), SF_AUDIT) && !factors(sparse(8000), SF_AUDIT));
    assert_true(factors(dense(1e5, 2000), SF_SURVEY) && factors(dense(1e5, 4000), SF_AUDIT));
    sf_dimensions ridge = sparse(15000);
    ridge.quadratic = true;
    assert_true(factors(ridge, SF_AUDIT));
    sf_dimensions softmax = dense(6e4, 785);
    softmax.outputs = 10;
    assert_false(factors(softmax, SF_AUDIT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cost_of_a_pass_changes_no_method),
        cmocka_unit_test(the_hessian_is_factored_as_the_manual_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
