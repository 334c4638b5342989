#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/schema.h"
#include "files.h"
#include "io/chunks.h"
#include "scan/digits.h"

static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
static const size_t CHUNK_SIZES[] = {1, 37, 1000, SF_CHUNK_BYTES};

static void expect_rows(const char *text, const steadfit_model *model, int64_t rows,
                        int64_t columns, const double *values) {
    steadfit_data *data = read_text(text, "", model);
    expect_matrix(data, rows, columns, values);
    steadfit_data_free(data);
}

static void numbers_have_the_bits_of_strtod(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 300000; trial++) {
        char text[40 + SF_TEXT_PADDING];
        memset(text, next_below(&seed, 256), sizeof text);
        const double expected = next_spelled_number(&seed, text);
        const char *end = text + strlen(text);
        double value = 0;
        assert_ptr_equal(sf_scan_padded_number(text, end, '.', &value), end);
        assert_memory_equal(&value, &expected, sizeof value);
    }
}

static void write_random_row(FILE *file, uint64_t *seed, int percent_full, int columns,
                             double *row) {
    const int shift = next_below(seed, 2) * next_below(seed, columns);
    for (int k = 0; k < columns; k++) {
        const int column = (k + shift) % columns;
        if (column == columns - 1 || next_below(seed, 100) < percent_full) {
            char text[40];
            row[column] = next_spelled_number(seed, text);
            (void)fprintf(file, "%s%d:%s", next_below(seed, 9) ? " " : "\t ", column + 1, text);
        }
    }
    (void)fputs(next_below(seed, 5) ? "" : " # 1:2", file);
}

static void random_files_survive_any_chunks_and_threads(void **state) {
    (void)state;
    enum { ROWS = 60, COLUMNS = 90 };
    for (int trial = 0; trial < 6; trial++) {
        uint64_t seed = (uint64_t)trial;
        double values[ROWS * COLUMNS] = {0};
        FILE *file = fopen("data", "w");
        for (int row = 0; row < ROWS; row++) {
            const char *line_end = LINE_ENDS[trial % 3];
            (void)fprintf(file, "%s%s%d qid:%d", next_below(&seed, 7) ? "" : line_end,
                          row == 0 ? "" : line_end, row, -row);
            write_random_row(file, &seed, trial < 3 ? 20 : 90, COLUMNS,
                             &values[(size_t)row * COLUMNS]);
        }
        assert_int_equal(fclose(file), 0);
        for (int way = 0; way < 12; way++) {
            steadfit_data *data = NULL;
            steadfit_error error;
            assert_ok(read_chunked("format=libsvm group=qid", 1 + way % 3, CHUNK_SIZES[way / 3],
                                   &data, &error),
                      &error);
            expect_matrix(data, ROWS, COLUMNS, values);
            assert_int_equal(sf_matrix_is_sparse(&data->x), trial < 3);
            for (int row = 0; row < ROWS; row++) {
                assert_true(data->targets[row] == row && data->groups[row] == row);
            }
            steadfit_data_free(data);
        }
    }
}

static void large_arrays_keep_their_values_as_they_grow(void **state) {
    (void)state;
    enum { ROWS = 80000, COLUMNS = 10 };
    FILE *file = fopen("data", "w");
    for (int row = 0; row < ROWS; row++) {
        (void)fputs("1", file);
        for (int column = 0; column < COLUMNS; column++) {
            if (column != row % COLUMNS) {
                (void)fprintf(file, " %d:%d", column, row + column);
            }
        }
        (void)fputs("\n", file);
    }
    assert_int_equal(fclose(file), 0);
    steadfit_data *data = NULL;
    steadfit_error error;
    assert_ok(read_chunked("", 2, SF_CHUNK_BYTES, &data, &error), &error);
    assert_false(sf_matrix_is_sparse(&data->x));
    for (int k = 0; k < ROWS * COLUMNS; k++) {
        const int row = k / COLUMNS;
        const int column = k % COLUMNS;
        assert_true(value_at(data, row, column) == (column == row % COLUMNS ? 0 : row + column));
    }
    steadfit_data_free(data);
}

static void the_first_bad_line_is_reported(void **state) {
    (void)state;
    for (int trial = 0; trial < 6; trial++) {
        FILE *file = fopen("data", "w");
        for (int line = 1; line <= 300; line++) {
            const char *text = line % 5 == 0 ? "" : "1 1:2";
            if (line >= 123) {
                text = (line + trial) % 2 ? "1 1:x" : "x 1:1";
            }
            (void)fprintf(file, "%s%s", text, LINE_ENDS[trial % 3]);
        }
        assert_int_equal(fclose(file), 0);
        for (int way = 0; way < 12; way++) {
            steadfit_data *data = NULL;
            steadfit_error error;
            assert_int_equal(
                read_chunked("format=libsvm", 1 + way % 3, CHUNK_SIZES[way / 3], &data, &error),
                STEADFIT_BAD_DATA);
            expect_part(error.message, "data, line 123: ");
        }
    }
}

