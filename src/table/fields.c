#include "table/fields.h"

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/parallel.h"
#include "table/arrow.h"

enum { BLOCK_ROWS = 256, ROUND_ROWS = 256 * BLOCK_ROWS };

static const char NO_MEMORY[] = "";

/* One field on its way into its column. */
typedef struct reader {
    sf_frame_column *column;
    sf_arrow_type type;    /* of the values, which may be a dictionary's */
    sf_arrow_type indices; /* into that, or else SF_ARROW_UNREADABLE */
    bool gives_numbers;    /* where it can */

    const struct ArrowArray *chunk;
    int64_t at, row; /* in the chunk, and in the table */

    const struct ArrowArray *dictionary;
    bool knows_levels; /* not if they far outnumber the rows, which should not pay for them all */
    sf_buffer known;   /* the cell of each of its values, or 0 until a row has it */
    const char *fault;
} reader;

/* ---- Cells ----------------------------------------------------------------------------- */

static sf_cell text_of(reader *self, const struct ArrowArray *array, int64_t k, char *room) {
    const sf_cell text = sf_arrow_text(&self->type, array, k, room);
    if (text.text == NULL) {
        self->fault = self->type.per_day > 0 ? "the date is outside the years 1 to 9999"
                                             : "the text is NULL, or lies outside its buffer";
        return sf_cell_of("");
    }
    return text;
}

static void check_text(reader *self, sf_cell text) {
    if (!sf_is_utf8(text.text, text.length)) {
        self->fault = "the text is not UTF-8, or has a NUL";
    }
}

static double word_of(reader *self, const struct ArrowArray *array, int64_t k) {
    enum { MANY_WORDS = 1 << 15 };
    char room[SF_ARROW_TEXT_BYTES];
    sf_cell text = text_of(self, array, k, room);
    text = self->column->is_verbatim ? text : sf_cell_trim(text);
    sf_names *words = &self->column->words;
    const int32_t count = words->count;
    /* Where most texts differ, a search would only miss the cache. */
    const bool differs = count > MANY_WORDS && count > self->row / 2;
    const int32_t word = (differs ? sf_names_append : sf_names_add)(words, text.text, text.length);
    if (word == count) {
        check_text(self, text);
    } else if (word < 0) {
        self->fault = NO_MEMORY;
    }
    return sf_word_cell(word);
}

static inline double cell_of(reader *self, const struct ArrowArray *array, int64_t k) {
    double number = NAN;
    if (sf_arrow_is_null(&self->type, array, k) ||
        (self->gives_numbers && sf_arrow_number(&self->type, array, k, &number))) {
        return isnan(number) ? sf_word_cell(SF_NO_WORD) : number;
    }
    return word_of(self, array, k);
}

/* The position in the dictionary, or -1. */
static int64_t index_of(reader *self) {
    if (sf_arrow_is_null(&self->indices, self->chunk, self->at)) {
        return -1;
    }
    const int64_t index = sf_arrow_integer(&self->indices, self->chunk, self->at);
    if (index < -1 || index >= self->chunk->dictionary->length) {
        self->fault = "the code is outside the levels";
        return -1;
    }
    return index;
}

static double level_of(reader *self, int64_t index) {
    double *known = self->known.start;
    if (index < 0) {
        return sf_word_cell(SF_NO_WORD);
    }
    if (!self->knows_levels) {
        return cell_of(self, self->dictionary, index);
    }
    if (known[index] == 0) {
        known[index] = cell_of(self, self->dictionary, index);
    }
    return known[index];
}

/* Chunks often share theirs. */
static void open_dictionary(reader *self) {
    const struct ArrowArray *last = self->dictionary;
    const struct ArrowArray *next = self->chunk->dictionary;
    self->dictionary = next;
    if (last != NULL && last->length == next->length && last->offset == next->offset &&
        last->n_buffers == next->n_buffers && next->n_buffers > 0 &&
        memcmp(last->buffers, next->buffers, (size_t)next->n_buffers * sizeof(void *)) == 0) {
        return;
    }
    self->knows_levels = next->length > 0 && (self->column->keeps_all_levels ||
                                              next->length <= 16 * self->chunk->length);
    if (!self->knows_levels) {
        return;
    }
    const size_t bytes = (size_t)next->length * sizeof(double);
    if (next->length > INT32_MAX || !sf_buffer_reserve(&self->known, bytes)) {
        self->fault = NO_MEMORY;
        return;
    }
    memset(self->known.start, 0, bytes);
    /* It may list levels that no row has yet, and a level is a word. */
    for (int64_t k = 0; self->column->keeps_all_levels && k < next->length; k++) {
        if (!sf_arrow_is_null(&self->type, next, k)) {
            ((double *)self->known.start)[k] = word_of(self, next, k);
        }
    }
}

/* ---- Rows ------------------------------------------------------------------------------ */

static void find_chunk(reader *self) {
    while (self->at == self->chunk->length) {
        self->chunk++;
        self->at = 0;
    }
}

