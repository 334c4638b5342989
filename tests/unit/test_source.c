#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <archive.h>
#include <archive_entry.h>

#include "files.h"
#include "io/chunks.h"

enum { ROWS = 20000, ROOM = 1 << 20 };

static const int FILTERS[] = {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_BZIP2,
                              ARCHIVE_FILTER_ZSTD};
static char packed[2 * ROOM];
static steadfit_error error;

static size_t pack(int filter, const char *text, size_t size, int repeats) {
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    size_t used = 0;
    archive_entry_set_filetype(entry, AE_IFREG);
    assert_int_equal(archive_write_add_filter(archive, filter), ARCHIVE_OK);
    assert_int_equal(archive_write_set_format_raw(archive), ARCHIVE_OK);
    assert_int_equal(archive_write_open_memory(archive, packed, ROOM, &used), ARCHIVE_OK);
    assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
    for (int k = 0; k < repeats; k++) {
        assert_int_equal(archive_write_data(archive, text, size), size);
    }
    assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
    archive_entry_free(entry);
    return used;
}

static size_t pack_rows(int filter) {
    static char text[ROOM];
    size_t size = 0;
    for (int row = 0; row < ROWS; row++) {
        size += (size_t)snprintf(text + size, ROOM - size, "%d 1:%d\n", row, row * 7919 % 10007);
    }
    return pack(filter, text, size, 1);
}

static steadfit_status read_packed(size_t size, steadfit_data **data) {
    write_bytes("data", packed, size);
    return read_chunked("", 2, 50000, data, &error);
}

static void compression_is_known_by_content(void **state) {
    (void)state;
    for (size_t k = 0; k < sizeof FILTERS / sizeof *FILTERS; k++) {
        const size_t size = pack_rows(FILTERS[k]);
        memcpy(packed + size, packed, size);
        for (int copies = 1; copies <= 2; copies++) {
            steadfit_data *data = NULL;
            assert_ok(read_packed(copies * size, &data), &error);
            assert_int_equal(data->x.rows, copies * ROWS);
            for (int row = 0; row < copies * ROWS; row++) {
                assert_true(value_at(data, row, 0) == row % ROWS * 7919 % 10007);
            }
            steadfit_data_free(data);
        }
    }
}

static void truncated_and_damaged_streams_are_refused(void **state) {
    (void)state;
    for (size_t k = 0; k < sizeof FILTERS / sizeof *FILTERS; k++) {
        const size_t size = pack_rows(FILTERS[k]);
        memcpy(packed + size, packed, size);
        steadfit_data *data = NULL;
        const size_t cuts[] = {11, size / 2, size - 5, size - 1, size + 3, size + size / 2};
        for (size_t cut = 0; cut < sizeof cuts / sizeof *cuts; cut++) {
            if (read_packed(cuts[cut], &data) != STEADFIT_BAD_DATA) {
                fail_msg("filter %d, cut %zu was accepted", FILTERS[k], cut);
            }
            expect_part(error.message, "truncated or damaged");
        }
        packed[size] ^= 1;
        assert_int_equal(read_packed(2 * size, &data), STEADFIT_BAD_DATA);
        /* libarchive writes zstd without its optional checksum. */
        if (FILTERS[k] != ARCHIVE_FILTER_ZSTD) {
            packed[size - (FILTERS[k] == ARCHIVE_FILTER_GZIP ? 6 : 3)] ^= 1;
            assert_int_equal(read_packed(size, &data), STEADFIT_BAD_DATA);
            expect_part(error.message, "truncated or damaged");
        }
    }
}

static void streams_that_never_bring_a_row_are_refused(void **state) {
    (void)state;
    static char text[ROOM];
    steadfit_data *data = NULL;
    memset(text, '1', ROOM);
    const int repeats = SF_MAX_LINE_BYTES / ROOM + 2;
    assert_int_equal(read_packed(pack(ARCHIVE_FILTER_ZSTD, text, ROOM, repeats), &data),
                     STEADFIT_BAD_DATA);
    expect_part(error.message, "line 1: the line, or a quote that it opens, runs past the limit");
    text[0] = '#';
    text[ROOM - 1] = '\n';
    assert_int_equal(read_packed(pack(ARCHIVE_FILTER_ZSTD, text, ROOM, repeats), &data),
                     STEADFIT_BAD_DATA);
    expect_part(error.message, "no row in the last 128 MiB");
}

static bool cancel(void *context, const char *stage, double done) {
    (void)context;
    (void)done;
    return strcmp(stage, "reading") != 0;
}

static void standard_input_is_read_and_can_be_cancelled(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    steadfit_options *options = steadfit_options_create();
    steadfit_options_set_monitor(options, cancel, NULL);
    steadfit_data *data = NULL;
    assert_int_equal(steadfit_data_read("-", options, NULL, &data, &error), STEADFIT_CANCELLED);
    write_text("data", "1 1:1\n");
    assert_int_equal(steadfit_data_read("data", options, NULL, &data, &error), STEADFIT_CANCELLED);
    steadfit_options_free(options);

    const size_t size = pack(ARCHIVE_FILTER_GZIP, "1 2:3\n", 6, 1);
    assert_int_equal(write(ends[1], packed, size), size);
    assert_int_equal(close(ends[1]), 0);
    assert_ok(steadfit_data_read("-", NULL, NULL, &data, &error), &error);
    expect_matrix(data, 1, 2, (double[]){0, 3});
    assert_string_equal(data->name, "standard input");
    steadfit_data_free(data);
}

static void unreadable_paths_are_named(void **state) {
    (void)state;
    steadfit_data *data = NULL;
    assert_int_equal(steadfit_data_read("absent", NULL, NULL, &data, &error), STEADFIT_IO_FAILED);
    expect_part(error.message, "cannot open absent");
    assert_int_equal(steadfit_data_read(".", NULL, NULL, &data, NULL), STEADFIT_IO_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compression_is_known_by_content),
        cmocka_unit_test(truncated_and_damaged_streams_are_refused),
        cmocka_unit_test(streams_that_never_bring_a_row_are_refused),
        cmocka_unit_test(standard_input_is_read_and_can_be_cancelled),
        cmocka_unit_test(unreadable_paths_are_named),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
