#include <math.h>

#include "files.h"

static steadfit_error error;

static steadfit_status from_csr(int64_t rows, const int32_t *offsets, const int64_t *indices,
                                const float *values, steadfit_data **data) {
    return steadfit_data_from_csr(rows, 3, STEADFIT_INT32, offsets, STEADFIT_INT64, indices,
                                  STEADFIT_FLOAT32, values, NULL, data, &error);
}

static void expect_failure(steadfit_status status, const char *message) {
    assert_int_not_equal(status, STEADFIT_OK);
    expect_part(error.message, message);
}

static void arrays_are_borrowed(void **state) {
    (void)state;
    const double values[] = {1, 2, 3, 4, 5, 6};
    steadfit_data *data = NULL;
    assert_ok(steadfit_data_from_dense(2, 3, STEADFIT_FLOAT64, values, NULL, &data, &error),
              &error);
    assert_ptr_equal(data->x.values, values);
    assert_null(steadfit_data_row_id(data, 0));
    expect_matrix(data, 2, 3, values);
    steadfit_data_free(data);

    assert_ok(from_csr(2, (int32_t[]){0, 0, 2}, (int64_t[]){0, 2}, (float[]){1, 1}, &data), &error);
    assert_int_equal(data->x.value_type, SF_ONES);
    steadfit_data_free(data);
}

static void repeats_are_summed_in_a_copy(void **state) {
    (void)state;
    const int64_t indices[] = {2, 0, 2, 1};
    steadfit_data *data = NULL;
    assert_ok(from_csr(2, (int32_t[]){0, 3, 4}, indices, (float[]){1, 1, 1, 1}, &data), &error);
    expect_matrix(data, 2, 3, (double[]){1, 0, 2, 0, 1, 0});
    assert_int_equal(indices[0], 2);
    steadfit_data_free(data);
}

static void bad_arrays_are_named(void **state) {
    (void)state;
    steadfit_data *data = NULL;
    const float values[] = {1, 2, 3, 4, 5, NAN};
    expect_failure(steadfit_data_from_dense(2, 3, STEADFIT_FLOAT32, values, NULL, &data, &error),
                   "row 1, column 2: the value is NaN");
    expect_failure(
        steadfit_data_from_dense(1, 1, STEADFIT_FLOAT64, (double[]){1e200}, NULL, &data, &error),
        "overflow");
    expect_failure(steadfit_data_from_dense(1LL << 40, 1LL << 40, STEADFIT_FLOAT32, values, NULL,
                                            &data, &error),
                   "no array holds");
    expect_failure(steadfit_data_from_dense(0, 3, STEADFIT_FLOAT32, values, NULL, &data, &error),
                   "no rows");
    expect_failure(steadfit_data_from_dense(1, 3, STEADFIT_INT32, values, NULL, &data, &error),
                   "value_type");
    expect_failure(from_csr(2, (int32_t[]){0, 2, 1}, (int64_t[]){0, 1}, values, &data),
                   "offsets[2] is 1");
    expect_failure(from_csr(2, (int32_t[]){0, 1, 2}, (int64_t[]){0, 3}, values, &data),
                   "row 1: the index 3 is outside the 3 columns");
    expect_failure(from_csr(1, (int32_t[]){0, 2}, (int64_t[]){1, -1}, values, &data), "index -1");
    assert_null(data);
}

static void bad_targets_and_weights_change_nothing(void **state) {
    (void)state;
    const double pair[] = {1, 2};
    steadfit_data *data = NULL;
    assert_ok(steadfit_data_from_dense(2, 1, STEADFIT_FLOAT64, pair, NULL, &data, &error), &error);
    assert_ok(steadfit_data_set_targets(data, pair, &error), &error);
    assert_ok(steadfit_data_set_weights(data, pair, true, &error), &error);
    expect_failure(steadfit_data_set_targets(data, (double[]){0, INFINITY}, &error), "row 1");
    expect_failure(
        steadfit_data_set_classes(data, (int32_t[]){0, 1}, 1, (const char *[]){"a"}, &error),
        "code 1");
    expect_failure(
        steadfit_data_set_classes(data, (int32_t[]){0, 0}, 1, (const char *[]){"\xe9"}, &error),
        "UTF-8");
    expect_failure(steadfit_data_set_weights(data, (double[]){1, -1}, false, &error), "negative");
    expect_failure(steadfit_data_set_weights(data, (double[]){1, 0.5}, true, &error), "whole");
    expect_failure(steadfit_data_set_weights(data, (double[]){0, 0}, false, &error), "is zero");
    assert_memory_equal(data->targets, pair, sizeof pair);
    assert_memory_equal(data->weights, pair, sizeof pair);
    steadfit_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_are_borrowed),
        cmocka_unit_test(repeats_are_summed_in_a_copy),
        cmocka_unit_test(bad_arrays_are_named),
        cmocka_unit_test(bad_targets_and_weights_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
