#include "table/finish.h"

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/kernels.h"
#include "linalg/rows.h"
#include "model/model.h"
#include "platform/parallel.h"

/* Rows are encoded in rounds, between which the caller may cancel. A thread's part of a round goes
 * to its own buffers, which stay in the cache, and from there to its place in the matrix. */
enum { CELLS_PER_PART = 1 << 17 };

/* All that the inner loop needs of a column. A feature of -1 is none. */
typedef struct coder {
    int32_t place;
    int32_t first, missing;
    double fill;
    const double *values;    /* of the words, in a numeric column */
    const int32_t *features; /* of an empty cell and then of the words, in a category */
    const sf_bags *bags;     /* for the words without one, in a column of free text */
} coder;

/* One thread's rows of a round. */
typedef struct part {
    sf_range rows;
    double *values;
    int32_t *indices;
    int64_t *offsets;
    int64_t first_entry, entries;
    bool has_more_than_ones; /* in any round */
} part;

typedef struct encoder {
    const sf_frame *frame;
    sf_arena *memory;
    coder *coders;
    int32_t count;
    int64_t features;
    int64_t most_entries; /* in a row */
    int64_t most_words;   /* of those, the texts' */
    bool is_identity, has_levels, is_sparse;

    /* The values overwrite the cells that they came from, unless they outgrow them. That spares
     * the system from clearing new pages, which takes as long as encoding does. */
    bool is_in_place;
    int64_t entries;
    sf_storage out;
    double *row_squares;
    bool only_ones;
} encoder;

static const int32_t *features_of_words(const encoder *work, const sf_frame_column *column,
                                        const coder *code) {
    const sf_column *encoding = &column->encoding;
    const int32_t others = encoding->marks_others ? code->first + encoding->level_count : -1;
    int32_t *features = SF_NEW(work->memory, int32_t, column->words.count + 1LL);
    for (int32_t word = SF_NO_WORD; features != NULL && word < column->words.count; word++) {
        const int32_t level = word == SF_NO_WORD ? SF_MISSING_LEVEL : column->level_of_word[word];
        const int32_t unlisted = level == SF_OTHER_LEVEL ? others : code->missing;
        features[word + 1] = level >= 0 ? code->first + level : unlisted;
    }
    return features;
}

static void add_coder(encoder *work, const sf_frame_column *column) {
    const sf_column *encoding = &column->encoding;
    const bool is_numeric = sf_column_is_numeric(encoding);
    const int32_t first = (int32_t)work->features;
    work->features += sf_column_features(encoding);
    coder *code = &work->coders[work->count++];
    *code = (coder){.place = column->place,
                    .first = first,
                    .missing = encoding->marks_missing ? (int32_t)work->features - 1 : -1,
                    .fill = encoding->fill,
                    .values = column->contents.values};
    code->features = is_numeric ? NULL : features_of_words(work, column, code);
    code->bags = encoding->kind == SF_COLUMN_TEXT ? &column->bags : NULL;
    work->most_entries += 1 + (is_numeric && encoding->marks_missing) + column->bags.longest;
    work->most_words += column->bags.longest;
    work->has_levels |= !is_numeric;
    work->is_identity &= is_numeric && !encoding->marks_missing && column->words.count == 0 &&
                         !column->contents.has_empty_cells;
}

/* ---- A row ----------------------------------------------------------------------------- */

/* The rows' destination: all of their features, or the list of those that are not 0. */
typedef struct row_writer {
    bool is_sparse;
    double *values;
    int32_t *indices;
    int64_t entries;
} row_writer;

static inline void put(row_writer *out, int32_t feature, double value, bool is_wanted) {
    if (out->is_sparse) {
        out->values[out->entries] = value;
        out->indices[out->entries] = feature;
        out->entries += is_wanted;
    } else if (feature >= 0) {
        out->values[out->entries + feature] = value;
    }
}

