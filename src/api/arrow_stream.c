/* An Arrow stream's batches, held as a table's fields. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "table/frame.h"

typedef struct held_table {
    steadfit_table table; /* first, so that a pointer to it points to all */
    struct ArrowSchema schema;
    sf_buffer batches;
    sf_arena memory;
} held_table;

static int64_t batch_count(const held_table *held) {
    return (int64_t)(held->batches.size / sizeof(struct ArrowArray));
}

static steadfit_status pass_on_failure(struct ArrowArrayStream *stream, steadfit_error *error) {
    const char *message = stream->get_last_error(stream);
    return SF_FAIL(error, STEADFIT_BAD_DATA, "the table could not be read: %s",
                   message != NULL ? message : "its stream failed");
}

static steadfit_status take_batches(struct ArrowArrayStream *stream, held_table *held,
                                    steadfit_error *error) {
    if (stream->get_schema(stream, &held->schema) != 0) {
        return pass_on_failure(stream, error);
    }
    for (;;) {
        struct ArrowArray batch = {0};
        if (stream->get_next(stream, &batch) != 0) {
            return pass_on_failure(stream, error);
        }
        if (batch.release == NULL) {
            return STEADFIT_OK;
        }
        if (!sf_buffer_append(&held->batches, &batch, sizeof batch)) {
            batch.release(&batch);
            return SF_OUT_OF_MEMORY(error);
        }
        held->table.rows += batch.length;
    }
}

static steadfit_field field_of(const struct ArrowSchema *schema) {
    steadfit_field field = {.name = schema->name != NULL ? schema->name : "",
                            .format = schema->format};
    if (schema->dictionary != NULL) {
        field.dictionary_format = schema->dictionary->format;
        const bool is_text = strchr("uUzZv", *field.dictionary_format) != NULL;
        field.levels = is_text ? STEADFIT_VERBATIM : STEADFIT_CATEGORICAL;
    }
    return field;
}

static steadfit_status list_fields(held_table *held, steadfit_error *error) {
    const bool has_records = strcmp(held->schema.format, "+s") == 0;
    const int64_t count = has_records ? held->schema.n_children : 1;
    const struct ArrowArray *batches = held->batches.start;
    if (count < 1 || count > SF_MAX_TABLE_COLUMNS) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "the table has %lld columns", (long long)count);
    }
    steadfit_field *fields = SF_NEW(&held->memory, steadfit_field, count);
    struct ArrowArray *chunk = SF_NEW(&held->memory, struct ArrowArray, count * batch_count(held));
    if (held->memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t j = 0; j < count; j++) {
        fields[j] = field_of(has_records ? held->schema.children[j] : &held->schema);
        fields[j].chunk_count = batch_count(held);
        fields[j].chunks = has_records ? chunk : batches;
        for (int64_t k = 0; has_records && k < batch_count(held); k++, chunk++) {
            const struct ArrowArray *batch = &batches[k];
            if (batch->n_children != count || batch->null_count > 0 ||
                batch->children[j]->length < batch->offset + batch->length) {
                return SF_FAIL(error, STEADFIT_BAD_DATA,
                               "the table's batch %lld has null records, or lacks cells",
                               (long long)k);
            }
            *chunk = *batch->children[j];
            chunk->offset += batch->offset;
            chunk->length = batch->length;
        }
    }
    held->table.field_count = (int32_t)count;
    held->table.fields = fields;
    return STEADFIT_OK;
}

steadfit_status steadfit_table_from_arrow(struct ArrowArrayStream *stream, steadfit_table **table,
                                          steadfit_error *error) {
    if (stream == NULL || stream->release == NULL || table == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "`stream` is NULL or released, or `table` is NULL");
    }
    held_table *held = calloc(1, sizeof *held);
    steadfit_status status =
        held != NULL ? take_batches(stream, held, error) : SF_OUT_OF_MEMORY(error);
    stream->release(stream);
    if (held != NULL && status == STEADFIT_OK) {
        status = list_fields(held, error);
    }
    *table = (steadfit_table *)held;
    if (status != STEADFIT_OK) {
        steadfit_table_free(*table);
        *table = NULL;
    }
    return status;
}

void steadfit_table_free(steadfit_table *table) {
    held_table *held = (held_table *)table;
    if (held == NULL) {
        return;
    }
    struct ArrowArray *batches = held->batches.start;
    for (int64_t k = 0; k < batch_count(held); k++) {
        batches[k].release(&batches[k]);
    }
    if (held->schema.release != NULL) {
        held->schema.release(&held->schema);
    }
    sf_buffer_release(&held->batches);
    sf_arena_release(&held->memory);
    free(held);
}

steadfit_status steadfit_data_from_arrow(struct ArrowArrayStream *stream,
                                         const steadfit_options *options,
                                         const steadfit_model *model, steadfit_data **data,
                                         steadfit_error *error) {
    steadfit_table *table = NULL;
    if (data != NULL) {
        *data = NULL;
    }
    SF_TRY(steadfit_table_from_arrow(stream, &table, error));
    const steadfit_status status = steadfit_data_from_table(table, options, model, data, error);
    steadfit_table_free(table);
    return status;
}
