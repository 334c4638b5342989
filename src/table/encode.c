/* From typed cells to the matrix. */
#include "base/error.h"
#include "base/scalar.h"
#include "table/steps.h"

/* Rows are encoded in rounds. Between them the caller may cancel, and used cells are given back,
 * so that the cells and the matrix are never both held in full. */
enum { CELLS_PER_ROUND = 1 << 21 };

/* An even indicator's standard deviation. Its own would magnify a rare level, and leave it nearly
 * unpenalised (docs/benchmarks.md has the measurement). */
static const double INDICATOR_SPREAD = 0.5;

/* All that the inner loop needs of a column. A feature of -1 is none. */
typedef struct coder {
    int32_t place;
    int32_t first, others, missing;
    double fill;
    const double *values;  /* of the words, in a numeric column */
    const int32_t *levels; /* of the words, in a category */
} coder;

typedef struct encoder {
    const sf_frame *frame;
    coder *coders;
    int32_t count;
    int64_t features;
    bool is_identity;
    sf_storage out;
} encoder;

static void add_coder(encoder *work, const sf_frame_column *column) {
    const sf_column *encoding = &column->encoding;
    const bool is_numeric = sf_column_is_numeric(encoding);
    const int32_t first = (int32_t)work->features;
    work->features += sf_column_features(encoding);
    work->coders[work->count++] =
        (coder){.place = column->place,
                .first = first,
                .others = encoding->marks_others ? first + encoding->level_count : -1,
                .missing = encoding->marks_missing ? (int32_t)work->features - 1 : -1,
                .fill = encoding->fill,
                .values = column->contents.values,
                .levels = is_numeric ? NULL : column->level_of_word};
    work->is_identity &= is_numeric && !encoding->marks_missing && column->words.count == 0 &&
                         !column->contents.has_empty_cells;
}

/* One row's destination: all of its features, or the list of those that are not 0. */
typedef struct row_writer {
    enum { DENSE, SPARSE, COUNT_ONLY } form;
    double *values;
    int32_t *indices;
    int64_t entries;
} row_writer;

static inline void put(row_writer *out, int32_t feature, double value) {
    if (feature < 0) {
        return;
    }
    if (out->form == DENSE) {
        out->values[feature] = value;
    } else if (out->form == COUNT_ONLY) {
        out->entries += value != 0;
    } else if (value != 0) {
        out->values[out->entries] = value;
        out->indices[out->entries++] = feature;
    }
}

static inline __attribute__((always_inline)) int64_t encode_row(const encoder *work, int64_t row,
                                                                row_writer out) {
    const sf_frame *frame = work->frame;
    const double *cells = (const double *)frame->data->storage.values.start +
                          sf_data_position(frame->data, row) * frame->feature_count;
    for (const coder *code = work->coders; code < work->coders + work->count; code++) {
        double cell = cells[code->place];
        const int32_t word = sf_cell_word(cell);
        if (code->levels != NULL) {
            const int32_t level = word == SF_NO_WORD ? SF_MISSING_LEVEL : code->levels[word];
            const int32_t unlisted = level == SF_OTHER_LEVEL ? code->others : code->missing;
            put(&out, level >= 0 ? code->first + level : unlisted, 1);
            continue;
        }
        cell = isnan(cell) && word != SF_NO_WORD ? code->values[word] : cell;
        put(&out, code->first, isnan(cell) ? code->fill : cell);
        if (isnan(cell)) {
            put(&out, code->missing, 1);
        }
    }
    return out.entries;
}