static inline void put_bag(row_writer *out, const coder *code, int32_t text) {
    const sf_bag_entry *entries = code->bags->entries.start;
    for (int64_t k = code->bags->starts[text]; k < code->bags->starts[text + 1]; k++) {
        put(out, code->first + entries[k].feature, entries[k].value, true);
    }
}

static inline __attribute__((always_inline)) void encode_row(const coder *coders, int32_t count,
                                                             const double *cells, row_writer *out) {
    for (const coder *code = coders; code < coders + count; code++) {
        double cell = cells[code->place];
        if (code->features != NULL) {
            const int32_t feature = code->features[sf_cell_word(cell) + 1];
            if (feature >= 0) {
                put(out, feature, 1, true);
            } else if (code->bags != NULL && sf_cell_word(cell) != SF_NO_WORD) {
                put_bag(out, code, sf_cell_word(cell));
            }
            continue;
        }
        if (code->values != NULL && isnan(cell) && sf_cell_word(cell) != SF_NO_WORD) {
            cell = code->values[sf_cell_word(cell)];
        }
        if (__builtin_expect(isnan(cell), 0)) {
            put(out, code->first, code->fill, code->fill != 0);
            put(out, code->missing, 1, code->missing >= 0);
        } else {
            put(out, code->first, cell, islessgreater(cell, 0));
        }
    }
}

/* ---- A round --------------------------------------------------------------------------- */

static inline __attribute__((always_inline)) void encode_part(const encoder *work, part *own,
                                                              bool is_sparse) {
    const sf_frame *frame = work->frame;
    const double *cells = frame->data->storage.values.start;
    const coder *coders = work->coders;
    const int32_t count = work->count;
    const int64_t width = frame->feature_count;
    row_writer out = {is_sparse, own->values, own->indices, 0};
    if (!is_sparse) {
        memset(out.values, 0, (size_t)(own->rows.count * work->features) * sizeof *out.values);
    }
    for (int64_t row = own->rows.first; row < own->rows.first + own->rows.count; row++) {
        encode_row(coders, count, cells + sf_data_position(frame->data, row) * width, &out);
        if (is_sparse) {
            own->offsets[row + 1 - own->rows.first] = out.entries;
        } else {
            out.entries += work->features;
        }
    }
    own->entries = out.entries;
}

/* While the rows are in the cache. */
static void measure_part(const encoder *work, part *own) {
    const sf_matrix x = {.rows = own->rows.count,
                         .columns = work->features,
                         .values = own->values,
                         .offsets = work->is_sparse ? own->offsets : NULL,
                         .indices = own->indices,
                         .wide_offsets = true};
    work->frame->run->kernels->row_squares(&x, (sf_range){0, x.rows},
                                           work->row_squares + own->rows.first);
    for (int64_t k = 0; k < own->entries && !own->has_more_than_ones; k++) {
        own->has_more_than_ones = own->values[k] != 1;
    }
}

static void place_part(const encoder *work, const part *own) {
    const sf_buffer *values =
        work->is_in_place ? &work->frame->data->storage.values : &work->out.values;
    memcpy((double *)values->start + own->first_entry, own->values,
           (size_t)own->entries * sizeof *own->values);
    if (work->is_sparse) {
        memcpy((int32_t *)work->out.indices.start + own->first_entry, own->indices,
               (size_t)own->entries * sizeof *own->indices);
        int64_t *ends = (int64_t *)work->out.offsets.start + own->rows.first + 1;
        for (int64_t row = 0; row < own->rows.count; row++) {
            ends[row] = own->first_entry + own->offsets[row + 1];
        }
    }
}

/* Gives the cells back on the way, so that they and the values are never both held in full. */
static bool leave_cells(encoder *work) {
    enum { STEP = 1 << 22 };
    const sf_buffer *cells = &work->frame->data->storage.values;
    const size_t bytes = (size_t)work->entries * sizeof(double);
    work->is_in_place = false;
    for (size_t done = 0; done < bytes; done += STEP) {
        const size_t step = bytes - done < STEP ? bytes - done : STEP;
        if (!sf_buffer_append(&work->out.values, (const char *)cells->start + done, step)) {
            return false;
        }
        sf_buffer_discard(cells, done, done + step);
    }
    return true;
}

