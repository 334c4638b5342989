#include "io/cache/cache.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "dataset/rare_levels.h"
#include "io/libsvm.h"
#include "linalg/paging.h"
#include "model/model.h"
#include "options/options.h"
#include "options/table.h"
#include "platform/limits.h"
#include "platform/mapping.h"

static bool is_same_text(const char *a, const char *b) {
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* ---- Options --------------------------------------------------------------------------- */

/* A column can have its role from the model that the cache was made for, or by a looser name. */
static bool names_role(const sf_schema *schema, const char *option, const char *value) {
    const char *const options[] = {"target", "id", "weight", "count", "offset", "exposure"};
    const char *const columns[] = {schema->target, schema->id,     schema->weight,
                                   schema->count,  schema->offset, schema->exposure};
    for (size_t k = 0; k < sizeof options / sizeof *options; k++) {
        if (strcmp(option, options[k]) == 0) {
            return is_same_text(columns[k], value);
        }
    }
    return false;
}

static steadfit_status check_settings(const steadfit_data *data, const steadfit_options *options,
                                      steadfit_error *error) {
    for (const sf_option *option = sf_reading_group.options; option->name != NULL; option++) {
        const char *name = option->name;
        const json_t *given = json_object_get(options->given, name);
        const json_t *kept = json_object_get(data->settings, name);
        if (given == NULL || json_equal(given, kept) || (kept == NULL && json_is_false(given)) ||
            names_role(data->schema, name, json_string_value(given))) {
            continue;
        }
        const char *value = json_string_value(kept);
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s is a cache that was converted %s --%s%s%s; leave --%s out, or convert "
                       "the source again with it",
                       data->name, kept == NULL || json_is_false(kept) ? "without" : "with", name,
                       value != NULL ? " " : "",
                       sf_excerpt_of_string(value != NULL ? value : "").text, name);
    }
    return STEADFIT_OK;
}

/* Two options of a fit keep constant columns that a table would otherwise lose. */
static steadfit_status check_constants(const steadfit_data *data, const char *kept_by,
                                       const steadfit_options *options, steadfit_error *error) {
    const char *wanted = sf_constants_kept_by(options);
    if (data->origin != SF_FROM_TABLE || strcmp(kept_by, wanted) == 0) {
        return STEADFIT_OK;
    }
    if (kept_by[0] != '\0') {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s is a cache that was converted with --%s, which decides whether constant "
                       "columns stay; fit with that option too, or convert the source again with "
                       "the options of this fit",
                       data->name, sf_excerpt_of_string(kept_by).text);
    }
    for (int64_t j = 0; j < data->schema->column_count; j++) {
        const sf_column *column = &data->schema->columns[j];
        if (column->kind == SF_COLUMN_CONSTANT) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "%s is a cache without the constant column '%s', which --%s may keep; "
                           "convert the source again with --%s",
                           data->name, sf_excerpt_of_string(column->name).text, wanted, wanted);
        }
    }
    return STEADFIT_OK;
}

/* ---- A model --------------------------------------------------------------------------- */

static steadfit_status refuse_for_model(const sf_reader *reader, const char *cause) {
    return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA,
                   "%s is a cache that %s; give its source instead, or make a cache for this model "
                   "with `steadfit convert SOURCE --like MODEL -o CACHE`",
                   reader->data->name, cause);
}

/* The stand-in for missing cells matters only where there are some. */
static bool is_same_encoding(const sf_column *own, const sf_column *trained) {
    bool same = strcmp(own->name, trained->name) == 0 && own->kind == trained->kind &&
                is_same_text(own->unit, trained->unit) && own->date_order == trained->date_order &&
                own->level_count == trained->level_count &&
                own->marks_others == trained->marks_others &&
                own->marks_missing == trained->marks_missing &&
                !(own->marks_missing && sf_column_is_numeric(own) && own->fill != trained->fill);
    for (int32_t k = 0; same && k < own->level_count; k++) {
        same = strcmp(own->levels[k], trained->levels[k]) == 0 &&
               (own->idfs == NULL || own->idfs[k] == trained->idfs[k]);
    }
    return same;
}

static const sf_column *next_used(const sf_schema *schema, int64_t *place) {
    while (*place < schema->column_count) {
        const sf_column *column = &schema->columns[(*place)++];
        if (sf_column_is_used(column)) {
            return column;
        }
    }
    return NULL;
}

