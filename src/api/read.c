#include "api/read.h"

#include <string.h>

#include "api/several.h"
#include "base/error.h"
#include "dataset/dataset.h"
#include "dataset/rare_levels.h"
#include "dataset/schema.h"
#include "io/cache/cache.h"
#include "io/cache/file.h"
#include "io/formats.h"
#include "io/shard.h"
#include "model/model.h"
#include "options/options.h"
#include "platform/clock.h"

/* A file, which may have to be read again: once for each of several targets. */
typedef struct input {
    const char *path;
    size_t chunk_bytes;
    bool may_repeat;
    sf_run run;
    sf_source *pipe; /* NULL until one is found, since it cannot be opened again */
    sf_buffer text;  /* all that came through it */
} input;

static void close_input(input *file) {
    sf_source_close(file->pipe);
    sf_buffer_release(&file->text);
}

/* Reads the rest of the source, which is kept unless `text` is NULL. */
static steadfit_status drain(sf_source *source, sf_buffer *text, steadfit_error *error) {
    char block[16 << 10];
    for (size_t got = sizeof block; got == sizeof block;) {
        SF_TRY(sf_source_read(source, block, sizeof block, &got, error));
        if (text != NULL && !sf_buffer_append(text, block, got)) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status open_input(input *file, const char *encoding, bool is_presumed,
                                  sf_reader *reader) {
    steadfit_error *error = reader->run->error;
    const bool is_new = file->pipe == NULL;
    if (is_new) {
        file->run = *reader->run;
        SF_TRY(sf_source_open(&file->run, file->path, encoding, is_presumed, &reader->source));
        if (!file->may_repeat ||
            (!sf_source_may_wait(reader->source) && strcmp(file->path, "-") != 0)) {
            return STEADFIT_OK;
        }
        file->pipe = reader->source;
    }
    reader->source = file->pipe;
    SF_TRY(drain(file->pipe, is_new ? &file->text : NULL, error));
    return sf_source_put_back(file->pipe, file->text.start, file->text.size)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(error);
}

static steadfit_status read_stream(sf_reader *reader, input *file,
                                   const steadfit_options *options) {
    enum { MAGIC_BYTES = 4 };
    const sf_schema *trained = reader->model == NULL ? NULL : reader->model->schema;
    const bool is_presumed = reader->options->encoding == NULL && trained != NULL;
    SF_TRY(open_input(file, is_presumed ? trained->encoding : reader->options->encoding,
                      is_presumed, reader));
    SF_TRY(sf_reader_look_ahead(reader, reader->chunk_bytes + MAGIC_BYTES));
    const size_t length = strlen(SF_CACHE_MAGIC);
    if (reader->ahead.size >= length && memcmp(reader->ahead.start, SF_CACHE_MAGIC, length) == 0) {
        return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA,
                       "%s holds a cache, which is mapped, not read as a stream; give the path of "
                       "the cache itself, uncompressed",
                       reader->data->name);
    }
    return sf_read_text(reader, options);
}

/* `scans` is as in io/shard.h. It tells how to read, and afterwards whether to read again. */
static steadfit_status read_once(input *file, const steadfit_options *options,
                                 const steadfit_model *model, bool *scans, steadfit_data *data,
                                 steadfit_error *error) {
    const double start = sf_seconds();
    options = sf_options_or_defaults(options);
    const sf_run run = sf_options_run(options, error);
    sf_reader reader = {
        .run = &run,
        .options = &options->reading,
        .model = model,
        .data = data,
        .chunk_bytes = file->chunk_bytes,
        .line = 1,
        .scans = *scans,
        .labels = {.data = data, .model = model, .is_word.spill = data->storage.spill}};
    const steadfit_status status = sf_is_cache(file->path)
                                       ? sf_cache_read(&reader, file->path, options)
                                       : read_stream(&reader, file, options);
    sf_source_close(reader.source != file->pipe ? reader.source : NULL);
    sf_buffer_release(&reader.ahead);
    sf_labels_release(&reader.labels);
    *scans = reader.needs_scan;
    data->read_seconds = sf_seconds() - start;
    return status;
}

steadfit_status sf_read_into(const char *path, const steadfit_options *options,
                             const steadfit_model *model, size_t chunk_bytes, steadfit_data *data,
                             steadfit_error *error) {
    input file = {.path = path, .chunk_bytes = chunk_bytes};
    return read_once(&file, options, model, &(bool){false}, data, error);
}

static steadfit_status read_shard(input *file, const steadfit_options *options,
                                  steadfit_data **data, steadfit_error *error) {
    const char *path = file->path;
    const double start = sf_seconds();
    const sf_run run = sf_options_run(options, error);
    SF_TRY(sf_check_cluster_options(options, error));
    SF_TRY(sf_shard_check_file(&run, path));
    steadfit_status status = STEADFIT_OK;
    bool scans = false;
    do {
        steadfit_data_free(*data);
        *data = sf_data_create(path);
        if (*data == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
        (*data)->cluster = run.cluster;
        status = read_once(file, options, NULL, &scans, *data, error);
    } while (scans);
    SF_TRY(status);
    SF_TRY(sf_data_join(*data, error));
    (*data)->read_seconds = sf_seconds() - start;
    return STEADFIT_OK;
}

static steadfit_status read_for_one(void *context, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    bool *has_target, steadfit_error *error) {
    input *file = context;
    *data = NULL;
    const bool is_shard = options != NULL && options->cluster != NULL;
    if (is_shard && model != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "reading for a model " SF_NOT_IN_A_CLUSTER);
    }
    const bool is_one_of_several =
        file->may_repeat &&
        (model != NULL || sf_options_or_defaults(options)->reading.other_targets != NULL);
    if (is_one_of_several && sf_is_cache(file->path)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "a cache " SF_TAKES_ONE_TARGET);
    }
    *data = sf_data_create(sf_source_name(file->path));
    if (*data == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    steadfit_error unwanted;
    const steadfit_status status =
        is_shard ? read_shard(file, options, data, error != NULL ? error : &unwanted)
                 : read_once(file, options, model, &(bool){false}, *data, error);
    *has_target = *data != NULL && (*data)->schema != NULL && (*data)->schema->target != NULL;
    if (status != STEADFIT_OK) {
        steadfit_data_free(*data);
        *data = NULL;
    }
    return status;
}

steadfit_status sf_read_in_chunks(const char *path, const steadfit_options *options,
                                  const steadfit_model *model, size_t chunk_bytes,
                                  steadfit_data **data, steadfit_error *error) {
    if (path == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`path` or `data` is NULL");
    }
    input file
        __attribute__((cleanup(close_input))) = {.path = path,
                                                 .chunk_bytes = chunk_bytes,
                                                 .may_repeat = sf_may_read_several(options, model)};
    return sf_read_each_target((sf_table_source){&file, read_for_one}, options, model, data, error);
}

steadfit_status steadfit_data_read(const char *path, const steadfit_options *options,
                                   const steadfit_model *model, steadfit_data **data,
                                   steadfit_error *error) {
    return sf_read_in_chunks(path, options, model, SF_CHUNK_BYTES, data, error);
}

steadfit_status steadfit_data_read_like(const char *path, const steadfit_options *options,
                                        const steadfit_data *training, steadfit_data **data,
                                        steadfit_error *error) {
    if (training == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`training` or `data` is NULL");
    }
    *data = NULL;
    if (sf_data_target_count(training) > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--validation " SF_TAKES_ONE_TARGET);
    }
    SF_SCOPED_ARENA(memory);
    const sf_objective_options *objective = &sf_options_or_defaults(options)->objective;
    /* As much of the future model as a reader looks at. */
    steadfit_model outline = {.columns = training->x.columns,
                              .schema = training->schema,
                              .settings = sf_options_or_defaults(options)->given};
    SF_TRY(sf_task_choose(training, objective->loss, objective->positive, &memory, &outline.task,
                          error));
    const sf_run run = sf_options_run(options, error);
    sf_schema *frequent = NULL;
    SF_TRY(
        sf_schema_without_rare_levels(&run, training, NULL, objective->min_level_rows, &frequent));
    if (frequent != NULL) {
        outline.schema = frequent;
        outline.columns = sf_schema_features(frequent);
    }
    const steadfit_status status = steadfit_data_read(path, options, &outline, data, error);
    sf_schema_free(frequent);
    return status;
}

const char *steadfit_data_source_id(const steadfit_data *data, int64_t position) {
    if (data != NULL && data->all_ids != NULL) {
        return position >= 0 && position < data->positions_in_file.total ? data->all_ids[position]
                                                                         : NULL;
    }
    const bool exists = data != NULL && position >= 0 && position < sf_data_source_rows(data);
    return exists ? sf_data_id_at(data, position) : NULL;
}
