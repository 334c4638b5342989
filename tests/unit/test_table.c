#include <stdio.h>
#include <string.h>

#include "dataset/schema.h"
#include "files.h"
#include "io/chunks.h"

static void saved_forms_give_the_same_data(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        "a,y,b\n1,no,2.5\n-3,yes,4\n",
        "\xef\xbb\xbf\"a\",\"y\",\"b\"\r\n\"1\",\"no\",\"2.5\"\r\n-3,yes,4",
        "a;y;b\r1;no;2.5\r-3;yes;4\r",
        "a\ty\tb\n1\tno\t2.5\n-3\tyes\t4\n",
        "\n,,\n a , \"y\" , b \n\n 1 , no ,25e-1\n,,\n-3,\" yes\",+4\n\n",
        "a,y,b,,\n1,no,2.5,,\n-3,yes,4\n",
    };
    for (size_t k = 0; k < sizeof FORMS / sizeof *FORMS; k++) {
        steadfit_data *data = read_text(FORMS[k], "target=y", NULL);
        expect_matrix(data, 2, 2, (double[]){1, 2.5, -3, 4});
        assert_string_equal(data->schema->columns[0].name, "a");
        assert_string_equal(data->schema->columns[1].name, "b");
        assert_string_equal(data->class_names[(int)data->targets[0]], "no");
        assert_string_equal(data->class_names[(int)data->targets[1]], "yes");
        steadfit_data_free(data);
    }
}

/* Writes a quoted cell that is full of syntax. Returns its line ends. */
static int write_awkward_id(FILE *file, uint64_t *seed, const char *line_end, char id[16]) {
    int lines = 0;
    (void)fputs(" \"", file);
    for (int k = next_below(seed, 12); k > 0; k--) {
        const char byte = "a,\"\n1"[next_below(seed, 5)];
        *id++ = byte;
        lines += byte == '\n';
        (void)fprintf(file, "%s%.*s", byte == '\n' ? line_end : "", byte == '\n' ? 0 : 1, &byte);
        (void)fputs(byte == '"' ? "\"" : "", file);
    }
    *id = '\0';
    (void)fputs("\"", file);
    return lines;
}

static void random_tables_survive_any_chunks_and_threads(void **state) {
    (void)state;
    enum { ROWS = 150 };
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    static const size_t CHUNK_SIZES[] = {1, 53, 700, SF_CHUNK_BYTES};
    static const char SETTINGS[] = "format=csv target=y id=id ignore=note count=n";
    for (uint64_t trial = 0; trial < 3; trial++) {
        uint64_t seed = trial;
        char ids[ROWS][16];
        double values[ROWS];
        int lines = 2;
        FILE *file = fopen("data", "w");
        (void)fprintf(file, "id,note,\"x,%sx\",n,y%s", LINE_ENDS[trial], LINE_ENDS[trial]);
        for (int row = 0; row < ROWS; row++) {
            char text[40];
            values[row] = next_spelled_number(&seed, text);
            lines += 1 + write_awkward_id(file, &seed, LINE_ENDS[trial], ids[row]);
            (void)fprintf(file, ",5\" wide,%s,%d,%d%s", text, row % 3, row, LINE_ENDS[trial]);
        }
        assert_int_equal(fflush(file), 0);
        steadfit_data *data = NULL;
        steadfit_error error;
        for (int way = 0; way < 12; way++) {
            assert_ok(read_chunked(SETTINGS, 1 + way % 3, CHUNK_SIZES[way / 3], &data, &error),
                      &error);
            expect_matrix(data, ROWS, 1, values);
            assert_string_equal(data->schema->columns[0].name, "x,\nx");
            assert_true(data->weights_are_counts);
            for (int row = 0; row < ROWS; row++) {
                assert_string_equal(steadfit_data_row_id(data, row), ids[row]);
                assert_true(data->targets[row] == row && data->weights[row] == row % 3);
            }
            steadfit_data_free(data);
        }
        (void)fputs("a,b,1,1,1,1\na,b,c,1,1\n", file);
        assert_int_equal(fclose(file), 0);
        char expected[64];
        (void)snprintf(expected, sizeof expected, "line %d: the row has 6 cells", lines + 1);
        for (int way = 0; way < 12; way++) {
            assert_int_equal(
                read_chunked(SETTINGS, 1 + way % 3, CHUNK_SIZES[way / 3], &data, &error),
                STEADFIT_BAD_DATA);
            expect_part(error.message, expected);
        }
    }
}

