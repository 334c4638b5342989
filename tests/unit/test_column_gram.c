/* The Gram matrix of copied columns, by tiles and by panels. */
#include <math.h>

#include "check.h"
#include "generated.h"
#include "linalg/gram.h"
#include "options/options.h"

enum { ROWS = 2100, COLUMNS = 3 * SF_TILE + 5, OLD_COLUMNS = SF_TILE + 3 };

typedef struct fixture {
    generated rows;
    sf_matrix x;
    steadfit_error error;
    sf_run run;
    sf_design design;
    sf_column_store store;
    sf_column_copy copies[COLUMNS];
    double weights[ROWS];
    double *triangle;
} fixture;

static int set_up(void **state) {
    static fixture made;
    made.rows = generate("squared", ROWS, COLUMNS, 0.1, 1);
    for (int64_t i = 0; i < ROWS; i++) {
        made.rows.x[i * COLUMNS + 2] = 1 + (double)(i % 4);
        made.rows.x[i * COLUMNS + 3] = 0;
        made.weights[i] = (double)(i % 3) / ROWS;
    }
    made.x = generated_matrix(&made.rows, 2);
    steadfit_options *options = options_like("threads=1");
    made.run = sf_options_run(options, &made.error);
    steadfit_options_free(options);
    made.design = (sf_design){.run = &made.run, .x = &made.x};
    int64_t listed[COLUMNS];
    for (int64_t j = 0; j < COLUMNS; j++) {
        listed[j] = j;
    }
    assert_ok(sf_column_store_start(&made.store, &made.design), &made.error);
    assert_ok(sf_column_store_add(&made.store, COLUMNS, listed), &made.error);
    for (int64_t j = 0; j < COLUMNS; j++) {
        made.copies[j] = *made.store.copies[j];
    }
    made.triangle = SF_NEW(&made.rows.memory, double, sf_packed_start(COLUMNS));
    *state = &made;
    return 0;
}

static int tear_down(void **state) {
    fixture *made = *state;
    sf_arena_release(&made->store.memory);
    sf_arena_release(&made->rows.memory);
    return 0;
}

/* The cost is so high that every thread takes part, and every piece of work polls. */
static steadfit_status fill(fixture *made, int64_t first, int64_t count, bool rough) {
    const sf_gram_plan plan = {&made->design, made->copies, first, count, rough, 1e12};
    return sf_column_gram(plan, made->weights, made->triangle);
}

static void expect_plain_sums(const fixture *made, double tolerance) {
    for (int64_t a = 0; a < COLUMNS; a++) {
        for (int64_t b = 0; b <= a; b++) {
            double sum = 0;
            for (int64_t i = 0; i < ROWS; i++) {
                const double *row = made->rows.x + i * COLUMNS;
                sum += made->weights[i] * row[a] * row[b];
            }
            assert_close(made->triangle[sf_packed_start(a) + b], sum, tolerance * (1 + fabs(sum)));
        }
    }
}

static void a_matrix_that_grows_matches_plain_sums(void **state) {
    fixture *made = *state;
    made->run.threads = 2;
    for (int rough = 0; rough < 2; rough++) {
        assert_ok(fill(made, 0, OLD_COLUMNS, rough), &made->error);
        assert_ok(fill(made, OLD_COLUMNS, COLUMNS, rough), &made->error);
        expect_plain_sums(made, rough ? 1e-4 : 1e-12);
    }
}

static bool cancel_once(void *calls, const char *stage, double done) {
    (void)stage;
    (void)done;
    return ++*(int *)calls != 2;
}

static void a_monitor_need_cancel_only_once(void **state) {
    fixture *made = *state;
    int calls = 0;
    made->run.threads = 1;
    made->run.monitor = cancel_once;
    made->run.monitor_context = &calls;
    for (int rough = 0; rough < 2; rough++) {
        calls = 0;
        assert_int_equal(fill(made, 0, COLUMNS, rough), STEADFIT_CANCELLED);
        assert_int_equal(calls, 2);
    }
    made->run.monitor = NULL;
    made->run.monitor_context = NULL;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_that_grows_matches_plain_sums),
        cmocka_unit_test(a_monitor_need_cancel_only_once),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