static bool has_same_features(const sf_schema *own, const sf_schema *trained) {
    for (int64_t j = 0, k = 0;;) {
        const sf_column *column = next_used(own, &j);
        const sf_column *other = next_used(trained, &k);
        if (column == NULL || other == NULL || !is_same_encoding(column, other)) {
            return column == NULL && other == NULL;
        }
    }
}

/* Why a table that was read for training differs from the same table read for the model, or NULL.
 * Training does not look at the cells of a row without weight. */
static const char *table_mismatch(const steadfit_data *data, const sf_schema *own,
                                  const steadfit_model *model) {
    const sf_schema *trained = model->schema;
    const sf_classes *classes = &model->task.classes;
    if (!has_same_features(own, trained) || !is_same_text(own->missing, trained->missing) ||
        (own->mark == ',') != (trained->mark == ',')) {
        return "encodes its columns in another way than the model does";
    }
    if (!is_same_text(own->target, trained->target) || !is_same_text(own->id, trained->id) ||
        !is_same_text(own->weight, trained->weight) || !is_same_text(own->count, trained->count) ||
        own->headless_width != trained->headless_width ||
        (data->class_names != NULL) != (classes->count > 0 && classes->values == NULL)) {
        return "differs from the model in its target, id, weight or count column";
    }
    if (!is_same_text(own->offset, trained->offset) ||
        !is_same_text(own->exposure, trained->exposure)) {
        return "differs from the model in its offset or exposure column";
    }
    bool skips_rows = data->rows_left_out > 0;
    for (int64_t row = 0; data->weights != NULL && row < data->x.rows; row++) {
        skips_rows |= data->weights[row] == 0;
    }
    return skips_rows ? "was made for training, which skips rows without a target or a weight"
                      : NULL;
}

/* Copies the rows as the parser would have left them, with each index raised by `shift`. */
static bool unpack_rows(const sf_matrix *x, int32_t shift, sf_storage *to) {
    const size_t most = (size_t)sf_matrix_entries(x);
    int64_t *offsets = sf_buffer_extend(&to->offsets, (size_t)(x->rows + 1) * sizeof *offsets);
    int32_t *indices = sf_buffer_extend(&to->indices, most * sizeof *indices);
    double *values = sf_buffer_extend(&to->values, most * sizeof *values);
    if (offsets == NULL || indices == NULL || values == NULL) {
        return false;
    }
    size_t kept = 0;
    offsets[0] = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        const int64_t start = sf_matrix_start(x, row);
        for (int64_t entry = start; entry < sf_matrix_start(x, row + 1); entry++) {
            const int64_t column =
                sf_matrix_is_sparse(x) ? sf_matrix_index(x, entry) : entry - start;
            indices[kept] = (int32_t)column + shift;
            values[kept] = sf_matrix_value(x, entry);
            kept += values[kept] != 0;
        }
        offsets[row + 1] = (int64_t)kept;
        sf_rows_passed(x, (sf_range){row, 1});
        sf_storage_passed(to, offsets[row], offsets[row + 1]);
    }
    sf_buffer_truncate(&to->indices, kept * sizeof *indices);
    sf_buffer_truncate(&to->values, kept * sizeof *values);
    return true;
}

/* A LIBSVM file's indices mean the same to every model, but for where they start and end. */
static steadfit_status suit_libsvm(sf_reader *reader) {
    steadfit_data *data = reader->data;
    sf_storage *storage = &data->storage;
    const sf_schema *trained = reader->model->schema;
    const int64_t columns = reader->model->columns;
    const bool is_given = json_object_get(data->settings, "first-index") != NULL;
    const int32_t shift =
        trained == NULL || is_given ? 0 : data->schema->first_index - trained->first_index;
    if (shift < 0) {
        return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA,
                       "%s has the index 0, but the model's training file counted from 1",
                       data->name);
    }
    data->schema->first_index -= shift;
    json_array_clear(data->notes);
    reader->span = (sf_span){0, data->x.columns - 1 + shift};
    if (trained == NULL && !is_given) {
        SF_TRY(sf_libsvm_confirm_first_index(reader));
    }
    if (trained != NULL && shift == 0 &&
        (sf_matrix_is_sparse(&data->x) ? data->x.columns <= columns : data->x.columns == columns)) {
        data->x.columns = columns;
        return STEADFIT_OK;
    }
    sf_storage copy = {0};
    sf_storage_spill(&copy, storage->spill);
    const bool copied = unpack_rows(&data->x, shift, &copy);
    storage->offsets = copy.offsets;
    storage->indices = copy.indices;
    storage->values = copy.values;
    reader->rows = data->x.rows;
    return copied ? sf_libsvm_make_matrix(reader) : SF_OUT_OF_MEMORY(reader->run->error);
}

