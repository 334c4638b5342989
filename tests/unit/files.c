#include "files.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/read.h"
#include "dataset/schema.h"

static char scratch[4096];

int enter_scratch_directory(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/steadfit-XXXXXX", parent == NULL ? "/tmp" : parent);
    return mkdtemp(scratch) == NULL ? -1 : chdir(scratch);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk) {
    (void)facts;
    (void)type;
    (void)walk;
    return remove(path);
}

int leave_scratch_directory(void **state) {
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    (void)remove(path); /* truncating a file makes some file systems flush it */
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

char *read_bytes(const char *path, size_t *size) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    FILE *file = fopen(path, "r");
    char *bytes = calloc((size_t)facts.st_size + 1, 1);
    assert_int_equal(fread(bytes, 1, (size_t)facts.st_size, file), facts.st_size);
    assert_int_equal(fclose(file), 0);
    if (size != NULL) {
        *size = (size_t)facts.st_size;
    }
    return bytes;
}

steadfit_options *options_from(const char *settings) {
    steadfit_options *options = steadfit_options_create();
    steadfit_error error;
    char copy[512];
    (void)snprintf(copy, sizeof copy, "%s", settings);
    char *rest = NULL;
    for (char *name = strtok_r(copy, "= ", &rest); name != NULL;
         name = strtok_r(NULL, "= ", &rest)) {
        assert_ok(steadfit_options_set(options, name, strtok_r(NULL, " ", &rest), &error), &error);
    }
    return options;
}

static steadfit_status try_text(const char *text, const char *settings, const steadfit_model *model,
                                steadfit_data **data, steadfit_error *error) {
    write_text("data", text);
    steadfit_options *options = options_from(settings);
    const steadfit_status status = steadfit_data_read("data", options, model, data, error);
    steadfit_options_free(options);
    return status;
}

steadfit_data *read_text(const char *text, const char *settings, const steadfit_model *model) {
    steadfit_data *data = NULL;
    steadfit_error error;
    assert_ok(try_text(text, settings, model, &data, &error), &error);
    return data;
}

void expect_refusal(const char *text, const char *settings, const steadfit_model *model,
                    const char *message) {
    steadfit_data *data = NULL;
    steadfit_error error;
    if (try_text(text, settings, model, &data, &error) == STEADFIT_OK) {
        fail_msg("accepted: %s", text);
    }
    assert_null(data);
    expect_part(error.message, message);
}

steadfit_status read_chunked(const char *settings, int threads, size_t chunk_bytes,
                             steadfit_data **data, steadfit_error *error) {
    char all[256];
    (void)snprintf(all, sizeof all, "threads=%d %s", threads, settings);
    steadfit_options *options = options_from(all);
    const steadfit_status status =
        sf_read_in_chunks("data", options, NULL, chunk_bytes, data, error);
    steadfit_options_free(options);
    return status;
}

steadfit_model *untrained_model(const steadfit_data *data, const char *loss) {
    steadfit_model *model = sf_model_create();
    steadfit_error error;
    assert_ok(sf_task_choose(data, sf_loss_find(loss), NULL, &model->memory, &model->task, &error),
              &error);
    const int64_t outputs = sf_task_outputs(&model->task);
    model->threshold = 0.5;
    model->columns = data->x.columns;
    model->weights = SF_NEW(&model->memory, double, (outputs * model->columns));
    model->intercepts = SF_NEW(&model->memory, double, outputs);
    model->schema = sf_schema_copy(data->schema);
    return model;
}

double value_at(const steadfit_data *data, int64_t row, int64_t column) {
    const sf_matrix *x = &data->x;
    if (!sf_matrix_is_sparse(x)) {
        return sf_matrix_value(x, row * x->columns + column);
    }
    for (int64_t k = sf_matrix_start(x, row); k < sf_matrix_start(x, row + 1); k++) {
        if (sf_matrix_index(x, k) == column) {
            return sf_matrix_value(x, k);
        }
    }
    return 0;
}

void expect_matrix(const steadfit_data *data, int64_t rows, int64_t columns, const double *values) {
    assert_int_equal(steadfit_data_rows(data), rows);
    assert_int_equal(steadfit_data_columns(data), columns);
    for (int64_t row = 0; row < rows; row++) {
        double squares = 0;
        for (int64_t column = 0; column < columns; column++) {
            const double value = values[row * columns + column];
            assert_close(value_at(data, row, column), value, 0);
            squares += value * value;
        }
        assert_close(data->row_squares[row], squares, 1e-12);
    }
}

void expect_part(const char *text, const char *part) {
    if (text == NULL || strstr(text, part) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", text == NULL ? "NULL" : text, part);
    }
}

uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U; /* SplitMix64 */
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int next_below(uint64_t *state, int bound) {
    return (int)(next_bits(state) % (uint64_t)bound);
}

double next_spelled_number(uint64_t *state, char text[40]) {
    const double fraction = (double)(int64_t)next_bits(state) / 0x1p63;
    const double value = fraction * pow(10, next_below(state, 13) - 3);
    const int digits = next_below(state, 18);
    switch (next_below(state, 5)) {
    case 0:
        (void)snprintf(text, 40, "%.*E", digits, value);
        break;
    case 1:
        (void)snprintf(text, 40, "%+.*g", digits, value);
        break;
    case 2:
        (void)snprintf(text, 40, "%#09.*f", digits / 4, value);
        break;
    default:
        (void)snprintf(text, 40, "%.*f", digits, value);
    }
    return strtod(text, NULL);
}
