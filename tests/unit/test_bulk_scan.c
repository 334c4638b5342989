/* The bulk scanner against strtod, and against the parsers that take a cell at a time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "io/chunks.h"
#include "kernels/kernels.h"
#include "scan/bulk.h"
#include "scan/digits.h"

#define PICK(seed, choices) ((choices)[next_below(seed, sizeof(choices) / sizeof *(choices))])

static void write_near_number(uint64_t *seed, int longest, char *text) {
    const int length = next_below(seed, longest + 1);
    for (int k = 0; k < length; k++) {
        text[k] = (char)('0' + next_below(seed, 10));
    }
    text[length] = '\0';
    if (length > 0) {
        text[next_below(seed, length)] = "....0-e /:"[next_below(seed, 10)];
        text[next_below(seed, 3) == 0 ? next_below(seed, length) : 0] =
            "---1."[next_below(seed, 5)];
    }
}

/* Halfway between two doubles, to as many digits as fit: the hardest to round. */
static void write_near_tie(uint64_t *seed, char text[25]) {
    const double below =
        ldexp((double)(next_bits(seed) >> 12 | 1ULL << 52), -3 - next_below(seed, 80));
    char all[64];
    (void)snprintf(all, sizeof all, "%.24Lf",
                   ((long double)below + nextafter(below, INFINITY)) / 2);
    (void)snprintf(text, 25, "%.*s", 24 - next_below(seed, 8), all);
}

static void numbers_have_the_bits_of_strtod(void **state) {
    (void)state;
    enum { MOST = 70, LONGEST = 26 };
    const sf_bulk_scanner *scanner = sf_bulk_scanner_for(&(sf_run){.kernels = sf_kernels_best()});
    if (scanner == NULL) {
        skip();
        return;
    }
    uint64_t seed = 1;
    int missed = 0;
    for (int trial = 0; trial < 4000; trial++) {
        const int count = SF_SHORTEST_RUN + trial % (MOST - SF_SHORTEST_RUN);
        const bool has_ties = trial % 4 == 0;
        char text[MOST * (LONGEST + 1) + SF_TEXT_PADDING] = "";
        int32_t stops[MOST + SF_SPARE_STOPS] = {-1};
        for (int k = 0; k < count; k++) {
            char *cell = text + (stops[k] + 1);
            if (has_ties) {
                write_near_tie(&seed, cell);
            } else {
                write_near_number(&seed, (int[]){8, 15, LONGEST}[trial % 3], cell);
            }
            stops[k + 1] = stops[k] + 1 + (int32_t)strlen(cell);
        }
        double values[MOST];
        const bool said_all =
            scanner->read_numbers(&(sf_cell_run){text, stops, 1, count}, '.', values, 1);
        bool are_all = true;
        for (int k = 0; k < count; k++) {
            const char *cell = text + (stops[k] + 1);
            char *end = NULL;
            const double truth = strtod(cell, &end);
            const bool is_plain = end > cell && *end == '\0' && strpbrk(cell, "e ") == NULL &&
                                  !(cell[0] == '0' && sf_is_digit(cell[1]));
            if (isnan(values[k])) {
                are_all = false;
                missed += !has_ties && is_plain && strlen(cell) <= 24 && strcspn(cell, ".") < 16;
            } else {
                assert_true(is_plain && fabs(truth) < 1e15);
                assert_memory_equal(&values[k], &truth, sizeof truth);
            }
        }
        assert_int_equal(said_all, are_all);
    }
    assert_in_range(missed, 0, 20);
}

/* Overwriting the last would make the file system write it out. */
static FILE *new_file(void) {
    (void)remove("data");
    return fopen("data", "w");
}

static void expect_same_bytes(const sf_buffer *a, const sf_buffer *b) {
    assert_int_equal(a->size, b->size);
    assert_true(a->size == 0 || memcmp(a->start, b->start, a->size) == 0);
}

/* Returns whether the file is sound. */
static bool reads_alike(const char *settings, int trial) {
    char plain[128];
    (void)snprintf(plain, sizeof plain, "kernels=portable %s", settings);
    steadfit_data *data[2];
    steadfit_error errors[2];
    const steadfit_status status = read_chunked(plain, 1, SF_CHUNK_BYTES, &data[0], &errors[0]);
    assert_int_equal(read_chunked(settings, 1 + trial % 16 / 15, 300 + 37 * (size_t)(trial % 41),
                                  &data[1], &errors[1]),
                     status);
    if (status != STEADFIT_OK) {
        assert_string_equal(errors[0].message, errors[1].message);
        return false;
    }
    const sf_storage *a = &data[0]->storage;
    const sf_storage *b = &data[1]->storage;
    expect_same_bytes(&a->values, &b->values);
    expect_same_bytes(&a->indices, &b->indices);
    expect_same_bytes(&a->offsets, &b->offsets);
    expect_same_bytes(&a->targets, &b->targets);
    expect_same_bytes(&a->lines, &b->lines);
    expect_same_bytes(&a->id_text, &b->id_text);
    assert_true(data[0]->notes == data[1]->notes || json_equal(data[0]->notes, data[1]->notes));
    steadfit_data_free(data[0]);
    steadfit_data_free(data[1]);
    return true;
}

