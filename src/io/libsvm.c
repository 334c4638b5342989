/* From the sparse rows of a whole LIBSVM file to a matrix of the right width and storage. */
#include "io/libsvm.h"

#include <string.h>

#include "base/error.h"
#include "dataset/schema.h"
#include "model/model.h"
#include "options/options.h"
#include "scan/lines.h"

static size_t cut_at_line(const void *context, const char *text, size_t length) {
    (void)context;
    return sf_whole_lines(text, length);
}

static void count_from_zero(sf_reader *reader) {
    const sf_storage *storage = &reader->data->storage;
    const int64_t *offsets = storage->offsets.start;
    int32_t *indices = storage->indices.start;
    for (int64_t row = 0; row < reader->rows; row++) {
        for (int64_t entry = offsets[row]; entry < offsets[row + 1]; entry++) {
            indices[entry]++;
        }
        sf_storage_passed(storage, offsets[row], offsets[row + 1]);
    }
    reader->span.highest++;
    reader->data->schema->first_index = 0;
}

/* A feature that training never saw has the weight 0, so it counts only in its row's length. */
static steadfit_status drop_unknown_features(sf_reader *reader, int64_t columns) {
    sf_storage *storage = &reader->data->storage;
    int64_t *offsets = storage->offsets.start;
    int32_t *indices = storage->indices.start;
    double *values = storage->values.start;
    double *squares = SF_NEW(&reader->data->memory, double, reader->rows);
    if (squares == NULL) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    reader->data->unknown_squares = squares;
    int64_t kept = 0;
    int64_t entry = 0;
    for (int64_t row = 0; row < reader->rows; row++) {
        sf_storage_passed(storage, entry, offsets[row + 1]);
        for (; entry < offsets[row + 1]; entry++) {
            squares[row] += indices[entry] < columns ? 0 : values[entry] * values[entry];
            indices[kept] = indices[entry];
            values[kept] = values[entry];
            kept += indices[entry] < columns;
        }
        offsets[row + 1] = kept;
        sf_storage_passed(storage, offsets[row], kept);
    }
    if (kept == entry) {
        return STEADFIT_OK;
    }
    sf_buffer_truncate(&storage->indices, (size_t)kept * sizeof *indices);
    sf_buffer_truncate(&storage->values, (size_t)kept * sizeof *values);
    return sf_data_note(reader->data, reader->run->error,
                        "values at indices beyond the model's %lld features are ignored: %lld",
                        (long long)columns, (long long)(entry - kept));
}

/* Spreads the rows in place, from the last to the first. The indices are given back on the way,
 * so the two forms are never held at once. */
static bool make_dense(sf_storage *storage, sf_matrix *x) {
    enum { RELEASE_STEP = 1 << 20 };
    const size_t bytes = (size_t)(x->rows * x->columns) * sizeof(double);
    if (!sf_buffer_reserve(&storage->values, bytes)) {
        return false;
    }
    const int64_t *offsets = storage->offsets.start;
    const int32_t *indices = storage->indices.start;
    double *values = storage->values.start;
    size_t spread_from = bytes;
    /* Rows before the first gap are in place already. */
    for (int64_t row = x->rows - 1; offsets[row + 1] < (row + 1) * x->columns; row--) {
        double *dense = values + row * x->columns;
        int64_t entry = offsets[row + 1] - 1;
        for (int64_t column = x->columns - 1; column >= 0; column--) {
            const bool is_stored = entry >= offsets[row] && indices[entry] == column;
            dense[column] = is_stored ? values[entry] : 0;
            entry -= is_stored;
        }
        const size_t needed = (size_t)offsets[row] * sizeof *indices;
        if (needed + RELEASE_STEP < storage->indices.size) {
            const size_t spread_to = spread_from;
            spread_from = (size_t)(row * x->columns) * sizeof *values;
            sf_buffer_drop(&storage->values, spread_from, spread_to);
            sf_buffer_drop(&storage->values, 2 * needed, 2 * storage->indices.size);
            sf_buffer_drop(&storage->indices, needed, storage->indices.size);
            sf_buffer_truncate(&storage->indices, needed);
        }
    }
    sf_buffer_truncate(&storage->values, bytes);
    sf_buffer_release(&storage->indices);
    sf_buffer_release(&storage->offsets);
    *x = (sf_matrix){.rows = x->rows, .columns = x->columns, .values = values, .paged = x->paged};
    return true;
}

