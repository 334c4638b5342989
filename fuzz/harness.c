#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/read.h"
#include "dataset/schema.h"
#include "model/model.h"

void require(bool promise) {
    if (!promise) {
        abort();
    }
}

const char *file_of(const void *bytes, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", 0);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return path;
}

static void require_same_rows(const steadfit_data *data, const steadfit_data *other) {
    require(data->x.columns == other->x.columns);
    require(sf_data_source_rows(data) == sf_data_source_rows(other));
    for (int64_t row = 0; row < data->x.rows; row++) {
        const int64_t same = other->positions == NULL ? sf_data_position(data, row) : row;
        require(data->row_squares[row] == other->row_squares[same]);
    }
}

static void require_same_bytes(const sf_buffer *a, const sf_buffer *b) {
    require(a->size == b->size && (a->size == 0 || memcmp(a->start, b->start, a->size) == 0));
}

static void require_same_storage(const steadfit_data *data, const steadfit_data *other) {
    require_same_bytes(&data->storage.values, &other->storage.values);
    require_same_bytes(&data->storage.indices, &other->storage.indices);
    require_same_bytes(&data->storage.targets, &other->storage.targets);
    require_same_bytes(&data->storage.lines, &other->storage.lines);
}

/* The portable kernels do without the bulk scanner. `data` is NULL if `error` refused the file. */
static void check_by_cell(const char *path, steadfit_options *options, const steadfit_data *data,
                          const steadfit_error *error) {
    require(steadfit_options_set(options, "kernels", "portable", NULL) == STEADFIT_OK);
    steadfit_data *plain = NULL;
    steadfit_error refusal;
    const steadfit_status status = steadfit_data_read(path, options, NULL, &plain, &refusal);
    require((status == STEADFIT_OK) == (data != NULL));
    if (data == NULL) {
        require(strcmp(refusal.message, error->message) == 0);
        return;
    }
    require_same_storage(data, plain);
    steadfit_data_free(plain);
}

/* Rows that training skips may hold anything, so the model is allowed to refuse them. */
static void check_schema(const char *path, const steadfit_options *options,
                         const steadfit_data *data) {
    steadfit_model *model = sf_model_create();
    model->columns = data->x.columns;
    model->schema = sf_schema_copy(data->schema);
    require(model->schema != NULL);
    steadfit_data *again = NULL;
    if (steadfit_data_read(path, options, model, &again, NULL) == STEADFIT_OK &&
        sf_data_line_at(again, 0) == sf_data_line_at(data, 0) && data->weights == NULL) {
        require_same_rows(data, again);
    }
    steadfit_data_free(again);
    steadfit_model_free(model);
}

void check_reader(const uint8_t *bytes, size_t size, const char *const *settings) {
    steadfit_options *options = steadfit_options_create();
    require(steadfit_options_set(options, "threads", "1", NULL) == STEADFIT_OK);
    for (; *settings != NULL; settings += 2) {
        require(steadfit_options_set(options, settings[0], settings[1], NULL) == STEADFIT_OK);
    }
    const char *path = file_of(bytes, size);
    steadfit_data *whole = NULL;
    steadfit_data *chunked = NULL;
    steadfit_error error;
    if (steadfit_data_read(path, options, NULL, &whole, &error) == STEADFIT_OK) {
        require(sf_read_in_chunks(path, options, NULL, 16 + size / 8, &chunked, NULL) ==
                STEADFIT_OK);
        require_same_rows(whole, chunked);
        require_same_storage(whole, chunked);
        check_schema(path, options, whole);
    } else {
        require(error.status != STEADFIT_NO_MEMORY && strlen(error.message) > 0);
    }
    check_by_cell(path, options, whole, &error);
    steadfit_data_free(whole);
    steadfit_data_free(chunked);
    steadfit_options_free(options);
}