static void a_model_matches_columns_by_name(void **state) {
    (void)state;
    steadfit_data *train =
        read_text("k,a,b,w,y\np,1,2,1,0\nq,3,4,2,1\n", "target=y id=k weight=w", NULL);
    steadfit_model *model = untrained_model(train, "logistic");

    steadfit_data *data = read_text("y,w,b,extra,k,a\n1,7,5,text,r,6\n", "", model);
    expect_matrix(data, 1, 2, (double[]){6, 5});
    assert_true(data->targets[0] == 1 && data->weights[0] == 7);
    assert_string_equal(steadfit_data_row_id(data, 0), "r");
    steadfit_data_free(data);

    static const char *const UNLABELLED[][2] = {
        {"b,a\n5,6\n", "no target column 'y'"},
        {"b,a,y\n5,6,\n", "the target 'y' is missing in every row"}};
    for (size_t k = 0; k < 2; k++) {
        data = read_text(UNLABELLED[k][0], "", model);
        expect_matrix(data, 1, 2, (double[]){6, 5});
        SF_SCOPED_ARENA(memory);
        const double *targets = NULL;
        steadfit_error error;
        assert_int_equal(sf_task_encode(&model->task, data, &memory, &targets, &error),
                         STEADFIT_BAD_DATA);
        expect_part(error.message, UNLABELLED[k][1]);
        steadfit_data_free(data);
    }
    expect_refusal("y,c\n1,2\n", "", model, "columns that the model needs: 'a', 'b'");
    expect_refusal("a,b,b\n1,2,3\n", "", model, "several columns are named 'b'");
    expect_refusal("a,b\n1,2\n", "id=a", model, "is a feature of the model");
    expect_refusal("1 1:2\n", "", model, "trained on a table");
    steadfit_model_free(model);
    steadfit_data_free(train);
}

static void rows_know_their_group_and_line(void **state) {
    (void)state;
    steadfit_data *data =
        read_text("g,a,y\n\n\"p\nq\",1,0\nr,2,1\n,,\n\"p\nq\",4,1\n", "target=y group=g", NULL);
    expect_matrix(data, 3, 1, (double[]){1, 2, 4});
    assert_int_equal(data->group_count, 2);
    assert_memory_equal(data->groups, ((int32_t[]){0, 1, 0}), 3 * sizeof(int32_t));
    for (int row = 0; row < 3; row++) {
        assert_int_equal(sf_data_line_at(data, row), 3 + 2 * row);
    }
    steadfit_data_free(data);
}

/* The matrix overwrites the cells until the indicators of the later rows' gaps outgrow them. */
static void a_matrix_may_outgrow_its_cells(void **state) {
    (void)state;
    enum { ROWS = 400, LEVELS = 10, COLUMNS = 2 + LEVELS };
    static double expected[ROWS][COLUMNS];
    FILE *file = fopen("data", "w");
    (void)fputs("x,c,y\n", file);
    for (int row = 0; row < ROWS; row++) {
        const bool is_gap = row >= ROWS / 2;
        (void)fprintf(file, "%s,c%d,0\n", is_gap ? "" : (const char *[]){"1", "2"}[row % 2],
                      row % LEVELS);
        expected[row][0] = is_gap ? 1.5 : 1 + row % 2;
        expected[row][1] = is_gap;
        expected[row][2 + row % LEVELS] = 1;
    }
    assert_int_equal(fclose(file), 0);
    steadfit_data *data = NULL;
    steadfit_error error;
    assert_ok(read_chunked("target=y", 1, SF_CHUNK_BYTES, &data, &error), &error);
    assert_true(sf_matrix_is_sparse(&data->x));
    expect_matrix(data, ROWS, COLUMNS, &expected[0][0]);
    steadfit_data_free(data);
}