static bool encode_dense(encoder *work, int64_t first, int64_t end, int threads) {
    const size_t row_bytes = (size_t)work->features * sizeof(double);
    if (sf_buffer_extend(&work->out.values, (size_t)(end - first) * row_bytes) == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(threads) schedule(static) if (threads > 1)
    for (int64_t row = first; row < end; row++) {
        double *values = (double *)work->out.values.start + row * work->features;
        memset(values, 0, row_bytes);
        (void)encode_row(work, row, (row_writer){.form = DENSE, .values = values});
    }
    return true;
}

static bool encode_sparse(encoder *work, int64_t first, int64_t end, int threads) {
    sf_storage *out = &work->out;
    int64_t *offsets = out->offsets.start;
#pragma omp parallel for num_threads(threads) schedule(static) if (threads > 1)
    for (int64_t row = first; row < end; row++) {
        offsets[row + 1] = encode_row(work, row, (row_writer){.form = COUNT_ONLY});
    }
    for (int64_t row = first; row < end; row++) {
        offsets[row + 1] += offsets[row];
    }
    const size_t entries = (size_t)(offsets[end] - offsets[first]);
    if (sf_buffer_extend(&out->values, entries * sizeof(double)) == NULL ||
        sf_buffer_extend(&out->indices, entries * sizeof(int32_t)) == NULL) {
        return false;
    }
#pragma omp parallel for num_threads(threads) schedule(static) if (threads > 1)
    for (int64_t row = first; row < end; row++) {
        (void)encode_row(work, row,
                         (row_writer){SPARSE, (double *)out->values.start + offsets[row],
                                      (int32_t *)out->indices.start + offsets[row], 0});
    }
    return true;
}

static steadfit_status encode_all(encoder *work, int64_t rows) {
    const sf_frame *frame = work->frame;
    const size_t sparse_bytes = (size_t)work->count * (sizeof(double) + sizeof(int32_t));
    bool has_levels = false;
    for (int32_t j = 0; j < work->count; j++) {
        has_levels |= work->coders[j].levels != NULL;
    }
    const bool is_sparse = has_levels && sparse_bytes < (size_t)work->features * sizeof(double);
    if (is_sparse) {
        int64_t *offsets =
            sf_buffer_extend(&work->out.offsets, (size_t)(rows + 1) * sizeof *offsets);
        if (offsets == NULL) {
            return SF_OUT_OF_MEMORY(frame->run->error);
        }
        offsets[0] = 0;
    }
    const int64_t step = 1 + CELLS_PER_ROUND / (frame->feature_count + 1);
    for (int64_t first = 0; first < rows; first += step) {
        const int64_t end = sf_min_count(first + step, rows);
        const int threads = sf_run_threads_for(frame->run, (double)(end - first) * work->count);
        SF_TRY(sf_run_poll(frame->run, "encoding", (double)first / (double)rows));
        const int64_t written = (int64_t)(work->out.values.size / sizeof(double));
        if (!(is_sparse ? encode_sparse : encode_dense)(work, first, end, threads)) {
            return SF_OUT_OF_MEMORY(frame->run->error);
        }
        const size_t row_bytes = (size_t)frame->feature_count * sizeof(double);
        sf_buffer_discard(&frame->data->storage.values, (size_t)first * row_bytes,
                          (size_t)end * row_bytes);
        sf_storage_passed(&work->out, written, (int64_t)(work->out.values.size / sizeof(double)));
    }
    return STEADFIT_OK;
}

static steadfit_status fix_spreads(const encoder *work) {
    steadfit_data *data = work->frame->data;
    double *spreads = SF_NEW(&data->memory, double, work->features);
    if (spreads == NULL) {
        return SF_OUT_OF_MEMORY(work->frame->run->error);
    }
    for (int64_t feature = 0; feature < work->features; feature++) {
        spreads[feature] = INDICATOR_SPREAD;
    }
    for (const coder *code = work->coders; code < work->coders + work->count; code++) {
        spreads[code->first] = code->levels == NULL ? 0 : INDICATOR_SPREAD;
    }
    data->fixed_spreads = spreads;
    return STEADFIT_OK;
}

static void swap(sf_buffer *a, sf_buffer *b) {
    const sf_buffer was_a = *a;
    *a = *b;
    *b = was_a;
}

static steadfit_status replace_cells(encoder *work, int64_t rows) {
    sf_storage *storage = &work->frame->data->storage;
    sf_storage_spill(&work->out, storage->spill);
    const steadfit_status status = encode_all(work, rows);
    sf_storage_trim(&work->out);
    swap(&storage->values, &work->out.values);
    swap(&storage->indices, &work->out.indices);
    swap(&storage->offsets, &work->out.offsets);
    sf_storage_release(&work->out);
    return status == STEADFIT_OK ? fix_spreads(work) : status;
}

steadfit_status sf_encode_rows(const sf_frame *frame) {
    SF_SCOPED_ARENA(scratch);
    steadfit_data *data = frame->data;
    if (sf_schema_features(data->schema) > SF_MAX_FILE_COLUMNS) {
        return SF_FAIL(frame->run->error, STEADFIT_BAD_DATA,
                       "%s gives more features than the limit of %d", data->name,
                       SF_MAX_FILE_COLUMNS);
    }
    encoder work = {.frame = frame,
                    .coders = SF_NEW(&scratch, coder, frame->feature_count),
                    .is_identity = data->positions == NULL};
    if (work.coders == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    for (int32_t j = 0; j < frame->feature_count; j++) {
        if (sf_column_features(&frame->features[j]->encoding) > 0) {
            add_coder(&work, frame->features[j]);
        }
    }
    const int64_t rows = frame->rows - data->rows_left_out;
    if (!work.is_identity || work.count < frame->feature_count) {
        SF_TRY(replace_cells(&work, rows));
    }
    const sf_matrix x = {.rows = rows,
                         .columns = work.features,
                         .values = data->storage.values.start,
                         .offsets = data->storage.offsets.start,
                         .indices = data->storage.indices.start,
                         .wide_offsets = data->storage.offsets.start != NULL};
    return sf_data_adopt(frame->run, x, data);
}
