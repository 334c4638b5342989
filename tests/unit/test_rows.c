/* The walks over rows, and the products of panels. */
#include "base/random.h"
#include "check.h"
#include "linalg/panels.h"

static void walks_visit_each_row_once_and_in_order(void **state) {
    (void)state;
    const sf_matrix x = {.rows = 100};
    for (int64_t count = 0; count < 30; count++) {
        const sf_range rows = {5, count};
        int64_t next = rows.first;
        SF_FOR_EACH_ROW (row, &x, rows) {
            assert_int_equal(row, next++);
        }
        assert_int_equal(next, rows.first + count);
        next = rows.first;
        SF_FOR_EACH_BLOCK (block, &x, rows, 7) {
            assert_int_equal(block.first, next);
            next += block.count;
            assert_true(block.count == 7 || next == rows.first + count);
        }
        assert_int_equal(next, rows.first + count);
    }
}

enum { ITEMS = 1000, PARTS = 3 };

static void note_block(const void *context, sf_range block, int part) {
    int *visits = *(int *const *)context;
    for (int64_t i = block.first; i < block.first + block.count; i++) {
        visits[i] += 1 + part;
    }
}

static bool refuse(void *context, const char *stage, double done) {
    (void)context;
    (void)stage;
    (void)done;
    return false;
}

static void blocks_cover_fixed_parts_and_stop_when_cancelled(void **state) {
    (void)state;
    int *visits = (int[ITEMS]){0};
    const sf_blocking blocking = {ITEMS, 16, PARTS, 1e9};
    assert_int_equal(
        sf_for_each_block(&(sf_run){.threads = PARTS}, blocking, note_block, (void *)&visits),
        STEADFIT_OK);
    for (int i = 0; i < ITEMS; i++) {
        assert_int_equal(visits[i], 1 + (i >= 333) + (i >= 666));
    }
    visits = (int[ITEMS]){0};
    const sf_run cancelled = {.threads = PARTS, .monitor = refuse};
    assert_int_equal(sf_for_each_block(&cancelled, blocking, note_block, (void *)&visits),
                     STEADFIT_CANCELLED);
    assert_int_equal(visits[16], 0);
}

/* Small whole numbers make every sum exact, in single precision too. */
static void panel_products_are_the_plain_sums(void **state) {
    (void)state;
    enum { ROWS = 9, WIDTH = 6, FIRST = 4 };
    double values[ROWS][WIDTH];
    float floats[ROWS][WIDTH];
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < WIDTH; j++) {
            values[i][j] = floats[i][j] = (float)(sf_random_below((uint64_t)i, j, 19) - 9);
        }
    }
    double outer[WIDTH][WIDTH] = {{0}};
    float single[WIDTH][WIDTH] = {{0}};
    sf_add_outer_products(&(sf_matrix){ROWS, WIDTH, SF_DOUBLES, .values = values}, -1, outer);
    sf_add_outer_products(&(sf_matrix){ROWS, WIDTH, SF_FLOATS, .values = floats}, 1, single);
    for (int a = 0; a < WIDTH; a++) {
        for (int b = 0; b < WIDTH; b++) {
            double sum = 0;
            for (int i = 0; i < ROWS && b <= a; i++) {
                sum += values[i][a] * values[i][b];
            }
            assert_true(outer[a][b] == -sum && single[a][b] == sum);
        }
    }
    double inner[ROWS - FIRST][ROWS] = {{0}};
    sf_add_inner_products((sf_panel){(double *)values, WIDTH - 1, WIDTH},
                          (sf_range){FIRST, ROWS - FIRST}, 1, (double *)inner, ROWS);
    for (int a = FIRST; a < ROWS; a++) {
        for (int b = 0; b < ROWS; b++) {
            double sum = 0;
            for (int j = 0; j < WIDTH - 1 && b <= a; j++) {
                sum += values[a][j] * values[b][j];
            }
            assert_true(inner[a - FIRST][b] == sum);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_visit_each_row_once_and_in_order),
        cmocka_unit_test(blocks_cover_fixed_parts_and_stop_when_cancelled),
        cmocka_unit_test(panel_products_are_the_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
