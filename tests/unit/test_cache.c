#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "io/cache/cache.h"
#include "io/cache/format.h"
#include "options/options.h"

static steadfit_error error;

static const char TABLE[] = "id,x,colour,y,w,g\n"
                            "a,1.5,red,yes,1,p\n"
                            "b,,blue,no,2,p\n"
                            "c,3,red,,1,q\n"
                            "d,4,blue,no,0.5,r\n"
                            "\n"
                            "e,-1,red,yes,3,q\n"
                            "f,7,blue,,1,q\n";
static const char TABLE_SETTINGS[] = "target=y id=id weight=w group=g";

static const char *const SOURCES[][2] = {
    {TABLE, TABLE_SETTINGS},
    {"1 qid:4 1:0.5 9:2\n# none\n-1 qid:2\n1 qid:4 3:-1 4:1e-200\n", "group=qid"},
    {"cat 0:1 5:1\ndog 2:1\n", ""},
    {"0.5 1:2 2:3\n1.5 1:4 2:5\n2.5 2:1 1:1\n", ""},
    {"1\n2\n", ""},
};

static void convert(const char *settings) {
    steadfit_options *options = options_from(settings);
    assert_ok(steadfit_convert("data", "cache", options, NULL, NULL, &error), &error);
    steadfit_options_free(options);
}

static steadfit_status map_share(int part, int parts, steadfit_data **data) {
    const sf_run run = sf_options_run(NULL, &error);
    json_t *description = NULL;
    *data = sf_data_create("cache");
    const steadfit_status status =
        sf_cache_map(&run, "cache", (sf_cache_shard){part, parts}, *data, &description);
    json_decref(description);
    return status;
}

static bool can_map(int part, int parts) {
    steadfit_data *data = NULL;
    const steadfit_status status = map_share(part, parts, &data);
    steadfit_data_free(data);
    assert_true(status == STEADFIT_OK || status == STEADFIT_BAD_DATA);
    return status == STEADFIT_OK;
}

static void expect_same_row(const steadfit_data *share, int64_t row, const steadfit_data *whole,
                            int64_t same) {
    for (int64_t j = 0; j < whole->x.columns; j++) {
        assert_true(value_at(share, row, j) == value_at(whole, same, j));
    }
    assert_true(share->row_squares[row] == whole->row_squares[same]);
    assert_true(share->targets[row] == whole->targets[same]);
    assert_true(whole->weights == NULL || share->weights[row] == whole->weights[same]);
    assert_true(whole->groups == NULL || share->groups[row] == whole->groups[same]);
    assert_int_equal(sf_data_line_at(share, sf_data_position(share, row)),
                     sf_data_line_at(whole, sf_data_position(whole, same)));
    if (steadfit_data_row_id(whole, same) != NULL) {
        assert_string_equal(steadfit_data_row_id(share, row), steadfit_data_row_id(whole, same));
    }
}

static void shares_hold_the_rows_of_the_source(void **state) {
    (void)state;
    for (size_t k = 0; k < sizeof SOURCES / sizeof *SOURCES; k++) {
        steadfit_data *whole = read_text(SOURCES[k][0], SOURCES[k][1], NULL);
        convert(SOURCES[k][1]);
        for (int parts = 1; parts <= 6; parts++) {
            int64_t rows = 0;
            int64_t source_rows = 0;
            for (int part = 0; part < parts; part++) {
                steadfit_data *share = NULL;
                assert_ok(map_share(part, parts, &share), &error);
                assert_int_equal(share->x.columns, whole->x.columns);
                assert_int_equal(share->x.value_type, whole->x.value_type);
                assert_int_equal(share->class_name_count, whole->class_name_count);
                for (int64_t row = 0; row < share->x.rows; row++) {
                    expect_same_row(share, row, whole, rows++);
                }
                source_rows += sf_data_source_rows(share);
                steadfit_data_free(share);
            }
            assert_int_equal(rows, whole->x.rows);
            assert_int_equal(source_rows, sf_data_source_rows(whole));
        }
        steadfit_data_free(whole);
    }
}

static void any_changed_byte_or_length_is_refused(void **state) {
    (void)state;
    write_text("data", TABLE);
    convert(TABLE_SETTINGS);
    size_t size = 0;
    char *bytes = read_bytes("cache", &size);
    for (size_t at = 0; at < size; at++) {
        bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
        write_bytes("cache", bytes, size);
        assert_false(can_map(0, 1));
        bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
        if (at % 7 == 0) {
            write_bytes("cache", bytes, at + 2 == size ? size + 1 : at + 2);
            assert_false(can_map(0, 1));
        }
    }
    free(bytes);
}

