/* From a data file to a cache. The readers are the usual ones, with their arrays in scratch files.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/read.h"
#include "api/several.h"
#include "base/error.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "io/cache/cache.h"
#include "io/cache/file.h"
#include "io/chunks.h"
#include "options/options.h"
#include "platform/clock.h"
#include "platform/mapping.h"
#include "platform/replace.h"

static steadfit_status check_paths(const char *source, const char *cache, steadfit_error *error) {
    struct stat input;
    struct stat output;
    if (sf_is_cache(source)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s is a cache already; convert its source",
                       sf_source_name(source));
    }
    if (stat(cache, &output) != 0) {
        return STEADFIT_OK;
    }
    if (!S_ISREG(output.st_mode)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s is no regular file, as a cache must be",
                       cache);
    }
    const int found = strcmp(source, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(source, &input);
    if (found == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s is also an input, and would be overwritten", cache);
    }
    return STEADFIT_OK;
}

static json_t *report_on(const steadfit_data *data, uint64_t bytes, double write_seconds) {
    return json_pack("{s:I, s:I, s:s, s:I, s:o, s:{s:f, s:f}}", "rows", (json_int_t)data->x.rows,
                     "columns", (json_int_t)data->x.columns, "storage",
                     sf_matrix_is_sparse(&data->x) ? "sparse" : "dense", "cache_bytes",
                     (json_int_t)bytes, "notes",
                     data->notes != NULL ? json_deep_copy(data->notes) : json_array(), "seconds",
                     "read", data->read_seconds, "write", write_seconds);
}

static steadfit_status convert(const char *source, const char *cache,
                               const steadfit_options *options, const steadfit_model *like,
                               steadfit_data *data, steadfit_draft **draft,
                               steadfit_report **report, steadfit_error *error) {
    data->memory.spill = SF_NEW(&data->memory, sf_spill, 1);
    if (data->memory.spill == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_spill_beside(data->memory.spill, cache);
    sf_storage_spill(&data->storage, data->memory.spill);
    SF_TRY(sf_require_one_target(like, "a cache", error));
    const steadfit_status read = sf_read_into(source, options, like, SF_CHUNK_BYTES, data, error);
    if (read == STEADFIT_BAD_ARGUMENT && sf_may_read_several(options, like) && error != NULL &&
        data->schema != NULL && data->schema->target == NULL) {
        const steadfit_error cause = *error;
        return SF_FAIL(error, read, "a cache " SF_TAKES_ONE_TARGET " (%s)", cause.message);
    }
    SF_TRY(read);

    const double start = sf_seconds();
    const sf_run run = sf_options_run(options, error);
    json_t *description = sf_cache_describe(data, options, like);
    uint64_t bytes = 0;
    const steadfit_status status = sf_cache_write(&run, data, description, cache, draft, &bytes);
    json_decref(description);
    if (status != STEADFIT_OK || report == NULL) {
        return status;
    }
    return sf_report_create(report_on(data, bytes, sf_seconds() - start), report, error);
}

steadfit_status steadfit_draft_convert(const char *source, const char *cache,
                                       const steadfit_options *options, const steadfit_model *like,
                                       steadfit_draft **draft, steadfit_report **report,
                                       steadfit_error *error) {
    if (source == NULL || cache == NULL || draft == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`source`, `cache` or `draft` is NULL");
    }
    *draft = NULL;
    if (report != NULL) {
        *report = NULL;
    }
    SF_TRY(check_paths(source, cache, error));
    SF_TRY(sf_check_replaceable(cache, SF_ONLY_BY_RENAMING, error));
    steadfit_data *data = sf_data_create(sf_source_name(source));
    if (data == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    steadfit_status status =
        convert(source, cache, sf_options_or_defaults(options), like, data, draft, report, error);
    status = sf_spill_explain(data->storage.spill, status, error);
    steadfit_data_free(data);
    if (status != STEADFIT_OK) {
        steadfit_draft_free(*draft);
        *draft = NULL;
    }
    return status;
}

steadfit_status steadfit_convert(const char *source, const char *cache,
                                 const steadfit_options *options, const steadfit_model *like,
                                 steadfit_report **report, steadfit_error *error) {
    steadfit_draft *draft = NULL;
    SF_TRY(steadfit_draft_convert(source, cache, options, like, &draft, report, error));
    const steadfit_status status = steadfit_drafts_commit(&draft, 1, error);
    steadfit_draft_free(draft);
    if (status != STEADFIT_OK && report != NULL) {
        steadfit_report_free(*report);
        *report = NULL;
    }
    return status;
}