/* Most cells are plain doubles or floats. Returns how many in a row were. */
static int64_t copy_floats(const reader *self, int64_t count) {
    const sf_frame_column *column = self->column;
    const char *value = sf_arrow_value(&self->type, self->chunk, self->at);
    const int64_t first = self->row * column->stride;
    const int64_t stride = column->stride;
    const int64_t step = self->type.stride;
    int64_t k = 0;
    for (float *out = column->floats; out != NULL && k < count; k++) {
        memcpy(&out[first + k * stride], value + k * step, sizeof *out);
    }
    for (double number = 0; self->type.bytes == sizeof number && k < count; k++) {
        memcpy(&number, value + k * step, sizeof number);
        if (!sf_is_usable(number) || sf_arrow_is_null(&self->type, self->chunk, self->at + k)) {
            break;
        }
        column->cells[first + k * stride] = number;
    }
    return k;
}

/* After a fault, `row` is where it lies. */
static void read_until(reader *self, int64_t end) {
    const sf_frame_column *column = self->column;
    const bool has_dictionary = self->indices.kind != SF_ARROW_UNREADABLE;
    while (self->row < end && self->fault == NULL) {
        find_chunk(self);
        if (has_dictionary && self->at == 0) {
            open_dictionary(self);
        } else if (!has_dictionary && self->type.kind == SF_ARROW_FLOAT) {
            const int64_t count = sf_min_count(end - self->row, self->chunk->length - self->at);
            const int64_t copied = copy_floats(self, count);
            self->at += copied;
            self->row += copied;
            if (copied == count) {
                continue;
            }
        }
        if (self->fault == NULL) {
            column->cells[self->row * column->stride] = has_dictionary
                                                            ? level_of(self, index_of(self))
                                                            : cell_of(self, self->chunk, self->at);
        }
        self->at++;
        self->row += self->fault == NULL;
    }
}

static void read_ids(reader *self, sf_frame *frame) {
    const bool has_dictionary = self->indices.kind != SF_ARROW_UNREADABLE;
    while (self->row < frame->rows && self->fault == NULL) {
        char room[SF_ARROW_TEXT_BYTES];
        find_chunk(self);
        const struct ArrowArray *array = has_dictionary ? self->chunk->dictionary : self->chunk;
        const int64_t k = has_dictionary ? index_of(self) : self->at;
        const sf_cell id = k < 0 || sf_arrow_is_null(&self->type, array, k)
                               ? sf_cell_of("")
                               : text_of(self, array, k, room);
        check_text(self, id);
        if (!sf_storage_add_id(&frame->data->storage, id.text, id.length)) {
            self->fault = NO_MEMORY;
        }
        self->at++;
        self->row += self->fault == NULL;
    }
}

typedef struct reading {
    reader *readers;
    int32_t count;
    int parts;
    int64_t first, end;
} reading;

/* Threads share out the columns, since each has its own words. */
static void read_part(const void *context, int64_t part) {
    const reading *job = context;
    const sf_range own = sf_even_part(job->count, (int)part, job->parts);
    for (int64_t first = job->first; first < job->end; first += BLOCK_ROWS) {
        for (reader *self = job->readers + own.first; self < job->readers + own.first + own.count;
             self++) {
            if (self->column->role < SF_ROLE_ID) {
                read_until(self, sf_min_count(first + BLOCK_ROWS, job->end));
            }
        }
    }
}

static steadfit_status read_rows(sf_frame *frame, reader *readers) {
    steadfit_error *error = frame->run->error;
    if (!sf_frame_extend_cells(frame, frame->rows, &frame->data->storage)) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_frame_locate_cells(frame);
    if (frame->id != NULL) {
        read_ids(&readers[frame->id - frame->columns], frame);
    }
    const int parts = sf_run_threads_for(frame->run, (double)frame->rows * frame->width);
    for (int64_t first = 0; first < frame->rows; first += ROUND_ROWS) {
        SF_TRY(sf_run_poll(frame->run, "reading", (double)first / (double)frame->rows));
        const int64_t end = sf_min_count(first + ROUND_ROWS, frame->rows);
        sf_for_each_part(parts, read_part, &(reading){readers, frame->width, parts, first, end});
    }
    for (const reader *self = readers; self < readers + frame->width; self++) {
        if (self->fault != NULL) {
            return self->fault == NO_MEMORY
                       ? SF_OUT_OF_MEMORY(error)
                       : SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s, row %lld, column '%s': %s",
                                 frame->data->name, (long long)self->row,
                                 sf_excerpt_of_string(self->column->name).text, self->fault);
        }
    }
    return STEADFIT_OK;
}

/* ---- Columns --------------------------------------------------------------------------- */

/* A type says what levels that look like numbers could not. An option says more. */
static void declare_levels(sf_frame_column *column, steadfit_levels levels) {
    const bool is_feature = column->role == SF_ROLE_FEATURE;
    if (levels == STEADFIT_AS_IN_A_FILE || column->demand == SF_DEMAND_NUMBERS || column->is_text ||
        !(is_feature || sf_role_groups_rows(column->role))) {
        return;
    }
    column->demand = SF_DEMAND_LEVELS;
    column->is_declared = true;
    column->is_verbatim |= levels == STEADFIT_VERBATIM;
    column->is_categorical |= is_feature && levels == STEADFIT_CATEGORICAL;
}