static void a_share_checks_its_own_blocks_alone(void **state) {
    (void)state;
    FILE *file = fopen("data", "w");
    for (int row = 0; row < 30000; row++) {
        (void)fprintf(file, "%d 1:%d 3:2 5:3 7:4 9:5 20:6 30:7 40:8 50:9 60:2\n", row % 2, row + 1);
    }
    assert_int_equal(fclose(file), 0);
    convert("");
    size_t size = 0;
    char *bytes = read_bytes("cache", &size);
    const sf_cache_header *header = (const sf_cache_header *)bytes;
    /* The last bit of a value in the middle, which no other check could notice. */
    bytes[sf_section_start(header, SF_SECTION_VALUES) + header->sizes[SF_SECTION_VALUES] / 2] ^= 1;
    write_bytes("cache", bytes, size);
    assert_true(can_map(0, 3));
    assert_true(can_map(2, 3));
    assert_false(can_map(1, 3));
    expect_part(error.message, "fails its checksum");
    free(bytes);
}

/* Overwrites an item of a section, and makes the checksum match. */
static void expect_forgery_refused(sf_section_id section, size_t place, const void *item,
                                   size_t item_size, const char *part) {
    size_t size = 0;
    char *original = read_bytes("cache", &size);
    char *bytes = read_bytes("cache", &size);
    const sf_cache_header *header = (const sf_cache_header *)bytes;
    memcpy(bytes + sf_section_start(header, section) + place * item_size, item, item_size);
    const uint64_t checksum = sf_block_checksum(bytes, 0);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
    write_bytes("cache", bytes, size);
    assert_false(can_map(0, 1));
    expect_part(error.message, "there is a fault");
    expect_part(error.message, part);
    write_bytes("cache", original, size);
    free(bytes);
    free(original);
}

#define FORGE(section, place, type, value, part)                                                   \
    expect_forgery_refused(SF_SECTION_##section, place, &(type){value}, sizeof(type), part)

static void valid_checksums_do_not_pass_impossible_content(void **state) {
    (void)state;
    write_text("data", SOURCES[1][0]);
    convert(SOURCES[1][1]);
    FORGE(OFFSETS, 0, int64_t, -1, "offsets");
    FORGE(OFFSETS, 1, int64_t, INT64_MAX, "offsets");
    FORGE(OFFSETS, 3, int64_t, 5, "offsets");
    FORGE(INDICES, 1, int32_t, 9, "indices");
    FORGE(INDICES, 1, int32_t, 0, "indices");
    FORGE(INDICES, 0, int32_t, -1, "indices");
    FORGE(VALUES, 0, double, NAN, "values");
    FORGE(SQUARES, 0, double, 1, "row norms");
    FORGE(TARGETS, 2, double, INFINITY, "targets");
    FORGE(GROUPS, 0, int32_t, 1, "groups");
    FORGE(GROUPS, 1, int32_t, 0, "groups");
    FORGE(DESCRIPTION, strlen("{\"rows\":"), char, '4', "header");
    write_text("data", TABLE);
    convert(TABLE_SETTINGS);
    FORGE(TARGETS, 0, double, 2, "targets");
    FORGE(TARGETS, 0, double, 0.5, "targets");
    FORGE(WEIGHTS, 0, double, -1, "weights");
    FORGE(SPREADS, 0, double, NAN, "spreads");
    FORGE(POSITIONS, 3, int64_t, 6, "positions");
    FORGE(POSITIONS, 1, int64_t, 0, "positions");
    FORGE(ID_STARTS, 5, int64_t, 12, "ids");
    FORGE(ID_TEXT, 11, char, 'x', "ids");
    FORGE(ID_TEXT, 0, unsigned char, 0xff, "ids");
    FORGE(DESCRIPTION, 0, char, '[', "description");
}

static void the_source_is_never_overwritten(void **state) {
    (void)state;
    write_text("data", "1 1:2\n");
    assert_int_equal(steadfit_convert("data", "./data", NULL, NULL, NULL, &error),
                     STEADFIT_BAD_ARGUMENT);
    char *text = read_bytes("data", NULL);
    assert_string_equal(text, "1 1:2\n");
    free(text);
}

static bool stop_writing(void *context, const char *stage, double done) {
    (void)context;
    (void)done;
    return strcmp(stage, "writing") != 0;
}

static void a_cancelled_conversion_keeps_the_old_file(void **state) {
    (void)state;
    write_text("data", "1 1:2\n");
    write_text("cache", "old");
    steadfit_options *options = options_from("");
    steadfit_options_set_monitor(options, stop_writing, NULL);
    assert_int_equal(steadfit_convert("data", "cache", options, NULL, NULL, &error),
                     STEADFIT_CANCELLED);
    char *text = read_bytes("cache", NULL);
    assert_string_equal(text, "old");
    free(text);
    steadfit_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_hold_the_rows_of_the_source),
        cmocka_unit_test(any_changed_byte_or_length_is_refused),
        cmocka_unit_test(a_share_checks_its_own_blocks_alone),
        cmocka_unit_test(valid_checksums_do_not_pass_impossible_content),
        cmocka_unit_test(the_source_is_never_overwritten),
        cmocka_unit_test(a_cancelled_conversion_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