static void the_model_fixes_the_base_and_the_width(void **state) {
    (void)state;
    steadfit_data *from_zero = read_text("1 0:5 2:6\n-1 1:7\n", "", NULL);
    steadfit_data *from_one = read_text("1 1:5 3:6\n-1 2:7\n", "", NULL);
    expect_matrix(from_zero, 2, 3, (double[]){5, 0, 6, 0, 7, 0});
    expect_matrix(from_one, 2, 3, (double[]){5, 0, 6, 0, 7, 0});
    steadfit_model *zero = untrained_model(from_zero, "logistic");
    steadfit_model *one = untrained_model(from_one, "logistic");
    expect_rows("1 1:4\n", zero, 1, 3, (double[]){0, 4, 0});
    expect_rows("1 1:4\n", one, 1, 3, (double[]){4, 0, 0});
    expect_rows("1 9:1 3:4 4:1\n1 5:1\n1 1:2\n", one, 3, 3, (double[]){0, 0, 4, 0, 0, 0, 2, 0, 0});
    expect_rows("2:4\n? 1:3\n", one, 2, 3, (double[]){0, 4, 0, 3, 0, 0});
    expect_refusal("1 1:1\n1 0:4\n", "", one, "line 2: found the index 0");
    expect_refusal("a,b\n1,2\n", "", one, "is a table");
    steadfit_model_free(zero);
    steadfit_model_free(one);
    steadfit_data_free(from_zero);
    steadfit_data_free(from_one);
}

static void odd_but_valid_lines_are_read(void **state) {
    (void)state;
    expect_rows("\xef\xbb\xbf# a, b\n\n1\n  \n-1 2:3#x\n1 # 1:1", NULL, 3, 2,
                (double[]){0, 0, 0, 3, 0, 0});
    expect_rows("1 0000000001:.5 2:-5. 3:1e-999 4:0\n", NULL, 1, 4, (double[]){0.5, -5, 0, 0});
    steadfit_data *data = read_text("1 qid:12345678901234567 1:1 9:1\n\n1 qid:12345678901234568\n"
                                    "1 qid:12345678901234567\n",
                                    "group=qid", NULL);
    assert_memory_equal(data->groups, ((int32_t[]){0, 1, 0}), 3 * sizeof(int32_t));
    assert_int_equal(sf_data_line_at(data, 1), 3);
    assert_int_equal(data->x.value_type, SF_ONES);
    steadfit_data_free(data);
}

static void bad_lines_are_explained(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", "data is empty"},
        {"\n# nothing\n", "data has no rows"},
        {"1 3:1 2:1 3:0\n", "line 1: the index 3 is repeated"},
        {"1 1:1\n1 2\n", "line 2: expected index:value, and found '2'"},
        {"1 1:1\n1 1: 2\n", "line 2: the value in '1:' is missing"},
        {"1 1:1\n1 1:", "line 2: the value in '1:' is missing"},
        {"1 1:nan\n", "'1:nan' is missing or NaN"},
        {"1 1:-inf\n", "infinite"},
        {"1 1:1e999\n", "infinite"},
        {"1 1:1,5\n", "'1:1,5' is not a number"},
        {"1 1:2:3\n", "is not a number"},
        {"1 1:-\n", "is not a number"},
        {"1 1:\x1b\xff\n", "'1:\\x1b\\xff'"},
        {"1 -1:1\n", "not a whole number"},
        {"1 1000000000000000000:1\n", "past the limit"},
        {"1 134217728:1\n", "past the limit of 134217727"},
        {"1 qid:9223372036854775808 1:1\n", "fits 64 bits"},
        {"1 1:1\nnan 1:1\n", "line 2: the label 'nan' is missing"},
        {"1 1:1\n1:1\n", "line 2: the label '' is missing"},
        {"1,2 1:1\n", "line 1: the label '1,2' has a comma"},
        {"\xff\xfe"
         "1",
         "UTF-16"},
    };
    for (size_t k = 0; k < sizeof CASES / sizeof *CASES; k++) {
        expect_refusal(CASES[k][0], "", NULL, CASES[k][1]);
    }
    expect_refusal("1 1:1\n", "target=y", NULL, "--target is for tables");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_the_bits_of_strtod),
        cmocka_unit_test(random_files_survive_any_chunks_and_threads),
        cmocka_unit_test(large_arrays_keep_their_values_as_they_grow),
        cmocka_unit_test(the_first_bad_line_is_reported),
        cmocka_unit_test(the_model_fixes_the_base_and_the_width),
        cmocka_unit_test(odd_but_valid_lines_are_read),
        cmocka_unit_test(bad_lines_are_explained),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