static void tables_read_as_they_do_by_the_cell(void **state) {
    (void)state;
    static const char *const NUMBERS[] = {"1",         "-2",  "0",  "37",
                                          "123456789", "",    "NA", "\"4\"",
                                          " 5 ",       "1e3", "+7", "0.50000000000000000"};
    static const char *const WORDS[] = {"a",
                                        "\"a\"",
                                        " a",
                                        "\" b \"",
                                        "\"b,c\"",
                                        "\"\"",
                                        "",
                                        "3",
                                        "é",
                                        "\"say \"\"a\"\"\"",
                                        "\"\"\"a\"\"\"",
                                        "twenty-three bytes long",
                                        "twenty-three bytes long!",
                                        "twenty-three bytes long?"};
    static const char *const ODD[] = {
        "5\" wide", " \"a,b\"", "\"two\nlines\"", "\"a\" ", "\"a\"b", "\"",
        "a,b",      "\n",       "\xff",           "\r"};
    static const char *const EMPTY_ROWS[] = {"", ",,,,", "\"\",, ,,"};
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    uint64_t seed = 2;
    int sound = 0;
    for (int trial = 0; trial < 600; trial++) {
        FILE *file = new_file();
        (void)fputs("x,word,id,unused,y", file);
        for (int row = 0; row < 120; row++) {
            const char *end =
                next_below(&seed, 300) > 0 ? LINE_ENDS[trial % 3] : PICK(&seed, LINE_ENDS);
            (void)fprintf(file, "%s%s", end, next_below(&seed, 2) > 0 ? "6" : PICK(&seed, NUMBERS));
            for (int k = 0; k < 3; k++) {
                (void)fprintf(file, ",%s",
                              next_below(&seed, 400) > 0 ? PICK(&seed, WORDS) : PICK(&seed, ODD));
            }
            (void)fprintf(file, ",%d", row % 3);
            if (next_below(&seed, 300) == 0) {
                (void)fprintf(file, "%s%s", end, PICK(&seed, EMPTY_ROWS));
            }
        }
        assert_int_equal(fclose(file), 0);
        sound += reads_alike("separator=, target=y id=id ignore=unused", trial);
    }
    assert_in_range(sound, 200, 550);
}

static void sparse_rows_read_as_they_do_by_the_entry(void **state) {
    (void)state;
    static const char *const ENDS[] = {"\n", "\n", " \n", "\r\n", " # a:b c\n", "#\n", "\t\n"};
    static const char *const ODD[] = {" ",
                                      "\t",
                                      ":",
                                      " 7",
                                      " 0:1",
                                      " 99999999:1",
                                      " 123456789:1",
                                      " 999999999:1",
                                      " :1",
                                      " 800:",
                                      " 800:nan",
                                      " 800:1e200",
                                      " 8x:1",
                                      " 800:1:2 3",
                                      " 1:1"};
    uint64_t seed = 3;
    int sound = 0;
    for (int trial = 0; trial < 600; trial++) {
        FILE *file = new_file();
        for (int row = 0; row < 12; row++) {
            (void)fprintf(file, "%d%s", row % 2, trial % 7 == 0 ? " qid:3" : "");
            for (int k = next_below(&seed, 24), index = 0; k > 0; k--) {
                char value[40];
                (void)next_spelled_number(&seed, value);
                index += 1 + next_below(&seed, 30);
                (void)fprintf(file, " %d:%s%s", index, trial % 2 == 0 ? value : "0.25",
                              next_below(&seed, 150) > 0 ? "" : PICK(&seed, ODD));
            }
            (void)fputs(row < 11 || trial % 3 > 0 ? PICK(&seed, ENDS) : "", file);
        }
        assert_int_equal(fclose(file), 0);
        sound += reads_alike("format=libsvm", trial);
    }
    assert_in_range(sound, 200, 550);
}

static void entries_with_an_empty_half_are_refused(void **state) {
    (void)state;
    static const char *const ENTRIES[] = {" :", " 1:", " :1"};
    for (int k = 0; k < 3; k++) {
        FILE *file = new_file();
        (void)fputs("1", file);
        for (int entry = 0; entry < 40000; entry++) {
            (void)fputs(ENTRIES[k], file);
        }
        assert_int_equal(fclose(file), 0);
        assert_false(reads_alike("format=libsvm", 0));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_the_bits_of_strtod),
        cmocka_unit_test(tables_read_as_they_do_by_the_cell),
        cmocka_unit_test(sparse_rows_read_as_they_do_by_the_entry),
        cmocka_unit_test(entries_with_an_empty_half_are_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