/* Short of memory, the rows stay sparse. Only the shards of a file must all be alike. */
static steadfit_status choose_storage(steadfit_data *data, steadfit_error *error) {
    sf_storage *storage = &data->storage;
    double sparse_bytes = (double)(storage->values.size + storage->indices.size);
    double dense_bytes = (double)data->x.rows * (double)data->x.columns * sizeof(double);
    SF_SUM_EACH(data->cluster, &sparse_bytes, &dense_bytes);
    if (data->x.value_type == SF_ONES) {
        sf_buffer_release(&storage->values);
        data->x.values = NULL;
    } else if (dense_bytes > 0 && dense_bytes <= sparse_bytes && !make_dense(storage, &data->x) &&
               data->cluster != NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    return STEADFIT_OK;
}

static steadfit_status number_groups(const sf_reader *reader) {
    steadfit_data *data = reader->data;
    steadfit_error *error = reader->run->error;
    const char *group = reader->options->group;
    const int64_t qids = (int64_t)(data->storage.groups.size / sizeof(int64_t));
    const bool has_qids = sf_any(data->cluster, qids > 0);
    if (reader->model != NULL ? group == NULL || !has_qids : group == NULL && !has_qids) {
        return STEADFIT_OK;
    }
    if (group == NULL) {
        return sf_data_note(data, error,
                            "the qids are not used; --group qid holds out a whole qid at a time");
    }
    if (strcmp(group, "qid") != 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s is a LIBSVM file, so --group can only be qid", data->name);
    }
    if (qids < reader->rows) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "--group qid: %lld of the %lld rows of %s have no qid",
                       (long long)(reader->rows - qids), (long long)reader->rows, data->name);
    }
    return steadfit_data_set_groups(data, data->storage.groups.start, error);
}

steadfit_status sf_libsvm_make_matrix(sf_reader *reader) {
    steadfit_error *error = reader->run->error;
    steadfit_data *data = reader->data;
    const sf_storage *storage = &data->storage;
    const int64_t width = reader->span.highest + 1;
    const int64_t columns = reader->model == NULL ? width : reader->model->columns;
    if (width > columns) {
        SF_TRY(drop_unknown_features(reader, columns));
    }
    const sf_matrix x = {.rows = reader->rows,
                         .columns = columns,
                         .values = storage->values.start,
                         .offsets = storage->offsets.start,
                         .indices = storage->indices.start,
                         .wide_offsets = true};
    SF_TRY(sf_data_adopt(reader->run, x, data));
    return choose_storage(data, error);
}

steadfit_status sf_libsvm_confirm_first_index(sf_reader *reader) {
    steadfit_data *data = reader->data;
    const int32_t first = data->schema->first_index;
    if (first == 1 && reader->span.highest + 1 != reader->model->columns) {
        return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA,
                       "%s does not show how it counts its features, and the model was trained on "
                       "arrays; give --first-index 0 (as scikit-learn writes them) or "
                       "--first-index 1 (as LIBSVM does)",
                       data->name);
    }
    return sf_data_note(data, reader->run->error,
                        "the model was trained on arrays; index %d is read as its first column",
                        first);
}

steadfit_status sf_libsvm_read(sf_reader *reader, const steadfit_options *options) {
    steadfit_error *error = reader->run->error;
    steadfit_data *data = reader->data;
    sf_storage *storage = &data->storage;
    const sf_schema *trained = reader->model == NULL ? NULL : reader->model->schema;
    const bool is_given = sf_options_given(options, "first-index");
    const int32_t usual = trained == NULL ? 1 : trained->first_index;
    const sf_libsvm_rules rules = {is_given ? (int32_t)reader->options->first_index : usual,
                                   is_given || trained != NULL, sf_bulk_scanner_for(reader->run)};
    sf_labels *labels = &reader->labels;
    labels->are_classes = sf_options_ask_for_classes(options);
    labels->may_be_classes =
        reader->model == NULL && (labels->are_classes || options->objective.loss == NULL);
    data->schema->first_index = rules.first_index;

    const int64_t first_offset = 0;
    if (!sf_buffer_append(&storage->offsets, &first_offset, sizeof first_offset) ||
        !sf_buffer_reserve(&storage->indices, 0) || !sf_buffer_reserve(&storage->values, 0)) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(sf_reader_parse(reader, &(sf_parser){&rules, cut_at_line, sf_libsvm_parse, NULL}));
    SF_TRY(sf_labels_finish(&reader->labels, error));
    if (reader->span.lowest < 0) {
        count_from_zero(reader);
    }
    if (reader->model != NULL && !rules.first_index_is_known) {
        SF_TRY(sf_libsvm_confirm_first_index(reader));
    }
    SF_TRY(sf_libsvm_make_matrix(reader));
    return number_groups(reader);
}