static void bad_tables_are_explained(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"a,y\n1,2\n", "", "--target must name the column to predict: 'a', 'y'"},
        {"a,y\n1,2\n", "target=z", "no column 'z'; its columns are 'a', 'y'"},
        {"a,y\n1,2\n", "target=y ignore=a,z", "--ignore: data has no column 'z'"},
        {"a,y\n1,2\n", "target=y id=y", "another role"},
        {"a,a,y\n1,2,3\n", "target=y", "several columns are named 'a'"},
        {"a,y\n", "target=y", "has no rows"},
        {"\xe9,y\n1,2\n", "target=y", "line 1: the name '\\xe9' is not UTF-8"},
        {"a,y\n1,\xe9\n", "target=y", "line 2, column 'y': the value '\\xe9' is not UTF-8"},
        {"a,y\n1,2\n12.5kg,3\n4,5\n", "target=y",
         "line 3, column 'a': the value '12.5kg' is not a"},
        {"a,y\n1,NA\n", "target=y", "the target 'y' is missing in every row"},
        {"a,y\n1,2\n1,3\n1,4x\n", "target=y", "line 4, column 'y': the target '4x' is not a"},
        {"a,y\n1,2\n1\n", "target=y", "line 3: the row has 1 cell, and the header has 2"},
        {"a,y,\n1,2,3\n", "target=y", "line 2: column 3 holds '3', but has no name"},
        {"a,y\n1,\"2\n3,4\n", "target=y", "line 2: a quote is never closed"},
        {"a,y\n1,\"2\"3\n", "target=y", "line 2: text follows a closing quote"},
        {"w,y\n-1,2\n", "target=y weight=w", "line 2, column 'w': the value '-1' is negative"},
        {"w,y\n1.5,2\n", "target=y count=w", "is not a whole number"},
        {"w,y\n0,2\n", "target=y weight=w", "every weight is zero"},
    };
    for (size_t k = 0; k < sizeof CASES / sizeof *CASES; k++) {
        expect_refusal(CASES[k][0], CASES[k][1], NULL, CASES[k][2]);
    }
}

/* Under the sanitizers this also checks that no scan leaves its buffer. */
static void scrambled_text_reads_alike_in_any_chunks(void **state) {
    (void)state;
    static const char BYTES[] = "1111122.-e,,,\"\n\n\r  ::#q\t";
    uint64_t seed = 7;
    for (int trial = 0; trial < 3000; trial++) {
        const bool is_table = trial % 2;
        char text[40];
        char *at = stpcpy(text, is_table ? "a,y\n1,2\n" : "1 1:2\n");
        for (int k = next_below(&seed, 16); k > 0; k--) {
            *at++ = BYTES[next_below(&seed, sizeof BYTES - 1)];
        }
        write_bytes("data", text, (size_t)(at - text));
        const char *settings = is_table ? "format=csv target=y" : "format=libsvm";
        steadfit_data *data[2];
        steadfit_error errors[2];
        const steadfit_status status = read_chunked(settings, 1, 1000, &data[0], &errors[0]);
        assert_int_equal(read_chunked(settings, 1, 1 + trial % 5, &data[1], &errors[1]), status);
        if (status == STEADFIT_OK) {
            assert_int_equal(data[0]->x.rows, data[1]->x.rows);
            assert_memory_equal(data[0]->row_squares, data[1]->row_squares,
                                data[0]->x.rows * sizeof(double));
        } else {
            assert_string_equal(errors[0].message, errors[1].message);
        }
        steadfit_data_free(data[0]);
        steadfit_data_free(data[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_give_the_same_data),
        cmocka_unit_test(random_tables_survive_any_chunks_and_threads),
        cmocka_unit_test(a_model_matches_columns_by_name),
        cmocka_unit_test(rows_know_their_group_and_line),
        cmocka_unit_test(a_matrix_may_outgrow_its_cells),
        cmocka_unit_test(bad_tables_are_explained),
        cmocka_unit_test(scrambled_text_reads_alike_in_any_chunks),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
