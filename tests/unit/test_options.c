#include "check.h"

#include <math.h>
#include <string.h>

#include "base/report.h"
#include "options/table.h"

static void test_defaults(void **state) {
    (void)state;
    const steadfit_options *defaults = sf_options_or_defaults(NULL);
    assert_true(isnan(defaults->objective.lambda) && isnan(defaults->solving.tolerance));
    assert_close(defaults->objective.threshold.probability, 0.5, 0);
    assert_null(defaults->objective.loss);
    assert_true(sf_options_run(NULL, NULL).threads >= 1);
}

static void test_every_row_is_sound(void **state) {
    (void)state;
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        const sf_option *option = at.option;
        assert_ptr_equal(sf_option_find(option->name), option);
        assert_true(option->commands != 0 && option->help != NULL);
        assert_true((option->placeholder == NULL) == (option->kind == &sf_switch_option));
        assert_true(option->excludes == NULL || sf_option_find(option->excludes) != NULL);
        if (option->initial != NULL) {
            steadfit_error error;
            steadfit_options *options = steadfit_options_create();
            assert_ok(steadfit_options_set(options, option->name, option->initial, &error), &error);
            steadfit_options_free(options);
        }
    }
}

static void test_values_reach_their_fields_and_the_settings(void **state) {
    (void)state;
    static const char *const PAIRS[][2] = {
        {"lambda", "0.25"}, {"target", "first"}, {"target", "größe"},      {"loss", "hinge"},
        {"scale", "none"},  {"seed", "7"},       {"no-intercept", "true"}, {"threads", "3"},
    };
    steadfit_error error;
    steadfit_options *options = steadfit_options_create();
    for (size_t i = 0; i < sizeof PAIRS / sizeof *PAIRS; i++) {
        assert_ok(steadfit_options_set(options, PAIRS[i][0], PAIRS[i][1], &error), &error);
    }
    assert_close(options->objective.lambda, 0.25, 0);
    assert_string_equal(options->reading.target, "größe");
    assert_ptr_equal(options->objective.loss, sf_loss_find("hinge"));
    assert_int_equal(options->objective.scale, SF_SCALE_NONE);
    assert_int_equal(options->solving.seed, 7);
    assert_true(options->objective.no_intercept);
    assert_int_equal(sf_options_run(options, NULL).threads, 3);

    json_t *settings = sf_options_to_json(options);
    json_t *expected = json_loads("{\"target\": \"größe\", \"loss\": \"hinge\", \"lambda\": 0.25,"
                                  "\"no-intercept\": true, \"scale\": \"none\", \"seed\": 7}",
                                  0, NULL);
    assert_true(json_equal(settings, expected));
    json_decref(settings);
    json_decref(expected);
    steadfit_options_free(options);
}

static void test_bad_values_are_named_and_change_nothing(void **state) {
    (void)state;
    static const char *const PAIRS[][2] = {
        {"lambda", "-1"},   {"lambda", "nan"},      {"lambda", "inf"},
        {"lambda", ""},     {"lambda", "0,5"},      {"lambda", "1e999"},
        {"C", "1"},         {"threshold", "1"},     {"threads", "0"},
        {"threads", "1.5"}, {"seed", "-1"},         {"seed", "99999999999999999999"},
        {"loss", "log"},    {"kernels", "sse"},     {"no-intercept", "yes"},
        {"target", "\xff"}, {"unheard-of", "true"},
    };
    steadfit_error error;
    steadfit_options *options = steadfit_options_create();
    assert_ok(steadfit_options_set(options, "lambda", "2", &error), &error);
    for (size_t i = 0; i < sizeof PAIRS / sizeof *PAIRS; i++) {
        assert_int_equal(steadfit_options_set(options, PAIRS[i][0], PAIRS[i][1], &error),
                         STEADFIT_BAD_ARGUMENT);
        assert_non_null(strstr(error.message, PAIRS[i][0]));
    }
    assert_close(options->objective.lambda, 2, 0);
    assert_int_equal(json_object_size(options->given), 1);
    steadfit_options_free(options);
}

static void test_report_paths(void **state) {
    (void)state;
    steadfit_error error;
    steadfit_report *report = NULL;
    json_t *root = json_loads("{\"a\": [{\"b\": 1.5}, true, null, \"x\"]}", 0, NULL);
    assert_ok(sf_report_create(root, &report, &error), &error);
    assert_close(steadfit_report_number(report, "a.0.b"), 1.5, 0);
    assert_close(steadfit_report_number(report, "a.1"), 1, 0);
    assert_string_equal(steadfit_report_text(report, "a.3"), "x");
    static const char *const ABSENT[] = {"", "a.", "a.2", "a.4", "a.b", "a.-1", "a.0.b.c", "z.0"};
    for (size_t i = 0; i < sizeof ABSENT / sizeof *ABSENT; i++) {
        assert_true(isnan(steadfit_report_number(report, ABSENT[i])));
        assert_null(steadfit_report_text(report, ABSENT[i]));
    }
    steadfit_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_every_row_is_sound),
        cmocka_unit_test(test_values_reach_their_fields_and_the_settings),
        cmocka_unit_test(test_bad_values_are_named_and_change_nothing),
        cmocka_unit_test(test_report_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