static bool make_room(encoder *work, int64_t entries, int64_t used_cells) {
    sf_storage *out = &work->out;
    if (work->is_in_place && work->entries + entries > used_cells && !leave_cells(work)) {
        return false;
    }
    work->entries += entries;
    return (work->is_in_place ||
            sf_buffer_extend(&out->values, (size_t)entries * sizeof(double)) != NULL) &&
           (!work->is_sparse ||
            sf_buffer_extend(&out->indices, (size_t)entries * sizeof(int32_t)) != NULL);
}

typedef struct round_job {
    const encoder *work;
    part *parts;
} round_job;

static void encode_and_measure(const void *context, int64_t k) {
    const round_job *job = context;
    if (job->work->is_sparse) {
        encode_part(job->work, &job->parts[k], true);
    } else {
        encode_part(job->work, &job->parts[k], false);
    }
    measure_part(job->work, &job->parts[k]);
}

static void place(const void *context, int64_t k) {
    const round_job *job = context;
    place_part(job->work, &job->parts[k]);
}

static bool encode_round(encoder *work, part *parts, int count, int64_t first, int64_t end) {
    const sf_frame *frame = work->frame;
    for (int k = 0; k < count; k++) {
        parts[k].rows = sf_even_part(end - first, k, count);
        parts[k].rows.first += first;
    }
    sf_for_each_part(count, encode_and_measure, &(round_job){work, parts});
    const int64_t written = work->entries;
    int64_t entries = 0;
    for (int k = 0; k < count; k++) {
        parts[k].first_entry = written + entries;
        entries += parts[k].entries;
        work->only_ones &= !parts[k].has_more_than_ones;
    }
    if (!make_room(work, entries, end * frame->feature_count)) {
        return false;
    }
    sf_for_each_part(count, place, &(round_job){work, parts});
    if (!work->is_in_place) {
        const size_t row_bytes = (size_t)frame->feature_count * sizeof(double);
        sf_buffer_discard(&frame->data->storage.values, (size_t)first * row_bytes,
                          (size_t)end * row_bytes);
        sf_storage_passed(&work->out, written, work->entries);
    }
    return true;
}

/* ---- The matrix ------------------------------------------------------------------------ */