static steadfit_status check_chunks(const sf_frame *frame, const steadfit_field *field,
                                    const reader *self) {
    const bool has_dictionary = field->dictionary_format != NULL;
    bool is_sound =
        field->chunks != NULL && (!has_dictionary || self->indices.kind == SF_ARROW_SIGNED ||
                                  self->indices.kind == SF_ARROW_UNSIGNED);
    int64_t rows = 0;
    for (int64_t k = 0; is_sound && k < field->chunk_count; k++) {
        const struct ArrowArray *chunk = &field->chunks[k];
        is_sound = sf_arrow_is_sound(has_dictionary ? &self->indices : &self->type, chunk) &&
                   (!has_dictionary || sf_arrow_is_sound(&self->type, chunk->dictionary)) &&
                   chunk->length <= frame->rows - rows;
        rows += is_sound ? chunk->length : 0;
    }
    return is_sound && rows == frame->rows
               ? STEADFIT_OK
               : SF_FAIL(frame->run->error, STEADFIT_BAD_ARGUMENT,
                         "%s: the column '%s' is no sound Arrow array of %lld rows",
                         frame->data->name, sf_excerpt_of_string(self->column->name).text,
                         (long long)frame->rows);
}

/* Whether the column's cells can only be numbers to the typing, or dates if that is the `kind`. */
static bool is_plainly(const sf_frame *frame, const sf_frame_column *column, sf_column_kind kind) {
    return column->role == SF_ROLE_FEATURE && frame->missing_words.count == 0 &&
           (frame->model != NULL ? column->encoding.kind == kind
                                 : column->demand != SF_DEMAND_LEVELS);
}

static steadfit_status start_reader(const sf_frame *frame, const steadfit_field *field,
                                    reader *self) {
    sf_frame_column *column = self->column;
    const char *format =
        field->dictionary_format != NULL ? field->dictionary_format : field->format;
    self->type = sf_arrow_type_of(format, field->dictionary_format != NULL ? 0 : field->stride);
    if (field->dictionary_format != NULL) {
        self->indices = sf_arrow_type_of(field->format, field->stride);
    }
    if (self->type.kind == SF_ARROW_UNREADABLE) {
        return SF_FAIL(frame->run->error, STEADFIT_BAD_DATA,
                       "%s: the column '%s' has the Arrow type '%s'%s; make it numbers, text or "
                       "dates, or give it to --ignore",
                       frame->data->name, sf_excerpt_of_string(column->name).text,
                       sf_excerpt_of_string(format).text,
                       *format == '+' ? ", which is nested" : "");
    }
    if (frame->model == NULL) {
        declare_levels(column, field->levels);
    }
    const bool is_date = self->type.kind == SF_ARROW_DATE || self->type.kind == SF_ARROW_TIMESTAMP;
    column->has_days = is_date && is_plainly(frame, column, SF_COLUMN_DATE);
    self->gives_numbers = is_date ? column->has_days : self->type.kind < SF_ARROW_C_STRING;
    self->chunk = field->chunks;
    return check_chunks(frame, field, self);
}

static bool has_plain_floats(const sf_frame *frame, const steadfit_field *field,
                             const reader *self) {
    bool is_plain = strcmp(field->format, "f") == 0 && !self->column->encoding.marks_missing &&
                    self->column != frame->cluster &&
                    is_plainly(frame, self->column, SF_COLUMN_NUMBER);
    for (const struct ArrowArray *chunk = field->chunks;
         is_plain && chunk < field->chunks + field->chunk_count; chunk++) {
        for (int64_t k = 0; k < chunk->length; k++) {
            float number = 0;
            memcpy(&number, sf_arrow_value(&self->type, chunk, k), sizeof number);
            is_plain &= isfinite(number) && !sf_arrow_is_null(&self->type, chunk, k);
        }
    }
    return is_plain;
}

steadfit_status sf_read_fields(sf_frame *frame, const steadfit_field *fields) {
    reader *readers = SF_NEW(&frame->memory, reader, frame->width);
    if (readers == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    frame->has_floats = frame->feature_count > 0;
    for (int32_t j = 0; j < frame->width; j++) {
        readers[j].column = &frame->columns[j];
        if (frame->columns[j].role != SF_ROLE_IGNORED) {
            SF_TRY(start_reader(frame, &fields[j], &readers[j]));
        }
        if (frame->has_floats && frame->columns[j].role == SF_ROLE_FEATURE) {
            frame->has_floats = has_plain_floats(frame, &fields[j], &readers[j]);
        }
    }
    const steadfit_status status = read_rows(frame, readers);
    for (int32_t j = 0; j < frame->width; j++) {
        sf_buffer_release(&readers[j].known);
    }
    return status;
}
