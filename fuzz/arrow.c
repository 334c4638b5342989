/* A stream of two batches of one column, whose type, nulls, slice and values come from the bytes.
 * Arrow's interface gives no sizes, so the buffers are as long as the arrays claim. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { HEAD = 4, WIDEST = 32, MOST_ROWS = 64, TEXT_BYTES = 256 };

static const char *const FORMATS[] = {"g",       "f",           "e",   "c",        "C",
                                      "s",       "S",           "i",   "I",        "l",
                                      "L",       "b",           "n",   "u",        "U",
                                      "vu",      "tdD",         "tdm", "tts",      "ttn",
                                      "tss:",    "tsn:UTC",     "tDm", "d:9,2,32", "d:18,0,64",
                                      "d:38,20", "d:76,-9,256", "+l"};

typedef struct source {
    struct ArrowSchema column, levels;
    struct ArrowArray cells, dictionary;
    int batches;
} source;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    *out = ((source *)stream->private_data)->column;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    source *own = stream->private_data;
    *out = own->batches-- > 0 ? own->cells : (struct ArrowArray){0};
    return 0;
}

static steadfit_status read_source(source own, const steadfit_options *options,
                                   const steadfit_model *model, steadfit_data **data) {
    struct ArrowArrayStream stream = {get_schema, get_next, NULL, release_stream, &own};
    const steadfit_status status = steadfit_data_from_arrow(&stream, options, model, data, NULL);
    require(stream.release == NULL);
    return status;
}

/* A table that trains a model must be readable with it. */
static void check(const source *own, const char *option) {
    steadfit_options *options = steadfit_options_create();
    steadfit_data *data = NULL;
    steadfit_data *again = NULL;
    steadfit_model *model = NULL;
    double targets[2 * MOST_ROWS];
    for (int row = 0; row < 2 * MOST_ROWS; row++) {
        targets[row] = row % 7 + 0.5;
    }
    require(steadfit_options_set(options, "lambda", "1", NULL) == STEADFIT_OK);
    require(option == NULL || steadfit_options_set(options, option, "x", NULL) == STEADFIT_OK);
    if (read_source(*own, options, NULL, &data) == STEADFIT_OK &&
        steadfit_data_set_targets(data, targets, NULL) == STEADFIT_OK &&
        steadfit_fit(data, options, &model, NULL, NULL) == STEADFIT_OK) {
        require(read_source(*own, NULL, model, &again) == STEADFIT_OK);
        require(steadfit_data_rows(again) == steadfit_data_rows(data));
    }
    steadfit_model_free(model);
    steadfit_data_free(again);
    steadfit_data_free(data);
    steadfit_options_free(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const OPTIONS[] = {NULL, "categorical", "numeric", "all-levels", "text"};
    if (size <= HEAD) {
        return 0;
    }
    uint8_t values[(MOST_ROWS + 1) * WIDEST];
    uint8_t valid[MOST_ROWS / 8];
    uint8_t codes[MOST_ROWS];
    uint8_t text[TEXT_BYTES];
    uint8_t *const parts[] = {values, valid, codes, text};
    const size_t sizes[] = {sizeof values, sizeof valid, sizeof codes, sizeof text};
    for (size_t part = 0, at = 0; part < 4; part++) {
        for (size_t k = 0; k < sizes[part]; k++, at++) {
            parts[part][k] = bytes[HEAD + at % (size - HEAD)];
        }
    }
    const char *format = FORMATS[bytes[0] % (sizeof FORMATS / sizeof *FORMATS)];
    const size_t offset_bytes = strcmp(format, "u") == 0 ? 4 : strcmp(format, "U") == 0 ? 8 : 0;
    for (size_t k = 0; k < (MOST_ROWS + 1) * offset_bytes; k++) {
        values[k] *= k % offset_bytes == 0;
    }
    for (size_t k = 0; k < sizeof codes; k++) {
        codes[k] %= MOST_ROWS + 1;
    }
    const int64_t text_size = sizeof text;
    const void *value_buffers[] = {valid, values, text, &text_size};
    const void *code_buffers[] = {valid, codes};
    const int64_t offset = bytes[1] % 9;
    const struct ArrowArray array = {.length = bytes[2] % (MOST_ROWS - offset + 1),
                                     .null_count = bytes[1] & 128 ? -1 : 0,
                                     .offset = offset,
                                     .n_buffers = 4,
                                     .buffers = value_buffers,
                                     .release = release_array};
    source own = {.column = {.format = format, .name = "x", .release = release_schema},
                  .cells = array,
                  .batches = 2};
    if (bytes[3] & 128) {
        own.levels = own.column;
        own.column.format = "c";
        own.column.dictionary = &own.levels;
        own.dictionary = array;
        own.dictionary.length = MOST_ROWS - offset;
        own.cells.buffers = code_buffers;
        own.cells.dictionary = &own.dictionary;
    }
    check(&own, OPTIONS[bytes[3] % (sizeof OPTIONS / sizeof *OPTIONS)]);
    return 0;
}