static steadfit_status encode_all(encoder *work, int64_t rows) {
    const sf_frame *frame = work->frame;
    const int count = sf_run_threads_for(frame->run, (double)rows * work->count);
    /* Buffers as large as a small table would cost more to fault in than to fill. */
    const int64_t rows_per_part =
        1 + sf_min_count(CELLS_PER_PART / (frame->feature_count + work->most_words + 1),
                         rows / count / 8);
    /* An entry that is not wanted is written too. */
    const int64_t room =
        1 + rows_per_part * (work->is_sparse ? work->most_entries : work->features);
    part *parts = SF_NEW(work->memory, part, count);
    for (int k = 0; parts != NULL && k < count; k++) {
        parts[k].values = SF_NEW(work->memory, double, room);
        parts[k].indices = SF_NEW(work->memory, int32_t, work->is_sparse ? room : 0);
        parts[k].offsets = SF_NEW(work->memory, int64_t, rows_per_part + 1);
    }
    int64_t *offsets = !work->is_sparse ? NULL
                                        : sf_buffer_extend(&work->out.offsets,
                                                           (size_t)(rows + 1) * sizeof *offsets);
    work->row_squares = SF_NEW(&frame->data->memory, double, rows);
    if (work->memory->failed || work->row_squares == NULL || (work->is_sparse && offsets == NULL)) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    if (offsets != NULL) {
        offsets[0] = 0;
    }
    for (int64_t first = 0; first < rows; first += count * rows_per_part) {
        SF_TRY(sf_run_poll(frame->run, "encoding", (double)first / (double)rows));
        if (!encode_round(work, parts, count, first,
                          sf_min_count(first + count * rows_per_part, rows))) {
            return SF_OUT_OF_MEMORY(frame->run->error);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status fix_spreads(const sf_frame *frame) {
    steadfit_data *data = frame->data;
    const double *shared = frame->model != NULL ? frame->model->schema->spreads : NULL;
    data->fixed_spreads = shared != NULL ? shared : sf_schema_spreads(data->schema, &data->memory);
    return data->fixed_spreads != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(frame->run->error);
}

static void swap(sf_buffer *a, sf_buffer *b) {
    const sf_buffer was_a = *a;
    *a = *b;
    *b = was_a;
}

static steadfit_status replace_cells(encoder *work, int64_t rows) {
    sf_storage *storage = &work->frame->data->storage;
    const size_t sparse_bytes = (size_t)work->count * (sizeof(double) + sizeof(int32_t));
    work->is_sparse = sf_schema_has_text(work->frame->data->schema) ||
                      (work->has_levels && sparse_bytes < (size_t)work->features * sizeof(double));
    work->only_ones = work->is_sparse;
    work->is_in_place = storage->spill == NULL;
    sf_storage_spill(&work->out, storage->spill);
    const steadfit_status status = encode_all(work, rows);
    sf_storage_trim(&work->out);
    if (work->is_in_place) {
        sf_buffer_truncate(&storage->values, (size_t)work->entries * sizeof(double));
    } else {
        swap(&storage->values, &work->out.values);
    }
    swap(&storage->indices, &work->out.indices);
    swap(&storage->offsets, &work->out.offsets);
    sf_storage_release(&work->out);
    return status == STEADFIT_OK ? fix_spreads(work->frame) : status;
}

/* Floats need no encoding, but rows and columns may have been left out. */
static void close_gaps(const encoder *work, int64_t rows) {
    const sf_frame *frame = work->frame;
    sf_buffer *values = &frame->data->storage.values;
    float *kept = values->start;
    for (int64_t row = 0; row < rows; row++) {
        const float *cells =
            (float *)values->start + sf_data_position(frame->data, row) * frame->feature_count;
        for (int32_t j = 0; j < work->count; j++) {
            *kept++ = cells[work->coders[j].place];
        }
    }
    sf_buffer_truncate(values, (size_t)(rows * work->count) * sizeof *kept);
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
                    .memory = &scratch,
                    .coders = SF_NEW(&scratch, coder, frame->feature_count),
                    .is_identity = data->positions == NULL};
    for (int32_t j = 0; j < frame->feature_count && !scratch.failed; j++) {
        sf_frame_column *column = frame->features[j];
        if (sf_column_features(&column->encoding) > 0) {
            add_coder(&work, column);
        } else {
            /* The words of free text may outweigh the matrix. */
            sf_names_release(&column->words);
            sf_arena_release(&column->memory);
        }
    }
    if (scratch.failed) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    const int64_t rows = frame->rows - data->rows_left_out;
    const bool stays = work.is_identity && work.count == frame->feature_count;
    if (!stays && frame->has_floats) {
        close_gaps(&work, rows);
    } else if (!stays) {
        SF_TRY(replace_cells(&work, rows));
    }
    const sf_matrix x = {.rows = rows,
                         .columns = work.features,
                         .value_type = frame->has_floats ? SF_FLOATS : SF_DOUBLES,
                         .values = data->storage.values.start,
                         .offsets = data->storage.offsets.start,
                         .indices = data->storage.indices.start,
                         .wide_offsets = data->storage.offsets.start != NULL};
    if (work.row_squares == NULL) {
        return sf_data_adopt(frame->run, x, data);
    }
    sf_data_adopt_sound(x, work.row_squares, work.only_ones, data);
    return STEADFIT_OK;
}