static steadfit_status suit_model(sf_reader *reader, const json_t *like) {
    steadfit_data *data = reader->data;
    const steadfit_model *model = reader->model;
    if (like != NULL) {
        json_t *outline = sf_model_outline(model);
        if (outline == NULL) {
            return SF_OUT_OF_MEMORY(reader->run->error);
        }
        const bool is_same = json_equal(outline, like) && data->x.columns == model->columns;
        json_decref(outline);
        return is_same ? STEADFIT_OK
                       : refuse_for_model(reader, "was made for a model with other features");
    }
    const bool is_table = data->origin == SF_FROM_TABLE;
    if (is_table != (model->schema != NULL && model->schema->origin == SF_FROM_TABLE)) {
        return SF_FAIL(
            reader->run->error, STEADFIT_BAD_DATA,
            is_table ? "%s is the cache of a table, but the model was not trained on one"
                     : "%s is the cache of a LIBSVM file, but the model was trained on a table",
            data->name);
    }
    if (reader->options->group == NULL) {
        data->groups = NULL;
        data->group_count = 0;
    }
    if (!is_table) {
        return suit_libsvm(reader);
    }
    /* A fit on this cache leaves its rare levels out, and so will whoever uses the model. */
    sf_schema *frequent = NULL;
    if (data->x.columns > model->columns) {
        SF_TRY(sf_schema_without_rare_levels(reader->run, data, NULL,
                                             sf_model_min_level_rows(model), &frequent));
    }
    const char *cause = table_mismatch(data, frequent != NULL ? frequent : data->schema, model);
    sf_schema_free(frequent);
    return cause == NULL ? STEADFIT_OK : refuse_for_model(reader, cause);
}

/* ---- Together -------------------------------------------------------------------------- */

static steadfit_status suit(sf_reader *reader, const json_t *description,
                            const steadfit_options *options) {
    steadfit_data *data = reader->data;
    steadfit_error *error = reader->run->error;
    const json_t *like = json_object_get(description, "like");
    if (reader->model == NULL && like != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s is a cache that was converted --like a model, whose features it has; to "
                       "train a new model, convert the source without --like",
                       data->name);
    }
    SF_TRY(check_settings(data, options, error));
    const char *kept_by = json_string_value(json_object_get(description, "constants_kept_by"));
    SF_TRY(reader->model != NULL ? suit_model(reader, like)
                                 : check_constants(data, kept_by, options, error));
    if (!sf_is_paged(&data->x)) {
        return STEADFIT_OK;
    }
    return sf_data_note(data, error,
                        "the rows do not fit the %.0f MiB of memory that may be used, so each pass "
                        "streams them from the cache",
                        sf_usable_memory(reader->run) / (1 << 20));
}

steadfit_status sf_cache_read(sf_reader *reader, const char *path,
                              const steadfit_options *options) {
    steadfit_data *data = reader->data;
    const sf_cache_shard shard = {sf_rank_in(data->cluster), sf_ranks_in(data->cluster)};
    json_t *description = NULL;
    steadfit_status status = sf_cache_map(reader->run, path, shard, data, &description);
    status = sf_agree(data->cluster, status, reader->run->error);
    /* Streaming decides methods and orders, in which all processes must agree. */
    if (status == STEADFIT_OK && sf_any(data->cluster, sf_is_paged(&data->x)) &&
        !sf_is_paged(&data->x)) {
        status = sf_cache_page(path, data, reader->run->error);
    }
    if (status == STEADFIT_OK && data->cluster != NULL && data->group_count > 0) {
        status = SF_FAIL(reader->run->error, STEADFIT_BAD_ARGUMENT,
                         "a cache that was converted with --group " SF_NOT_IN_A_CLUSTER);
    }
    status = status == STEADFIT_OK ? suit(reader, description, options) : status;
    json_decref(description);
    return sf_spill_explain(data->storage.spill, status, reader->run->error);
}
