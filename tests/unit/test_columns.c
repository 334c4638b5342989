#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/schema.h"
#include "files.h"
#include "scan/cell_scan.h"

enum { ROWS = 40000, COLUMNS = 5, LEVELS = 20000 };

static double numbers[2][ROWS];
static int32_t codes[3][ROWS];
static char names[ROWS][16];
static const char *levels[ROWS];

/* A number with gaps, a target with gaps, and text with few, many and all different levels. */
static void write_table(void) {
    uint64_t seed = 1;
    FILE *file = fopen("data", "w");
    (void)fputs("x,y,few,many,all\n", file);
    for (int row = 0; row < ROWS; row++) {
        (void)snprintf(names[row], sizeof names[row], row % 4 == 1 ? "%d" : "level %d", row);
        levels[row] = names[row];
    }
    for (int row = 0; row < ROWS; row++) {
        for (int k = 0; k < 2; k++) {
            numbers[k][row] = next_below(&seed, 9) == 0 ? NAN : next_below(&seed, 9999) / 7.0;
        }
        codes[0][row] = next_below(&seed, 5) - 1;
        codes[1][row] = next_below(&seed, LEVELS);
        codes[2][row] = row;
        (void)fprintf(file, "%.17g,%.17g,%s,%s,%s\n", numbers[0][row], numbers[1][row],
                      codes[0][row] < 0 ? "" : names[codes[0][row]], names[codes[1][row]],
                      names[row]);
    }
    assert_int_equal(fclose(file), 0);
}

static void expect_same(const steadfit_data *data, const steadfit_data *other) {
    /* Only a file has a dialect. */
    data->schema->separator = other->schema->separator = 0;
    data->schema->mark = other->schema->mark = 0;
    json_t *schemas[] = {sf_schema_to_json(data->schema), sf_schema_to_json(other->schema)};
    assert_true(json_equal(schemas[0], schemas[1]) && json_equal(data->notes, other->notes));
    json_decref(schemas[0]);
    json_decref(schemas[1]);
    const size_t entries = (size_t)sf_matrix_entries(&data->x);
    assert_int_equal(entries, sf_matrix_entries(&other->x));
    assert_memory_equal(data->x.values, other->x.values, entries * sizeof(double));
    assert_memory_equal(data->x.indices, other->x.indices, entries * sizeof(int32_t));
    assert_memory_equal(data->targets, other->targets, (size_t)data->x.rows * sizeof(double));
}

static void columns_and_files_give_the_same_data(void **state) {
    (void)state;
    write_table();
    const steadfit_column columns[COLUMNS] = {{.name = "x", .numbers = numbers[0]},
                                              {.name = "y", .numbers = numbers[1]},
                                              {"few", NULL, codes[0], levels, 4},
                                              {"many", NULL, codes[1], levels, LEVELS},
                                              {"all", NULL, codes[2], levels, ROWS}};
    steadfit_options *options = options_from("target=y");
    steadfit_data *built = NULL;
    steadfit_error error;
    assert_ok(steadfit_data_from_columns(ROWS, COLUMNS, columns, options, NULL, &built, &error),
              &error);
    assert_true(sf_matrix_is_sparse(&built->x) && sf_schema_is_learned(built->schema));
    assert_true(built->schema->columns[2].marks_others);
    assert_int_equal(built->schema->columns[3].kind, SF_COLUMN_FREE_TEXT);
    assert_int_equal(sf_data_source_rows(built), ROWS);
    for (int64_t row = 0; row < built->x.rows; row++) {
        assert_true(built->targets[row] == numbers[1][sf_data_position(built, row)]);
    }
    for (int threads = 1; threads <= 3; threads++) {
        steadfit_data *read = NULL;
        assert_ok(read_chunked("target=y", threads, 20000, &read, &error), &error);
        expect_same(built, read);
        steadfit_data_free(read);
    }
    steadfit_data_free(built);

    numbers[0][7] = INFINITY;
    numbers[1][7] = 1;
    assert_int_equal(steadfit_data_from_columns(ROWS, 2, columns, options, NULL, &built, &error),
                     STEADFIT_BAD_DATA);
    expect_part(error.message, "row 7, column 'x': the value 'inf' is infinite");
    codes[0][0] = 4;
    assert_int_equal(steadfit_data_from_columns(ROWS, 3, columns, options, NULL, &built, &error),
                     STEADFIT_BAD_ARGUMENT);
    steadfit_options_free(options);
}

/* They share its levels. A sanitizer would see any use after the free. */
static void rows_may_outlive_the_model_that_they_were_read_with(void **state) {
    (void)state;
    write_table();
    const steadfit_column columns[] = {{.name = "y", .numbers = numbers[1]},
                                       {"few", NULL, codes[0], levels, 4}};
    steadfit_options *options = options_from("target=y");
    steadfit_data *data[2] = {NULL};
    steadfit_model *models[2] = {NULL};
    steadfit_error error;
    double scores[2][3];
    assert_ok(steadfit_data_from_columns(500, 2, columns, options, NULL, data, &error), &error);
    for (int k = 0; k < 2; k++) {
        assert_ok(steadfit_fit(data[0], NULL, &models[k], NULL, &error), &error);
    }
    assert_ok(steadfit_data_from_columns(3, 1, columns + 1, NULL, models[0], &data[1], &error),
              &error);
    for (int k = 0; k < 2; k++) {
        assert_ok(steadfit_predict(models[k], data[1], NULL, NULL, scores[k], NULL, &error),
                  &error);
        steadfit_model_free(models[k]);
    }
    assert_memory_equal(scores[0], scores[1], sizeof scores[0]);
    assert_string_equal(data[1]->schema->columns[0].levels[0], "1");
    steadfit_data_free(data[0]);
    steadfit_data_free(data[1]);
    steadfit_options_free(options);
}

static void short_numbers_have_the_bits_of_strtod(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int trial = 0; trial < 200000; trial++) {
        char text[64] = "-";
        const size_t sign = (size_t)(trial % 2);
        const int length = 1 + next_below(&seed, 15);
        for (size_t k = sign; k < 40; k++) {
            text[k] = (char)('0' + next_below(&seed, 10));
        }
        text[sign + (size_t)next_below(&seed, 20) + (length == 1)] = '.';
        text[sign + (size_t)length] = ';';
        const double expected = strtod(text, NULL);
        double value = 0;
        const bool is_code = text[0] == '0' && sf_is_digit(text[1]);
        assert_int_equal(sf_read_short_number((sf_cell){text, sign + (size_t)length}, '.', &value),
                         !is_code);
        if (!is_code) {
            assert_memory_equal(&value, &expected, sizeof value);
        }
        text[sign + (size_t)next_below(&seed, length)] = "/:x "[trial % 4];
        assert_false(sf_read_short_number((sf_cell){text, sign + (size_t)length}, '.', &value));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_and_files_give_the_same_data),
        cmocka_unit_test(rows_may_outlive_the_model_that_they_were_read_with),
        cmocka_unit_test(short_numbers_have_the_bits_of_strtod),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
