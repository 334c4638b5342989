#include "api/read.h"

#include <string.h>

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

static steadfit_status read_stream(sf_reader *reader, const char *path,
                                   const steadfit_options *options) {
    enum { MAGIC_BYTES = 4 };
    const sf_schema *trained = reader->model == NULL ? NULL : reader->model->schema;
    const bool is_presumed = reader->options->encoding == NULL && trained != NULL;
    SF_TRY(sf_source_open(reader->run, path,
                          is_presumed ? trained->encoding : reader->options->encoding, is_presumed,
                          &reader->source));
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
static steadfit_status read_once(const char *path, const steadfit_options *options,
                                 const steadfit_model *model, size_t chunk_bytes, bool *scans,
                                 steadfit_data *data, steadfit_error *error) {
    const double start = sf_seconds();
    options = sf_options_or_defaults(options);
    const sf_run run = sf_options_run(options, error);
    sf_reader reader = {
        .run = &run,
        .options = &options->reading,
        .model = model,
        .data = data,
        .chunk_bytes = chunk_bytes,
        .line = 1,
        .scans = *scans,
        .labels = {.data = data, .model = model, .is_word.spill = data->storage.spill}};
    const steadfit_status status = sf_is_cache(path) ? sf_cache_read(&reader, path, options)
                                                     : read_stream(&reader, path, options);
    sf_source_close(reader.source);
    sf_buffer_release(&reader.ahead);
    sf_labels_release(&reader.labels);
    *scans = reader.needs_scan;
    data->read_seconds = sf_seconds() - start;
    return status;
}

steadfit_status sf_read_into(const char *path, const steadfit_options *options,
                             const steadfit_model *model, size_t chunk_bytes, steadfit_data *data,
                             steadfit_error *error) {
    return read_once(path, options, model, chunk_bytes, &(bool){false}, data, error);
}

static steadfit_status read_shard(const char *path, const steadfit_options *options,
                                  size_t chunk_bytes, steadfit_data **data, steadfit_error *error) {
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
        status = read_once(path, options, NULL, chunk_bytes, &scans, *data, error);
    } while (scans);
    SF_TRY(status);
    SF_TRY(sf_data_join(*data, error));
    (*data)->read_seconds = sf_seconds() - start;
    return STEADFIT_OK;
}

steadfit_status sf_read_in_chunks(const char *path, const steadfit_options *options,
                                  const steadfit_model *model, size_t chunk_bytes,
                                  steadfit_data **data, steadfit_error *error) {
    if (path == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`path` or `data` is NULL");
    }
    const bool is_shard = options != NULL && options->cluster != NULL;
    if (is_shard && model != NULL) {
        *data = NULL;
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "reading for a model " SF_NOT_IN_A_CLUSTER);
    }
    *data = sf_data_create(sf_source_name(path));
    if (*data == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    steadfit_error unwanted;
    const steadfit_status status =
        is_shard ? read_shard(path, options, chunk_bytes, data, error != NULL ? error : &unwanted)
                 : sf_read_into(path, options, model, chunk_bytes, *data, error);
    if (status != STEADFIT_OK) {
        steadfit_data_free(*data);
        *data = NULL;
    }
    return status;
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
    SF_TRY(sf_schema_without_rare_levels(&run, training, objective->min_level_rows, &frequent));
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
